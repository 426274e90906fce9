"""A picture of a slide with its cells, regions and scale bar, for reports and exports."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from cellseg_desktop.geometry import Box, Outlines
from cellseg_desktop.geometry.masks import paint_labels
from cellseg_desktop.geometry.mend import only_areas
from cellseg_desktop.geometry.shapes import as_shape
from cellseg_desktop.paths import replacing
from cellseg_desktop.render.adjustments import Adjustments
from cellseg_desktop.render.cell_codes import CellLook
from cellseg_desktop.render.cells import cells_seen_in, class_colours, codes_of
from cellseg_desktop.render.regions import MASK_OPACITY, ROLE_COLOURS, region_colour
from cellseg_desktop.render.scale_bar import scale_bar
from cellseg_desktop.render.tiles import TILE_SIZE
from cellseg_desktop.review import Region, ReviewView
from cellseg_desktop.review.regions import MASK_NAMES, counted_part
from cellseg_desktop.slides import Slide

Picture = NDArray[np.uint8]
_FADE = 0.65


def overlay_picture(
    slide: Slide,
    review: ReviewView,
    box: Box | None = None,
    longest_side: int = 4096,
    *,
    enlarge: bool = False,
    fill: float = CellLook.fill,
    line: float = CellLook.line,
    regions: bool = True,
    with_scale_bar: bool = True,
    fade_uncounted: bool = False,
    adjustments: Adjustments | None = None,
) -> Picture:
    """RGB, of a box or the whole slide. `fill` and `line` are the cells' opacities; with both 0, none is drawn."""
    review, box = review.snapshot(), box or slide.box
    downsample = max(box.width, box.height) / longest_side
    downsample = downsample if enlarge else max(downsample, 1.0)
    x, y, width, height = (round(value / downsample) for value in box)
    scaled = Box(x, y, max(width, 1), max(height, 1))
    picture = (adjustments or Adjustments()).applied_to(slide.read_marked(scaled, downsample)[0])
    if fill or line:
        _draw_cells(picture, review, scaled, downsample, CellLook(class_colours(review), fill, line))
    for role in MASK_NAMES if regions else ():
        if pieces := [region.shape for region in review.regions if region.role == role and region.shape.area]:
            _tint(picture, _pixels_in(pieces, scaled, downsample), ROLE_COLOURS[role], MASK_OPACITY[role])
    if fade_uncounted and review.runs:
        counted = _pixels_in([counted_part(review.regions, as_shape(box))], scaled, downsample)
        _tint(picture, ~(counted & _pixels_in(review.analysed_in(box), scaled, downsample)), "#ffffff", _FADE)
    if regions:
        _draw_regions(picture, [each for each in review.regions if each.role not in MASK_NAMES], scaled, downsample)
    if with_scale_bar:
        _draw_scale_bar(picture, downsample, review.pixel_size.um_per_px if review.pixel_size else None)
    return picture


def save_picture(picture: Picture, path: Path) -> None:
    """In the format that the path's extension names."""
    from PIL import Image

    with replacing(path) as draft:
        Image.fromarray(picture).save(draft, compress_level=3)


def _draw_cells(picture: Picture, review: ReviewView, box: Box, downsample: float, look: CellLook) -> None:
    for square in box.grid(TILE_SIZE):
        part = square.intersection(box)
        if cells := cells_seen_in(review, part, downsample):
            ink, under = look.coloured(codes_of(review, cells, part, downsample)), picture[part.slices_in(box)]
            under[:] = under * (255 - ink[..., 3:]).astype(np.uint16) // 255 + ink[..., :3]


def _pixels_in(shapes: Sequence[BaseGeometry], box: Box, downsample: float) -> NDArray[np.bool_]:
    reduced = shapely.transform(only_areas(shapes), lambda points: points / downsample)
    return paint_labels(Outlines.from_shapes(reduced), box) > 0


def _tint(picture: Picture, where: NDArray[np.bool_], colour: str, opacity: float) -> None:
    picture[where] = (1 - opacity) * picture[where] + opacity * np.array(list(bytes.fromhex(colour[1:])))


def _draw_regions(picture: Picture, regions: Iterable[Region], box: Box, downsample: float) -> None:
    width = max(2, round(max(picture.shape) / 600))
    for region in regions:
        ink = tuple(bytes.fromhex(region_colour(region)[1:]))
        edge = region.shape.boundary if region.shape.area else region.shape
        for part in shapely.get_parts(edge):
            points = np.rint(shapely.get_coordinates(part) / downsample - (box.x, box.y)).astype(np.int32)
            # Closing a lone point makes it a dot.
            is_point = len(points) == 1
            cv2.polylines(picture, [points], is_point, ink, 3 * width if is_point else width, cv2.LINE_AA)


def _draw_scale_bar(picture: Picture, downsample: float, um_per_px: float | None) -> None:
    height, width = picture.shape[:2]
    bar, size = scale_bar(downsample, um_per_px, width / 4), max(11, round(max(width, height) / 50))
    font, gap = cv2.FontFace("sans"), size // 2
    text_width = cv2.getTextSize((0, 0), bar.text, (0, 0), font, size)[2]
    inner = max(round(bar.width), text_width)
    left, bottom = 2 * gap, height - 2 * gap
    top = bottom - size * 3 // 2
    cv2.rectangle(picture, (gap, top - gap), (left + inner + gap, bottom + gap), (255, 255, 255), cv2.FILLED)
    start = left + (inner - round(bar.width)) // 2
    picture[bottom - size // 4 : bottom, start : start + round(bar.width)] = 0
    cv2.putText(picture, bar.text, (left + (inner - text_width) // 2, top + size * 4 // 5), (0, 0, 0), font, size)
