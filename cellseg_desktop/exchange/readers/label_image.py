"""Label images, with one value for each cell, and binary masks."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import shapely
from numpy.typing import NDArray

from cellseg_desktop.errors import FileError
from cellseg_desktop.exchange.readers.label_pixels import Blocks
from cellseg_desktop.exchange.shapes import Picture, Role, Shape
from cellseg_desktop.geometry import Box, Outlines
from cellseg_desktop.geometry.masks import outlines_of_labels

_SHAPES_AT_ONCE = 10_000
_PHOTOGRAPH_COLOURS = 256
_PHOTOGRAPH_CHANGE = 0.5  # the share of pixels that differ from their neighbour
_PIECES_OF_A_CLASS_MAP = 10


def read_label_image(path: Path, whole: Box, blocks: Blocks) -> Picture:
    notes: list[str] = []
    return Picture(_shapes(path, blocks, notes), size=(whole.width, whole.height), notes=notes, is_raster=True)


def outline_of_mask(mask: NDArray[np.bool_], x: int, y: int) -> shapely.Geometry:
    """The exact outline of a mask whose top left corner is at (x, y)."""
    _, outlines = outlines_of_labels(np.ascontiguousarray(mask, np.int32))
    return outlines.transformed(1, x, y).shapes()[0]


def _shapes(path: Path, blocks: Blocks, notes: list[str]) -> Iterator[Shape]:
    values, parts, boxes, eight_bit = [], [], [], True
    for box, pixels in blocks:
        eight_bit = pixels.itemsize == 1
        block_values, outlines = _traced(_values(path, pixels))
        values.append(block_values)
        parts.append(outlines.transformed(1, box.x, box.y))
        boxes.append(box)
    distinct = np.unique(np.concatenate([np.zeros(0, np.int64), *values]))
    if len(distinct) == 1 and (eight_bit or distinct[0] in (255, 65535)):
        notes.append("This is a binary mask, so cells that touch in it are one shape.")
        yield from map(Shape, _islands(parts, boxes))
    elif len(distinct):
        outlines = Outlines.concatenate(parts)
        if len(outlines.first_point) > _PIECES_OF_A_CLASS_MAP * len(outlines):
            notes.append("Each value became one cell, though most are in many pieces. Is this a map of classes?")
        yield from _cells(np.concatenate(values), outlines)


def _values(path: Path, pixels: NDArray) -> NDArray:
    """One whole number for each pixel; in a colour image each colour is a label, and black is background."""
    if pixels.dtype.kind not in "bu" and not ((pixels >= 0) & (pixels < 2**53) & (pixels == pixels // 1)).all():
        raise FileError(path, "is not a label image: it holds negative values or fractions")
    if pixels.ndim == 2:
        return pixels
    first = pixels[..., 0]
    if pixels.shape[2] < 3 or (pixels[..., 1:3] == first[..., None]).all():
        values = first
    else:
        values = pixels[..., :3].astype(np.int64) @ (1 << 8 * min(2, pixels.itemsize) * np.arange(3)[::-1])
        changes = np.count_nonzero(np.diff(values))
        if changes > _PHOTOGRAPH_CHANGE * values.size and len(np.unique(values)) > _PHOTOGRAPH_COLOURS:
            raise FileError(path, "looks like a photograph, not a label image")
    return values * (pixels[..., -1] > 0) if pixels.shape[2] in (2, 4) else values


def _traced(values: NDArray) -> tuple[NDArray[np.int64], Outlines]:
    """Values of any size are traced as small consecutive numbers."""
    flat = values.ravel()
    starts = np.flatnonzero(np.append(True, flat[1:] != flat[:-1]))
    distinct, ranks = np.unique(np.append(flat[starts].astype(np.int64), 0), return_inverse=True)
    small = np.repeat(ranks[:-1].astype(np.int32), np.diff(starts, append=flat.size)).reshape(values.shape)
    found, outlines = outlines_of_labels(small)
    return distinct[found], outlines


def _cells(values: NDArray[np.int64], outlines: Outlines) -> Iterator[Shape]:
    """One cell for each value, joined where it lies in several blocks."""
    order = np.argsort(values, kind="stable")
    distinct, firsts, counts = np.unique(values[order], return_index=True, return_counts=True)
    for start in range(0, len(distinct), _SHAPES_AT_ONCE):
        batch = slice(start, start + _SHAPES_AT_ONCE)
        pieces = outlines.take(order[firsts[start] : firsts[start] + counts[batch].sum()]).shapes()
        for value, first, count in zip(distinct[batch], firsts[batch] - firsts[start], counts[batch], strict=True):
            whole = pieces[first] if count == 1 else shapely.union_all(pieces[first : first + count])
            yield Shape(whole, role=Role.CELL, id=int(value))


def _islands(parts: list[Outlines], boxes: list[Box]) -> Iterator[shapely.Geometry]:
    cut = []
    for outlines, box in zip(parts, boxes, strict=True):
        pieces = shapely.get_parts(outlines.shapes())
        at_edge = (shapely.bounds(pieces) == box.bounds).any(1)
        cut.extend(pieces[at_edge])
        yield from pieces[~at_edge]
    yield from shapely.get_parts(shapely.union_all(cut))
