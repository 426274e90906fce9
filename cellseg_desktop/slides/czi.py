"""Zeiss CZI, through Zeiss's own library, which joins the overlapping fields of a mosaic."""

from functools import partial
from itertools import product
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
from defusedxml.ElementTree import fromstring
from numpy.typing import NDArray
from pylibCZIrw import czi

from cellseg_desktop.geometry import Box
from cellseg_desktop.slides import colour, faults
from cellseg_desktop.slides.files import Once, OpenFiles
from cellseg_desktop.slides.pixel_size import UM_PER_UNIT
from cellseg_desktop.slides.source import Pixels, Source, StoredLevel

_TILE = 1024
_FIELD_CACHE = czi.CacheOptions(type=czi.CacheType.Standard, max_memory_usage=128 << 20)


def read_source(path: Path, scene: int | None, files: OpenFiles) -> Source:
    readers = [czi.CziReader(str(path), cache_options=_FIELD_CACHE)]
    files.callback(readers.clear)  # the library closes the file once no read is using it
    file = files.shared(path)
    regions = readers[0].scenes_bounding_rectangle_no_pyramid or {None: readers[0].total_bounding_rectangle_no_pyramid}
    depth, times, channels = (readers[0].total_bounding_box[axis][1] for axis in "ZTC")
    faults.check_limit(len(regions) * depth * times * channels, faults.MAX_PLANES, "planes")
    scenes = list(product(regions, range(depth), range(times)))
    scene = faults.pick_scene(scene, [Box(*regions[region]).area for region, _, _ in scenes])
    region, z, t = scenes[scene]
    bounds, is_colour = Box(*regions[region]), readers[0].get_channel_pixel_type(0).startswith("Bgr")
    faults.check_size(bounds.width, bounds.height)

    def samples(tile: Box, downsample: int) -> NDArray:
        file.check_reachable()
        area = tile.scaled(downsample)
        read = partial(
            readers[0].read,
            roi=(bounds.x + area.x, bounds.y + area.y, area.width, area.height),
            scene=region,
            zoom=1 / downsample,
            background_pixel=czi.Color(1, 1, 1) if is_colour else czi.Color(0, 0, 0),
        )
        planes = [read(plane={"Z": z, "T": t, "C": channel}) for channel in range(1 if is_colour else channels)]
        return planes[0][..., ::-1] if is_colour else np.dstack(planes)

    def measure() -> tuple[float, float]:
        side = min(_TILE, bounds.width, bounds.height)
        middle = samples(Box((bounds.width - side) // 2, (bounds.height - side) // 2, side, side), 1)
        return colour.value_range(middle, 8 * middle.itemsize)

    value_range = Once(measure)

    def decode(downsample: int, tile: Box) -> Pixels:
        stored = samples(tile, downsample)
        values = stored if stored.dtype == np.uint8 else colour.to_bytes(stored, *value_range())
        if is_colour:
            return np.ascontiguousarray(values)
        return colour.blend_channels(values) if channels > 1 else colour.grey_as_rgb(values)

    return Source(
        format="Zeiss CZI",
        main_file=path,
        levels=[
            StoredLevel(
                ceil(bounds.width / step), ceil(bounds.height / step), (_TILE, _TILE), partial(decode, step), None, step
            )
            for step in _downsamples(readers[0])
        ],
        spacing=_spacing_of(readers[0].raw_metadata),
        scenes=tuple(
            f"Scene {(region or 0) + 1}"
            + f", focal plane {z + 1}" * (depth > 1)
            + f", time point {t + 1}" * (times > 1)
            for region, z, t in scenes
        ),
        scene=scene,
        notice="" if is_colour else colour.notice_of_channels(channels),
    )


def _downsamples(reader: Any) -> list[int]:
    """The library reduces by dropping pixels, so it is asked only for the scales that are stored."""
    found = {1}

    def note(_: int, block: Any) -> bool:
        found.add(max(1, round(block.logicalRect.w / block.physicalSize.w)))
        return True

    reader.enumerate_subblocks(note)
    # Slivers at the edge have odd ratios; a true level is a power of 2 or 3.
    return sorted(found & {base**power for base in (2, 3) for power in range(12)})


def _spacing_of(metadata: str) -> tuple[float, float] | None:
    root = fromstring(metadata or "<none/>")
    across, down = (root.findtext(f".//Scaling/Items/Distance[@Id='{axis}']/Value") for axis in "XY")
    return (float(across) * UM_PER_UNIT["m"], float(down) * UM_PER_UNIT["m"]) if across and down else None
