"""The cells of a review, drawn at any scale: as outlines where those can be seen, and otherwise as dots."""

import numpy as np

from cellseg_desktop.geometry import Box
from cellseg_desktop.render.cell_codes import REACH, SMALLEST_OUTLINED, Codes, diameters_of, draw_dots, draw_outlines
from cellseg_desktop.review import CellColumns, ReviewView


def cells_seen_in(review: ReviewView, box: Box, downsample: float) -> CellColumns:
    """The cells that can leave ink in a box of the reduced picture."""
    area = box.padded(REACH).scaled(downsample)
    reach = review.contents.cells.reach
    if reach <= REACH * downsample / 2:
        return review.columns_in(area)
    near = review.columns_in(area.padded(reach))
    return near.take(near.reaching(area))


def codes_of(review: ReviewView, cells: CellColumns, box: Box, downsample: float) -> Codes:
    """Draw cells in a box of the reduced picture. Those of hidden classes go underneath, to be shown again at once."""
    if hidden := [each.id for each in review.classes if not each.visible]:
        cells = cells.take(np.argsort(~np.isin(cells.class_ids, hidden), kind="stable"))
    codes = np.zeros((box.height, box.width), np.uint16)
    is_outlined = diameters_of(cells.areas, downsample) >= SMALLEST_OUTLINED
    if is_outlined.any():
        outlined, cells = review.cells_with(cells.ids[is_outlined]), cells.take(~is_outlined)
        draw_outlines(codes, box, downsample, outlined.outlines, outlined.nuclei, outlined.class_ids)
    if cells:
        draw_dots(codes, box, downsample, cells.centres, cells.areas, cells.class_ids)
    return codes


def class_colours(review: ReviewView) -> dict[int, str]:
    """Of the classes that are shown."""
    return {each.id: each.colour for each in review.classes if each.visible}
