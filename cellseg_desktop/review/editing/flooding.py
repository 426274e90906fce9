"""Dividing outlines by a watershed. Importing this takes a moment, so the window does it in the background."""

from collections.abc import Sequence

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry
from skimage.morphology import local_maxima, reconstruction
from skimage.segmentation import watershed

from cellseg_desktop.geometry import Box, Outlines
from cellseg_desktop.geometry.masks import outlines_of_labels, paint_labels
from cellseg_desktop.geometry.mend import polygons_in
from cellseg_desktop.review import Cells, Edit, ReviewView
from cellseg_desktop.review.editing.pieces import HAIR, Point, bridged, shapes_of, united
from cellseg_desktop.review.editing.placing import Refusal, cells_meeting, standing_for
from cellseg_desktop.review.editing.splitting import gathered, inheriting, pieces_between

_CELL_SIDE = 64  # working pixels across one cell, whatever its size on the slide
_LONGEST_SIDE = 768
_FAINTEST_NECK = 0.75  # on the slider's scale
_COMPACTNESS = 1.0  # keeps the parts of a shape that has no neck near their seeds
_SMALLEST_PART = 0.1  # of a cell
_TOUCHING = 0.12  # of a cell's width
# How far a peak must rise above the neck to the next, as a share of a cell's radius, at each end of the slider.
_MOST_PROMINENCE, _LEAST_PROMINENCE = 1.0, 0.01


class Relief:
    """A shape as a landscape that is highest where it is furthest from the outline."""

    def __init__(self, shape: BaseGeometry, cell_width: float) -> None:
        self._shape = shape
        around = Box.around(*shape.bounds)
        self._step = max(cell_width / _CELL_SIDE, max(around.width, around.height) / _LONGEST_SIDE)
        self._box = around.padded(int(4 * self._step) + 1)
        self._height = cv2.distanceTransform(self._painted([shape]).astype(np.uint8), cv2.DIST_L2, 0)

    def peaks(self, splitting: float) -> list[BaseGeometry]:
        """A point on each hill. `splitting` is from 0 to 1, where the slightest neck counts."""
        height = cv2.GaussianBlur(self._height, (0, 0), 1.5)
        prominence = height.max() * _MOST_PROMINENCE * (_LEAST_PROMINENCE / _MOST_PROMINENCE) ** splitting
        tops = local_maxima(reconstruction(height - prominence, height)) & (self._height > 0)
        count, hills = cv2.connectedComponents(tops.astype(np.uint8))
        summits = [np.unravel_index(np.argmax(height * (hills == hill)), height.shape) for hill in range(1, count)]
        return [shapely.Point((np.array(summit[::-1]) + 0.5) * self._step + self._box[:2]) for summit in summits]

    def divided(self, seeds: Sequence[BaseGeometry], compactness: float = 0) -> list[BaseGeometry]:
        """A part for each seed, which is a point or an area. Together the parts are exactly the shape."""
        if len(seeds) < 2:
            return [self._shape]
        markers = self._painted([seed if seed.area else seed.buffer(self._step) for seed in seeds])
        basins = outlines_of_labels(watershed(-self._height, markers, compactness=compactness))[1]
        borders = shapely.boundary(basins.shapes())
        cuts = shapely.line_merge(shapely.union_all(borders)).simplify(2.5)
        pieces = pieces_between(self._shape, shapely.transform(cuts, lambda xy: xy * self._step + self._box[:2]))
        centres = shapely.point_on_surface(shapely.intersection(np.array(seeds, object), self._shape))
        return gathered(pieces, shapely.intersects(pieces, shapely.union_all(centres)))

    def _painted(self, shapes: Sequence[BaseGeometry]) -> NDArray[np.int32]:
        return paint_labels(Outlines.from_shapes(shapes), self._box, self._step)


def split_by_seeds(review: ReviewView, cell: Cells, seeds: Sequence[Point]) -> Edit:
    """Split one cell into a part around each of these points."""
    shape = shapes_of(cell.outlines)[0]
    relief, clicks = Relief(shape, np.sqrt(shape.area)), [shapely.Point(seed) for seed in seeds]
    peaks = relief.peaks(_FAINTEST_NECK)
    nearest = {min(peaks, key=click.distance) for click in clicks if peaks}
    # With a hill for each click, the necks decide, wherever on the hills the clicks fell.
    parts = relief.divided(list(nearest)) if len(nearest) == len(clicks) else relief.divided(clicks, _COMPACTNESS)
    if len(parts) < 2:
        raise Refusal("Those clicks are too close together. Click near the middle of each part.")
    return Edit("Split cell", removed=standing_for(review, cell), added=inheriting(cell, parts))


def separate_again(review: ReviewView, cells: Cells, splitting: float, found: Outlines) -> Edit:
    """Join the cells that touch, and divide each clump afresh. A cell that stays whole is left as it is.

    A clump is divided as a model `found` it, or at its own necks if those give more parts.
    """
    shapes, opinions = shapes_of(cells.outlines), shapes_of(found)
    width = float(np.sqrt(np.median(cells.areas)))
    removed, added = [], []
    for clump in polygons_in(united(shapely.buffer(shapes, _TOUCHING * width / 2 + HAIR))):
        rows = np.flatnonzero(shapely.contains(clump, shapely.point_on_surface(shapes)))
        if not len(rows):
            continue
        members = cells.take(rows)
        shape = _joined(review, members, _TOUCHING * width)
        relief = Relief(shape, np.sqrt(members.areas.mean()))
        inside = shapely.area(shapely.intersection(opinions, shape)) > np.maximum(
            shapely.area(opinions) / 2, _SMALLEST_PART * width**2
        )
        parts = relief.divided(max(list(opinions[inside]), relief.peaks(splitting), key=len))
        if len(parts) > 1 or len(members) > 1:
            removed.append(members)
            added.append(inheriting(members, parts))
    old = standing_for(review, Cells.concatenate(removed))
    return Edit("Separate again", removed=old, added=Cells.concatenate(added))


def _joined(review: ReviewView, members: Cells, gap: float) -> BaseGeometry:
    own = shapes_of(members.outlines)
    shape = bridged(own, gap)
    near = cells_meeting(review, shape)
    others = near.take(~np.isin(near.ids, standing_for(review, members).ids))
    return shape - (united(shapes_of(others.outlines)) - united(own))
