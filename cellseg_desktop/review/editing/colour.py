"""Outlines from colour alone, for the wand and for cells that no model finds. These read the slide."""

from typing import TYPE_CHECKING

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from cellseg_desktop.geometry import Box
from cellseg_desktop.review.editing.pieces import Point, enclosed_by, united

if TYPE_CHECKING:
    from cellseg_desktop.slides import Slide

_SIDE = 160  # working pixels across the patch that is read
_RAYS = 48
_RADII = np.geomspace(0.12, 2.0, 56)  # at which an edge is looked for, in usual cell widths
_BEND = 0.12  # what it costs an outline to change its radius by one step, against the strongest edges
_FAINTEST_EDGE = 0.4  # the root of the Lab units gained in one step of radius
_UNLIKENESS = 0.3  # how much of an edge is a change of colour; the rest is getting lighter
_BACKTRACK = 8.0  # Lab units
_SIZE_SPREAD = 0.8  # of the logarithm of the radius, around the usual one


class Patch:
    """The slide around a point, in Lab colours."""

    def __init__(self, slide: "Slide", centre: Point, radius: float, blur: float) -> None:
        self._box = Box.around(*centre, *centre).padded(int(radius) + 2)
        self.step = self._box.width / _SIDE
        lab = cv2.cvtColor(slide.read(self._box, self.step), cv2.COLOR_RGB2Lab).astype(np.float32)
        self.colours = cv2.GaussianBlur(
            lab * np.array([100 / 255, 1, 1], np.float32), (0, 0), max(blur / self.step, 0.5)
        )

    def to_patch(self, points: NDArray) -> NDArray[np.float32]:
        return ((points - self._box[:2]) / self.step - 0.5).astype(np.float32)

    def to_slide(self, points: NDArray) -> NDArray:
        return (points + 0.5) * self.step + self._box[:2]

    def at(self, points: NDArray) -> NDArray:
        """The colours at a grid of slide points."""
        x, y = np.moveaxis(self.to_patch(points), -1, 0)
        return cv2.remap(self.colours, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def similar_around(slide: "Slide", point: Point, radius: float, tolerance: float) -> BaseGeometry:
    """The ground within `radius` that joins the point and differs from its colour by at most `tolerance` Lab units."""
    patch = Patch(slide, point, radius, blur=radius / 60)
    column, row = np.rint(patch.to_patch(np.array(point))).astype(int)
    alike = np.linalg.norm(patch.colours - patch.colours[row, column], axis=2) <= tolerance
    pieces = cv2.connectedComponents(alike.astype(np.uint8), connectivity=4)[1]
    own = (pieces == pieces[row, column]).astype(np.uint8)
    (contour,), _ = cv2.findContours(own, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    corners = patch.to_slide(contour[:, 0])
    area = united([enclosed_by(corners), shapely.Point(point).buffer(patch.step)]).buffer(patch.step / 2)
    return united([area.simplify(0.6 * patch.step) & shapely.Point(point).buffer(radius)])


def outline_around(slide: "Slide", point: Point, width: float) -> BaseGeometry:
    """The closed edge around a point, of a cell from a quarter to four times `width`. Empty where all is blank."""
    patch = Patch(slide, point, 2.4 * width, blur=width / 40)
    centre = np.array(point)
    shape: BaseGeometry = shapely.Polygon()
    # Rays from the middle of a cell meet its edge squarely, so each round starts from the last one's middle.
    for _ in range(3):
        better = _strongest_ring(patch, centre, width)
        if better.is_empty or not better.dwithin(shapely.Point(point), width / 10):
            break
        shape, centre = better, np.array(better.centroid.coords[0])
    return shape


def _strongest_ring(patch: Patch, centre: NDArray, width: float) -> BaseGeometry:
    angles = np.linspace(0, 2 * np.pi, _RAYS, endpoint=False)
    rays = np.column_stack([np.cos(angles), np.sin(angles)])
    colours = patch.at(centre + width * _RADII[:, None] * rays[:, None])
    unlike = np.linalg.norm(colours - np.median(colours[:, :8], axis=(0, 1)), axis=2)
    rise = np.gradient(_UNLIKENESS * unlike + (1 - _UNLIKENESS) * colours[..., 0], axis=1)
    rise = np.sign(rise) * np.sqrt(np.abs(rise))  # or a dark nucleus would outweigh the rim of its cell
    # An edge counts for less when the ray has been further from the cell's colour already: it is a neighbour's.
    behind = np.maximum.accumulate(unlike, axis=1) - unlike
    edges = rise * np.exp(-behind / _BACKTRACK - np.log(2 * _RADII) ** 2 / (2 * _SIZE_SPREAD**2))
    steps = _best_loop(np.tanh(edges / max(np.median(edges.max(axis=1)), _FAINTEST_EDGE)))
    if np.median(rise[np.arange(_RAYS), steps]) < _FAINTEST_EDGE:
        return shapely.Polygon()
    radii = _RADII[steps]
    smooth = (np.roll(radii, 1) + 2 * radii + np.roll(radii, -1)) / 4
    return enclosed_by(centre + width * smooth[:, None] * rays)


def _best_loop(scores: NDArray) -> NDArray[np.intp]:
    """The radius on each ray of the smooth loop that scores most. Going round twice lets the two ends agree."""
    rays, radii = scores.shape
    jumps = np.abs(np.subtract.outer(np.arange(radii), np.arange(radii)))
    costs = _BEND * jumps**2
    total, came_from = np.zeros(radii), []
    for ray in range(2 * rays):
        ways = total - costs
        came_from.append(ways.argmax(axis=1))
        total = ways.max(axis=1) + scores[ray % rays]
    path = [int(total.argmax())]
    for choices in came_from[:0:-1]:
        path.append(choices[path[-1]])
    return np.roll(path[::-1][rays // 2 : rays // 2 + rays], rays // 2)
