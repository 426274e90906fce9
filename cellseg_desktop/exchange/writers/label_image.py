"""Label images: one value for each cell, and 0 elsewhere."""

from collections.abc import Iterator
from math import ceil
from pathlib import Path

import imagecodecs
import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import Image
from PIL.PngImagePlugin import PngImageFile, PngInfo

from cellseg_desktop.errors import CellsegError
from cellseg_desktop.exchange.label_values import MAX_16_BIT, LabelValues
from cellseg_desktop.exchange.progress import OnProgress
from cellseg_desktop.geometry import Box
from cellseg_desktop.geometry.masks import paint_labels
from cellseg_desktop.review import Cells, ReviewView

MAX_PNG_PIXELS = 1 << 27
_SOFTWARE = "cellseg-desktop labels"
_TILE = 512
_LARGEST_FLAT_SIDE = 4096
_LEVEL_STEP = 4
_CELLS_AT_ONCE = 20_000


def write_label_image(review: ReviewView, path: Path, on_progress: OnProgress) -> None:
    (_write_png if path.suffix.lower() == ".png" else _write_tiff)(review, LabelValues(review), path, on_progress)


def is_exported_label_image(path: Path) -> bool:
    """Only these may be replaced: any other picture may be somebody's slide."""
    try:
        if path.suffix.lower() == ".png":
            with PngImageFile(path) as image:
                return image.info.get("Software") == _SOFTWARE
        with tifffile.TiffFile(path) as tiff:
            return tiff.pages.first.software == _SOFTWARE
    except (OSError, SyntaxError, ValueError, IndexError):
        return False


def _write_png(review: ReviewView, values: LabelValues, path: Path, on_progress: OnProgress) -> None:
    if values.highest > MAX_16_BIT:
        raise CellsegError(f"a PNG holds labels up to {MAX_16_BIT:,}, not {values.highest:,}; export a .tif instead")
    if review.slide.box.area > MAX_PNG_PIXELS:
        raise CellsegError(f"a PNG of labels holds up to {MAX_PNG_PIXELS:,} pixels; export a .tif instead")
    pixels = np.zeros((review.slide.box.height, review.slide.box.width), np.uint16)
    for square, tile in _tiles(review, values, 1, on_progress):
        if tile is not None:
            part = square.intersection(review.slide.box)
            pixels[part.slices_in(review.slide.box)] = tile[: part.height, : part.width]
    text = PngInfo()
    text.add_text("Software", _SOFTWARE)
    Image.fromarray(pixels).save(path, "PNG", pnginfo=text, compress_level=2)


def _write_tiff(review: ReviewView, values: LabelValues, path: Path, on_progress: OnProgress) -> None:
    box, dtype = review.slide.box, np.dtype(np.uint16 if values.highest <= MAX_16_BIT else np.uint32)
    downsamples = [1]
    while max(box.width, box.height) > _LARGEST_FLAT_SIDE * downsamples[-1]:
        downsamples.append(downsamples[-1] * _LEVEL_STEP)
    is_large = len(downsamples) > 1
    blank = _deflated(np.zeros((_TILE, _TILE), dtype))
    metadata: dict[str, object] = {"axes": "YX"}
    if size := review.pixel_size:
        metadata |= {"PhysicalSizeX": size.um_per_px, "PhysicalSizeY": size.um_per_px}
    with tifffile.TiffWriter(path, bigtiff=is_large, ome=is_large) as tiff:
        for downsample in downsamples:
            shape = ceil(box.height / downsample), ceil(box.width / downsample)
            tiles = (tile for _, tile in _tiles(review, values, downsample, on_progress))
            tiff.write(
                (blank if tile is None else _deflated(tile.astype(dtype)) for tile in tiles),
                shape=shape,
                dtype=dtype,
                tile=(_TILE, _TILE),
                compression="deflate",
                photometric="minisblack",
                software=_SOFTWARE,
                metadata=metadata if is_large else None,
                subifds=len(downsamples) - 1 if downsample == 1 and is_large else None,
                subfiletype=int(downsample > 1),
            )


def _deflated(tile: NDArray) -> bytes:
    return bytes(imagecodecs.deflate_encode(tile.tobytes(), level=1))


def _tiles(
    review: ReviewView, values: LabelValues, downsample: int, on_progress: OnProgress
) -> Iterator[tuple[Box, NDArray | None]]:
    """Each tile's box on the slide and its labels, row by row; None where it has no cells."""
    whole, side = review.slide.box, _TILE * downsample
    for top in range(0, whole.height, side):
        on_progress(review.cell_count * top // whole.height if downsample == 1 else review.cell_count)
        band = Box(0, top, whole.width, side)
        if downsample > _LEVEL_STEP:  # a whole band would hold too many outlines at once
            yield from ((tile, _painted(review.cells_in(tile), values, tile, downsample)) for tile in band.grid(side))
            continue
        cells = review.cells_in(band)
        for tile in band.grid(side):
            reaching = cells.reaching(tile)
            yield tile, _painted(cells.take(reaching), values, tile, downsample) if reaching.any() else None


def _painted(cells: Cells, values: LabelValues, box: Box, downsample: int) -> NDArray:
    """Smaller cells are painted last, so that none is hidden. A tallied point is the one pixel that it lies in."""
    tile = np.zeros((_TILE, _TILE), np.uint32)
    order = np.lexsort((cells.ids, -cells.areas))
    for start in range(0, len(cells), _CELLS_AT_ONCE):
        some = cells.take(order[start : start + _CELLS_AT_ONCE])
        painted = paint_labels(some.outlines, box, downsample)
        points = np.flatnonzero(~some.outlines.has_rings() & box.holds(some.centres))
        columns, rows = ((some.centres[points] - box[:2]) // downsample).astype(int).T
        painted[rows, columns] = points + 1
        np.copyto(tile, np.append(0, values.of(some)).astype(np.uint32).take(painted), where=painted > 0)
    return tile
