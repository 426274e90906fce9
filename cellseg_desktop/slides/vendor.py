"""Scanner formats whose tiles overlap or lie in many files (MRXS, BIF, VMS), through OpenSlide."""

from contextlib import suppress
from functools import partial
from math import ceil
from pathlib import Path

import numpy as np
import openslide

from cellseg_desktop.geometry import Box
from cellseg_desktop.slides import colour
from cellseg_desktop.slides.faults import UnusableError, check_size, pick_scene
from cellseg_desktop.slides.files import OpenFiles
from cellseg_desktop.slides.source import Pixels, Source, StoredLevel

_TILE = 512
_FORMATS = {"mirax": "3DHISTECH MRXS", "ventana": "Ventana BIF", "hamamatsu": "Hamamatsu VMS"}


def read_source(path: Path, scene: int | None, files: OpenFiles) -> Source:
    if path.suffix.lower() == ".mrxs" and not path.with_suffix("").is_dir():
        raise UnusableError(f"its picture is kept in a folder named '{path.stem}', which must be copied beside it")
    try:
        slide = openslide.OpenSlide(path)
    except openslide.OpenSlideError as error:
        raise UnusableError(f"OpenSlide cannot read it ({error}); export it as OME-TIFF or SVS") from error
    handles = [slide]
    files.callback(handles.clear)  # OpenSlide closes each once no read is using it
    properties = dict(slide.properties)
    # Only the scanned part of the glass is shown, as in QuPath, so coordinates agree with its annotations.
    whole = Box(0, 0, *slide.dimensions)._asdict()
    bounds = Box(**{side: int(properties.get(f"openslide.bounds-{side}") or value) for side, value in whole.items()})
    check_size(bounds.width, bounds.height)
    file = files.shared(path)

    def decode(level: int, downsample: float, tile: Box) -> Pixels:
        corner = bounds.x + round(tile.x * downsample), bounds.y + round(tile.y * downsample)
        try:
            rgba = np.asarray(handles[0].read_region(corner, level, (tile.width, tile.height)))
        except (openslide.OpenSlideError, IndexError):
            # After one error a handle fails every read, so the tile is judged on a fresh one.
            file.check_reachable()
            with openslide.OpenSlide(path) as fresh:
                handles[:] = [openslide.OpenSlide(path)]
                rgba = np.asarray(fresh.read_region(corner, level, (tile.width, tile.height)))
        return colour.on_white(rgba[..., :3], rgba[..., 3])

    spacing = None
    with suppress(KeyError):
        spacing = float(properties["openslide.mpp-x"]), float(properties["openslide.mpp-y"])
    vendor = properties["openslide.vendor"]
    return Source(
        format=_FORMATS.get(vendor, vendor.title()),
        main_file=path,
        levels=[
            StoredLevel(
                ceil(bounds.width / downsample),
                ceil(bounds.height / downsample),
                (_TILE, _TILE),
                partial(decode, level, downsample),
                downsample=downsample,
            )
            for level, downsample in enumerate(slide.level_downsamples)
        ],
        spacing=spacing,
        icc_profile=slide.color_profile.tobytes() if slide.color_profile else None,
        scene=pick_scene(scene, [1]),
        properties={name: value for name, value in properties.items() if "level" not in name.lower()},
    )
