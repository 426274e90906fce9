"""How a count's predictions enter a review, and how they leave it again when the count is undone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from cellseg_desktop.geometry import Box
from cellseg_desktop.geometry.discs import NO_DISCS
from cellseg_desktop.geometry.mend import only_areas
from cellseg_desktop.geometry.shapes import as_shape, holds, union_of_boxes
from cellseg_desktop.review import shelf
from cellseg_desktop.review.cells import CellColumns, Cells, State
from cellseg_desktop.review.classes import CellClass
from cellseg_desktop.review.contents import Contents
from cellseg_desktop.review.draft import Draft
from cellseg_desktop.review.ground import Patch, overlaid
from cellseg_desktop.review.matching import same_cells
from cellseg_desktop.review.runs import Run

_SPECK = 0.1  # A deleted speck, this small against a new cell, was not that cell.
_PATCH_BYTES = 100


@dataclass(frozen=True)
class CountStep:
    """Undoes or redoes a count, by trading its predictions in the review for those on the shelf."""

    run_id: int
    classes: tuple[CellClass, ...]  # that the count brought
    ground: dict[int, Patch]  # to go back to
    undone: Run | None = None
    restored: Mapping[int, NDArray] = field(default_factory=dict)  # ids that undoing brought back, by square

    label = "Count cells"
    squares: frozenset[int] = frozenset()

    @property
    def nbytes(self) -> int:
        return _PATCH_BYTES * len(self.ground) + sum(ids.nbytes for ids in self.restored.values())

    def reverse(self, draft: Draft) -> "CountStep":
        contents, restored = draft.contents, {}
        for key in sorted(contents.cells.buckets.keys() | shelf.squares(draft.database, self.run_id)):
            bucket = contents.cells.buckets.get(key, CellColumns.empty()).columns
            leaving = np.isin(bucket.ids, self.restored.get(key, ())) if self.undone else bucket.run_ids == self.run_id
            arriving = shelf.take(draft.database, self.run_id, key)
            shelf.put(draft.database, self.run_id, draft.exchange(contents.cells, bucket.take(leaving), arriving))
            if not self.undone:
                restored[key] = arriving.ids.copy()
        ground, contents.ground = contents.ground, dict(self.ground)
        if self.undone:
            contents.runs[self.run_id] = self.undone
            contents.classes |= {each.id: each for each in self.classes}
            return CountStep(self.run_id, self.classes, ground)
        classes = tuple(contents.classes.pop(each.id) for each in self.classes)
        return CountStep(self.run_id, classes, ground, contents.runs.pop(self.run_id), restored)


def add_tile(
    draft: Draft,
    run_id: int,
    area: BaseGeometry,
    analysed: BaseGeometry,
    found: Cells,
    damaged: Sequence[Box],
    nucleated: NDArray,
) -> int:
    if not draft.contents.has_classes_of([found]):
        raise ValueError("the class ids of predictions must come from `run.class_ids`")
    run = draft.contents.runs[run_id]
    tiles = run.tiles if area.is_empty else (*run.tiles, Box.around(*area.bounds))
    readable = only_areas([area & as_shape(draft.contents.slide.box)])[0] - union_of_boxes(damaged)
    tissue = only_areas([analysed & readable])[0]
    found = _unclaimed(draft.contents, found)
    _replace_predictions(draft, run, readable, found)
    draft.contents.ground |= overlaid(draft.contents.ground, readable, tissue, nucleated)
    draft.contents.runs[run_id] = replace(
        run, tiles=tiles, damaged=(*run.damaged, *damaged), analysed_area=run.analysed_area + tissue.area
    )
    return len(found)


def complete_run(draft: Draft, run_id: int) -> None:
    """What the count passed over as blank glass loses the predictions of earlier counts too."""
    run = draft.contents.runs[run_id]
    if len(draft.contents.runs) > 1:
        glass = run.area - union_of_boxes([*run.tiles, *run.damaged])
        _replace_predictions(draft, run, glass, Cells.empty())
        draft.contents.ground |= overlaid(draft.contents.ground, glass, shapely.Polygon(), NO_DISCS)
    draft.contents.runs[run_id] = replace(run, complete=True)


def _replace_predictions(draft: Draft, run: Run, area: BaseGeometry, found: Cells) -> None:
    contents = draft.contents
    ids = draft.numbering.next("cell", len(found)) + np.arange(len(found))
    found = found.changed(ids=ids, state=State.PREDICTED, run_ids=run.id, authors=0, drawn=False, uuids=b"")
    outdated = CellColumns.concatenate(
        [_predictions_in(contents, run, area), _twins_across_edge(contents, run, area, found)]
    )
    taken = draft.exchange(contents.cells, outdated, found)
    shelf.put(draft.database, run.id, {key: cells.take(cells.run_ids != run.id) for key, cells in taken.items()})


def _unclaimed(contents: Contents, found: Cells) -> Cells:
    """Without those that a person has already dealt with, by keeping or by deleting them."""
    if not found or not (contents.cells.buckets or contents.marks.buckets):
        return found
    box, claimed = found.box, np.zeros(len(found), bool)
    owned = contents.cells.cells(contents.cells.keys_near(box), lambda cells: ~cells.predicted & cells.reaching(box))
    claimed[same_cells(found, owned)[0]] = True
    marks = contents.marks.cells(contents.marks.keys_near(box), lambda cells: cells.reaching(box))
    new, old = same_cells(found, marks)
    claimed[new[(marks.areas[old] == 0) | (marks.areas[old] >= _SPECK * found.areas[new])]] = True
    return found.take(~claimed) if claimed.any() else found


def _predictions_in(contents: Contents, run: Run, area: BaseGeometry) -> CellColumns:
    if area.is_empty or not contents.cells.buckets:
        return CellColumns.empty()
    box = Box.around(*area.bounds)
    near = contents.cells.columns(
        contents.cells.keys_near(box), lambda cells: cells.predicted & box.holds(cells.centres)
    )
    inside = near.take(holds(area, near.centres))
    own = inside.run_ids == run.id
    if own.any():
        # A neighbouring tile's cell may have its centre a hair over the seam; only a place counted twice is replaced.
        own &= ~holds(union_of_boxes([tile for tile in run.tiles if tile.intersection(box).area]), inside.centres)
    return inside.take(~own)


def _twins_across_edge(contents: Contents, run: Run, area: BaseGeometry, found: Cells) -> CellColumns:
    """Earlier predictions of the cells just found, whose centres fell on the other side of the area's edge."""
    if not found or len(contents.runs) == 1:
        return CellColumns.empty()
    box = found.box

    def outside(cells: CellColumns) -> NDArray:
        chosen = cells.predicted & (cells.run_ids != run.id) & cells.reaching(box)
        chosen[chosen] = ~holds(area, cells.centres[chosen])
        return chosen

    earlier = contents.cells.cells(contents.cells.keys_near(box), outside)
    return earlier.columns.take(np.unique(same_cells(found, earlier)[1]))
