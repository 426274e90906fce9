"""Fit imported cells and regions to what a review has, so that nothing is counted twice and no edit is lost."""

from dataclasses import dataclass, replace

import numpy as np
import shapely
from numpy.typing import NDArray

from cellseg_desktop.exchange.import_report import ImportReport
from cellseg_desktop.exchange.label_values import came_from_labels
from cellseg_desktop.geometry import Box
from cellseg_desktop.review import CellColumns, Cells, Region, ReviewView
from cellseg_desktop.review.grid import grouped, keys_at
from cellseg_desktop.review.matching import same_cells

NO_CLASS = -1
_SQUARES_AT_ONCE = 4  # of the review's grid, along each side
_SAME_SHAPE_PX = 0.01


@dataclass(frozen=True)
class _Pairs:
    """Imported cells, by index, each with a cell of the review that is the same cell."""

    rows: NDArray[np.intp]
    existing: CellColumns

    def take(self, which: NDArray) -> "_Pairs":
        return _Pairs(self.rows[which], self.existing.take(which))


def reconciled_cells(
    review: ReviewView, cells: Cells, replace_edits: bool, report: ImportReport
) -> tuple[Cells, CellColumns]:
    """The cells to add, and those of the review that they replace. One with NO_CLASS takes the class it replaces."""
    pairs, on_marks = _pairs(review, cells)
    new, old = cells.columns.take(pairs.rows), pairs.existing
    same_class = (new.class_ids == old.class_ids) | (new.class_ids == NO_CLASS)
    pointed_at = _only_point_at(cells, pairs) & ~old.predicted
    unchanged = pairs.take(same_class & (_same_outline(review, cells, pairs) | pointed_at))
    already = _mask(unchanged.rows, len(cells))
    # A cell that the file repeats exactly is accounted for, and says nothing about its neighbours there.
    pairs = pairs.take(~np.isin(old.ids, unchanged.existing.ids))
    refused = np.zeros(len(cells), bool)
    if not replace_edits:
        refused = _mask(pairs.rows[~pairs.existing.predicted], len(cells)) | on_marks
    taken = ~(already | refused)
    pairs = pairs.take(taken[pairs.rows])
    removed = pairs.existing.take(np.unique(pairs.existing.ids, return_index=True)[1])
    inherited = np.full(len(cells), NO_CLASS)
    inherited[pairs.rows] = pairs.existing.class_ids
    staying = review.columns()
    held = np.isin(cells.uuids, staying.uuids[(staying.uuids != b"") & ~np.isin(staying.ids, removed.ids)])
    cells = cells.changed(
        class_ids=np.where(cells.class_ids == NO_CLASS, inherited, cells.class_ids),
        uuids=np.where(held, b"", cells.uuids),
    )
    report.already_there += int(already.sum())
    report.against_edits += int((refused & ~already).sum())
    report.replaced_predictions += int(removed.predicted.sum())
    report.replaced_edits += int((~removed.predicted).sum())
    return _keeping_outlines(review, cells, taken, pairs.take(_only_point_at(cells, pairs))), removed


def reconciled_regions(
    review: ReviewView, regions: list[Region], replace_edits: bool, report: ImportReport
) -> tuple[Region, ...]:
    by_uuid = {review.region_uuid(region): region for region in review.regions}
    tree, known = shapely.STRtree([region.shape for region in review.regions]), review.regions
    arriving, claimed = [], set()
    for region in regions:
        alike = [known[index] for index in tree.query(region.shape) if _same_shape(known[index], region)]
        old = by_uuid.get(region.uuid) or next(iter(alike), None)
        if any(each.included == region.included and (each.name == region.name or not replace_edits) for each in alike):
            report.already_there += 1
        elif old is None:
            arriving.append(replace(region, uuid="") if region.uuid in claimed else region)
            claimed.add(region.uuid)
        elif replace_edits:
            report.replaced_edits += 1
            arriving.append(replace(region, id=old.id, uuid=old.uuid))
        else:
            report.against_edits += 1
    return tuple(arriving)


def _only_point_at(cells: Cells, pairs: _Pairs) -> NDArray[np.bool_]:
    """Which pairs are of a point and an outline, neither of which is in another pair."""
    alone = ~(_repeated(pairs.rows) | _repeated(pairs.existing.ids))
    return alone & (cells.areas[pairs.rows] == 0) & (pairs.existing.areas > 0)


def _keeping_outlines(review: ReviewView, cells: Cells, taken: NDArray[np.bool_], pointed: _Pairs) -> Cells:
    """The cells that are taken. A point says nothing of shape, so it gets the outline of the cell that it marks."""
    marked = review.cells_with(pointed.existing.ids)
    plain = taken & ~_mask(pointed.rows, len(cells))
    outlined = cells.take(pointed.rows).reshaped(marked.outlines, marked.nuclei)
    return Cells.concatenate([cells if plain.all() else cells.take(plain), outlined])


def _same_shape(first: Region, second: Region) -> bool:
    """Alike in place and size, wherever their rings start and however they were rounded."""
    shapes = first.shape, second.shape
    places, sizes = [(*s.bounds, *s.centroid.coords[0]) for s in shapes], [(s.area, s.length) for s in shapes]
    return np.allclose(places[0], places[1], 0, _SAME_SHAPE_PX) and np.allclose(sizes[0], sizes[1], 1e-3)


def _pairs(review: ReviewView, cells: Cells) -> tuple[_Pairs, NDArray[np.bool_]]:
    """The pairs by place or by id, and which cells lie where a person deleted one."""
    marks, on_marks = review.contents.marks, np.zeros(len(cells), bool)
    found = [_pairs_by_id(review, cells)]
    if review.cell_count or len(marks):
        for rows in grouped(keys_at(cells.centres / _SQUARES_AT_ONCE)).values():
            some = cells.take(rows)
            near = review.cells_in(box := some.box.padded(4))
            found += _pairs_by_place(rows, some, near)
            on_marks[rows[same_cells(some, _marks_in(review, box))[0]]] = True
    rows = np.concatenate([pairs.rows for pairs in found])
    pairs = _Pairs(rows, CellColumns.concatenate([pairs.existing for pairs in found]))
    # A mark under a cell that is still there only records that cell's history.
    return pairs, on_marks & ~_mask(rows, len(cells))


def _pairs_by_place(rows: NDArray[np.intp], some: Cells, near: Cells) -> list[_Pairs]:
    """A point is the outline nearest to it, whichever came first."""
    ours, theirs = same_cells(some, near)
    others = (some.areas[ours] > 0) | (near.areas[theirs] == 0)
    points, outlined = np.flatnonzero(some.areas == 0), near.take(near.areas > 0)
    marked, marking = same_cells(outlined, some.take(points))
    return [
        _Pairs(rows[ours], near.columns.take(theirs)).take(others),
        _Pairs(rows[points[marking]], outlined.columns.take(marked)),
    ]


def _marks_in(review: ReviewView, box: Box) -> Cells:
    marks = review.contents.marks
    return marks.cells(marks.keys_near(box), lambda each: each.reaching(box))


def _pairs_by_id(review: ReviewView, cells: Cells) -> _Pairs:
    """These find a cell that has been moved since it was exported. A label's value is not an identity."""
    named = np.flatnonzero((cells.uuids != b"") & ~came_from_labels(cells))
    existing = review.columns() if len(named) else CellColumns.empty()
    if not existing:
        return _Pairs(named[:0], existing)
    ours, theirs = (np.array(review.uuids_of(each), "S36") for each in (cells.columns.take(named), existing))
    _, rows, matches = np.intersect1d(ours, theirs, return_indices=True)
    return _Pairs(named[rows], existing.take(matches))


def _same_outline(review: ReviewView, cells: Cells, pairs: _Pairs) -> NDArray[np.bool_]:
    new, old = cells.columns.take(pairs.rows), pairs.existing
    same = np.abs(np.column_stack([new.bounds - old.bounds, new.centres - old.centres])).max(1) <= _SAME_SHAPE_PX
    same &= np.isclose(new.areas, old.areas, rtol=1e-4)
    # Not every format holds nuclei, so only one that the file does give can differ.
    nucleated = np.flatnonzero(same & cells.nuclei.has_rings()[pairs.rows])
    nuclei = cells.nuclei.take(pairs.rows[nucleated]), review.cells_with(old.ids[nucleated]).nuclei
    same[nucleated] = np.isclose(nuclei[0].areas(), nuclei[1].areas(), rtol=1e-4)
    return same


def _repeated(values: NDArray) -> NDArray[np.bool_]:
    _, kinds, times = np.unique(values, return_inverse=True, return_counts=True)
    return times[kinds] > 1


def _mask(rows: NDArray, length: int) -> NDArray[np.bool_]:
    return np.bincount(rows, minlength=length) > 0
