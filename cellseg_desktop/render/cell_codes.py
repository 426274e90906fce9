"""Cells as a picture of codes, one for each class and part. A palette colours it, so recolouring is cheap."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cellseg_desktop.geometry import Box, Outlines
from cellseg_desktop.geometry.masks import paint_labels

Codes = NDArray[np.uint16]
FILL, NUCLEUS, LINE, DOT = range(4)
_PARTS = 4
# Diameters, in pixels of the picture.
SMALLEST_OUTLINED = 6
_THICK_LINE_FROM = 22
_POINT_DIAMETER = 9
REACH = _POINT_DIAMETER  # how far a cell's ink can lie outside it
_LINE_REACH = 2
_DOT_OPACITY = 0.85


@dataclass(frozen=True)
class CellLook:
    colours: Mapping[int, str]  # "#rrggbb" for each class that is shown
    fill: float = 0.25
    line: float = 1.0

    @property
    def nucleus(self) -> float:
        return 1 - (1 - self.fill) ** 2

    @property
    def dot(self) -> float:
        return max(self.fill, self.line * _DOT_OPACITY)

    @cached_property
    def palette(self) -> NDArray[np.uint8]:
        """Premultiplied RGBA for each code. The last row is clear, and stands for all the codes past it."""
        palette = np.zeros((code_of(max(self.colours, default=0), DOT) + 2, 4), np.uint8)
        opacities = np.array([self.fill, self.nucleus, self.line, self.dot])[:, None]
        for class_id, colour in self.colours.items():
            first = code_of(class_id, FILL)
            palette[first : first + _PARTS] = np.rint(opacities * [*bytes.fromhex(colour[1:]), 255])
        return palette

    def coloured(self, codes: Codes) -> NDArray[np.uint8]:
        return self.palette.view(np.uint32).ravel().take(codes, mode="clip").view(np.uint8).reshape(*codes.shape, 4)


def code_of(class_ids: NDArray | int, part: int) -> NDArray | int:
    """Code 0 is no cell."""
    return 1 + _PARTS * class_ids + part


def diameters_of(areas: NDArray, downsample: float) -> NDArray:
    return np.sqrt(areas * np.float32(4 / np.pi / downsample**2))


def draw_dots(codes: Codes, box: Box, downsample: float, centres: NDArray, areas: NDArray, class_ids: NDArray) -> None:
    """Draw cells as discs of their own area. `box` is in pixels of the picture. A tallied point has no area."""
    point = min(_POINT_DIAMETER, 14 / downsample)
    diameters = np.rint(np.where(areas > 0, diameters_of(areas, downsample), point).clip(1, REACH)).astype(np.uint8)
    padded = box.padded(2 * REACH)
    ink = np.zeros(padded.area, np.uint16)
    columns = (centres[:, 0] / downsample - padded.x).clip(REACH, padded.width - REACH).astype(np.int32)
    rows = (centres[:, 1] / downsample - padded.y).clip(REACH, padded.height - REACH).astype(np.int32)
    places, dot_codes = rows * padded.width + columns, code_of(class_ids.astype(np.uint16), DOT)
    for diameter in np.flatnonzero(np.bincount(diameters)):
        chosen = diameters == diameter
        ink[places[chosen, None] + _disc(int(diameter), padded.width)] = np.asarray(dot_codes)[chosen, None]
    drawn = ink.reshape(padded.height, padded.width)[box.slices_in(padded)]
    np.copyto(codes, drawn, where=drawn > 0)


def draw_outlines(
    codes: Codes, box: Box, downsample: float, outlines: Outlines, nuclei: Outlines, class_ids: NDArray
) -> None:
    """Draw cells filled and edged, with their nuclei. `box` is in pixels of the picture."""
    padded = Box(0, 0, box.width + 2 * _LINE_REACH, box.height + 2 * _LINE_REACH)
    moved = 1 / downsample, _LINE_REACH - box.x, _LINE_REACH - box.y
    labels = paint_labels(outlines.transformed(*moved), padded)
    own = _shifted(labels, 0, 0)
    parts = np.full(own.shape, FILL, np.uint16)
    if len(nuclei.points):
        nucleus_labels = paint_labels(nuclei.transformed(*moved), padded)
        in_nucleus = _shifted(nucleus_labels, 0, 0) > 0
        parts[in_nucleus] = NUCLEUS
        parts[in_nucleus & _near_edge(nucleus_labels, 1)] = LINE
    on_line = _near_edge(labels, 1)
    is_large = np.append(False, diameters_of(outlines.areas(), downsample) >= _THICK_LINE_FROM)
    if is_large.any():
        on_line |= _near_edge(labels, 2) & is_large.take(own)
    parts[on_line] = LINE
    fill_codes = np.append(0, code_of(class_ids, FILL)).astype(np.uint16)
    np.copyto(codes, fill_codes.take(own) + parts, where=own > 0)


def _disc(diameter: int, width: int) -> NDArray:
    """The offsets of a disc's pixels in a flattened picture."""
    rows, columns = np.indices((diameter, diameter))
    middle = (diameter - 1) / 2
    inside = np.hypot(rows - middle, columns - middle) <= diameter / 2
    return ((rows - diameter // 2) * width + columns - diameter // 2)[inside]


def _shifted(labels: NDArray, down: int, across: int) -> NDArray:
    height, width = labels.shape
    return labels[_LINE_REACH + down : height - _LINE_REACH + down, _LINE_REACH + across : width - _LINE_REACH + across]


def _near_edge(labels: NDArray, reach: int) -> NDArray[np.bool_]:
    own, is_near = _shifted(labels, 0, 0), np.zeros(np.subtract(labels.shape, 2 * _LINE_REACH), bool)
    for step in (0, reach), (0, -reach), (reach, 0), (-reach, 0):
        is_near |= own != _shifted(labels, *step)
    return is_near
