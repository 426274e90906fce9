"""Large slides for the benchmarks, made from real pictures."""

from collections.abc import Iterator
from functools import cache
from itertools import cycle
from math import ceil
from pathlib import Path

import imagecodecs
import numpy as np
import tifffile
from PIL import Image

from cellseg_desktop.geometry import Box
from cellseg_desktop.slides import open_slide, slides_in
from cellseg_desktop.slides.raster import halve
from cellseg_desktop.slides.sample import sample_path

TILE = 256
GLASS = 242
QUALITY = 85
SOLID_FORMS = {"jpeg": "solid.jpg", "png": "solid.png", "flat": "solid-flat.tif", "tiled": "solid-tiled.tif"}


def write_giant_slide(
    path: Path,
    picture: Path | None = None,
    *,
    side: int = 100_000,
    tissue_share: float = 1.0,
    um_per_px: float = 0.25,
    shared_tiles: bool = True,
) -> Path:
    """A pyramidal JPEG BigTIFF: `picture`, mirrored, fills a central square of about `tissue_share` of the area.

    Each distinct tile is encoded once. With `shared_tiles` it is also stored once, so the file takes a few
    megabytes and not gigabytes; a reader still has to decode every tile that it shows.
    """
    with open_slide(picture or sample_path()) as slide:
        period = min(1024, 1 << min(slide.width, slide.height).bit_length() - 1)
        pattern = np.pad(slide.read(Box(0, 0, period, period)), [(0, period), (0, period), (0, 0)], "symmetric")
    margin = round(side * (1 - tissue_share**0.5) / 2)
    tissue = Box(0, 0, side, side).padded(-margin)
    first_copies = []
    with tifffile.TiffWriter(path, bigtiff=True) as writer:
        for level in range(max(1, ceil(np.log2(side / 512)))):
            size = ceil(side / 2**level)
            tiles = list(_encoded_tiles(pattern, size, tissue.scaled(1 / 2**level)))
            first: dict[bytes, int] = {}
            first_copies.append([first.setdefault(tile, index) for index, tile in enumerate(tiles)])
            writer.write(
                (tile if first[tile] == index or not shared_tiles else b"\0" for index, tile in enumerate(tiles)),
                shape=(size, size, 3),
                dtype="uint8",
                tile=(TILE, TILE),
                compression="jpeg",
                subfiletype=int(level > 0),
                **tiff_tags(um_per_px * 2**level),
            )
            pattern = halve(pattern)
    if shared_tiles:
        with tifffile.TiffFile(path, mode="r+") as tiff:
            for page, originals in zip(tiff.pages, first_copies, strict=True):
                for tag in (page.aspage().tags["TileOffsets"], page.aspage().tags["TileByteCounts"]):
                    tag.overwrite([tag.value[index] for index in originals])
    return path


def solid_tissue(fields: Path, side: int = 8192, enlarge: float = 1.0) -> np.ndarray:
    """The pictures in a folder, each enlarged, laid in rows until they fill a square."""
    pixels, paths = np.empty((side, side, 3), np.uint8), cycle(slides_in(fields))
    whole, y = Box(0, 0, side, side), 0
    while y < side:
        x, row_height = 0, side
        while x < side:
            with open_slide(next(paths)) as field:
                place = Box(x, y, int(field.width * enlarge), int(field.height * enlarge)).intersection(whole)
                pixels[place.slices_in(whole)] = field.read_scaled(Box(0, 0, place.width, place.height), 1 / enlarge)
            x, row_height = place.right, min(row_height, place.height)
        y += row_height
    return pixels


def write_solid_tissue(
    folder: Path,
    fields: Path,
    forms: tuple[str, ...] = tuple(SOLID_FORMS),
    *,
    side: int = 8192,
    enlarge: float = 1.0,
    um_per_px: float = 0.25,
) -> dict[str, Path]:
    """Write `solid_tissue` in each of `forms`. Only the TIFFs record the pixel size."""
    pixels = solid_tissue(fields, side, enlarge)
    folder.mkdir(parents=True, exist_ok=True)
    paths = {form: folder / SOLID_FORMS[form] for form in forms}
    for form, path in paths.items():
        if form == "flat":
            tifffile.imwrite(path, pixels, **tiff_tags(um_per_px))
        elif form == "tiled":
            options = {"tile": (TILE, TILE), "compression": "jpeg", "compressionargs": {"level": QUALITY}}
            tifffile.imwrite(path, pixels, **options, **tiff_tags(um_per_px))
        else:
            Image.fromarray(pixels).save(path, quality=QUALITY, compress_level=1)
    return paths


def tiff_tags(um_per_px: float) -> dict:
    return {
        "photometric": "rgb",
        "resolution": (1e4 / um_per_px,) * 2,
        "resolutionunit": "centimeter",
        "metadata": None,
    }


def _encoded_tiles(pattern: np.ndarray, size: int, tissue: Box) -> Iterator[bytes]:
    period, steps = len(pattern), np.arange(TILE)

    @cache
    def encoded(x: int, y: int, covered: Box) -> bytes:
        pixels = np.full((TILE, TILE, 3), GLASS, np.uint8)
        part = covered.slices_in(Box(0, 0, TILE, TILE))
        pixels[part] = pattern[np.ix_((y + steps) % period, (x + steps) % period)][part]
        return bytes(imagecodecs.jpeg8_encode(pixels, level=QUALITY, subsampling=(2, 2)))

    for tile in Box(0, 0, size, size).grid(TILE):
        part = tile.intersection(tissue)
        covered = part._replace(x=part.x - tile.x, y=part.y - tile.y) if part.area else Box(0, 0, 0, 0)
        yield encoded(tile.x % period, tile.y % period, covered)
