"""Dividing an area into tiles, on a grid that depends only on the slide."""

from math import ceil
from typing import NamedTuple

import shapely

from cellseg_desktop.geometry import Box
from cellseg_desktop.geometry.mend import polygons_in

# Windows start on multiples of every network's stride, so that a pixel is pooled with the same neighbours in each.
ALIGNMENT = 32
USUAL_TILE_SIZE = 768
MIN_TILE_SIZE, MAX_TILE_SIZE = 64, 4096


class Tile(NamedTuple):
    """It owns the cells whose centre is in both. They are in slide pixels; `core` is left, top, right and bottom."""

    core: tuple[float, float, float, float]
    area: shapely.Geometry


def plan_tiles(area: shapely.Geometry, slide: Box, downsample: float, tile_size: int) -> list[Tile]:
    """Tiles that cover `area`, row by row, each at most about `tile_size` working pixels a side."""
    step_x, step_y = (_step(side / downsample, tile_size) * downsample for side in (slide.width, slide.height))
    tiles = []
    # Cutting a row first keeps each tile's share of a long outline small.
    for top, bottom in _spans(area, 1, step_y):
        row = areal(area.intersection(shapely.box(0, top, slide.width, bottom)))
        for left, right in _spans(row, 0, step_x):
            part = areal(row.intersection(shapely.box(left, top, right, bottom)))
            if not part.is_empty:
                tiles.append(Tile((left, top, right, bottom), part))
    return tiles


def aligned(box: Box) -> Box:
    """The smallest box on the alignment grid that holds this one."""
    return box.scaled(1 / ALIGNMENT).scaled(ALIGNMENT)


def areal(shape: shapely.Geometry) -> shapely.Geometry:
    """A shape without the lines and points that an intersection leaves where edges only touch."""
    return shape if isinstance(shape, shapely.Polygon) else shapely.MultiPolygon(polygons_in(shape))


def _step(side: float, tile_size: int) -> int:
    """Equal tiles, so that no core is left with a sliver while another has a whole tile."""
    return ALIGNMENT * ceil(side / ceil(side / tile_size) / ALIGNMENT)


def _spans(shape: shapely.Geometry, axis: int, step: float) -> list[tuple[float, float]]:
    if shape.is_empty:
        return []
    start, stop = shape.bounds[axis], shape.bounds[axis + 2]
    return [(index * step, (index + 1) * step) for index in range(int(start // step), ceil(stop / step))]
