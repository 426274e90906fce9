"""Carrying out an edit: checking it against the review as it is now, and finding its inverse."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
import shapely

from cellseg_desktop.errors import CellsegError
from cellseg_desktop.geometry.mend import mended
from cellseg_desktop.review.cells import NEW, CellColumns, Cells, State
from cellseg_desktop.review.classes import CellClass, name_key
from cellseg_desktop.review.contents import Contents
from cellseg_desktop.review.draft import Draft
from cellseg_desktop.review.edit import Edit
from cellseg_desktop.review.grid import check_on_grid
from cellseg_desktop.review.layer import Layer
from cellseg_desktop.review.regions import Kind, Region

Entry = TypeVar("Entry", CellClass, Region)
_STEP_OVERHEAD = 4096
_POINT_BYTES = 24
_LARGEST_ID_GAP = 2**24  # Skipped ids take room in the index.


class StaleEditError(CellsegError):
    """The cells of an edit are no longer there, most likely because a count has just replaced them."""


@dataclass(frozen=True)
class EditStep:
    """The step of the history that reverses an edit."""

    inverse: Edit
    squares: frozenset[int]

    @property
    def label(self) -> str:
        return self.inverse.label

    @property
    def nbytes(self) -> int:
        shapes = [region.shape for region in (*self.inverse.regions, *self.inverse.removed_regions)]
        cells = sum(table.nbytes for table in self.inverse.cell_tables)
        return _STEP_OVERHEAD + cells + _POINT_BYTES * int(shapely.get_num_coordinates(shapes).sum())

    def reverse(self, draft: Draft) -> "EditStep":
        return perform(draft, self.inverse)


def settled(draft: Draft, edit: Edit, author: str) -> Edit:
    """A person's edit as it will be stored: numbered, signed, and with marks where it takes outlines away."""
    contents = draft.contents
    regions = tuple(_settled_region(draft, region) for region in edit.regions)
    edit = replace(edit, regions=regions, details=as_stored(dict(edit.details)))
    if not any(edit.cell_tables):
        return edit
    if author not in contents.authors:
        contents.authors += (author,)
    signature = contents.authors.index(author)
    removed = _present(contents.cells, np.unique(edit.removed.ids))
    added = _numbered(draft, edit.added, removed).changed(state=State.CORRECTED, drawn=True, authors=signature)
    # A reshaped cell leaves a mark only where the model put it, not at every stroke after that.
    marks = contents.cells.cells_with(removed.ids[~removed.drawn | ~np.isin(removed.ids, added.ids)])
    first_mark = draft.numbering.next("cell", len(marks))
    return replace(
        edit,
        removed=removed,
        added=added,
        relabelled=_relabelled(contents.cells, edit.relabelled, signature),
        removed_marks=contents.marks.columns_with(np.unique(edit.removed_marks.ids)),
        added_marks=marks.changed(ids=first_mark + np.arange(len(marks)), authors=signature),
    )


def perform(draft: Draft, edit: Edit) -> EditStep:
    """Make a settled edit, or the inverse of one."""
    contents = draft.contents
    old_columns = _present(contents.cells, edit.relabelled.ids)
    draft.relabel(edit.relabelled)
    taken = draft.exchange(contents.cells, edit.removed, edit.added)
    taken_marks = draft.exchange(contents.marks, edit.removed_marks, edit.added_marks)
    old_classes, new_classes = _swap(contents.classes, edit.classes, edit.removed_classes)
    old_regions, new_regions = _swap(contents.regions, edit.regions, edit.removed_regions)
    old_details = {key: contents.details.pop(key, None) for key in edit.details}
    contents.details |= {key: value for key, value in edit.details.items() if value is not None}
    _check_classes(contents, edit)
    inverse = Edit(
        edit.label,
        removed=edit.added.columns,
        added=Cells.concatenate(list(taken.values())),
        relabelled=old_columns,
        classes=old_classes,
        removed_classes=new_classes,
        regions=old_regions,
        removed_regions=new_regions,
        details=old_details,
        removed_marks=edit.added_marks.columns,
        added_marks=Cells.concatenate(list(taken_marks.values())),
    )
    return EditStep(inverse, frozenset(draft.touched))


def as_stored(value: Any) -> Any:
    """The value as it will be when the review is opened again."""
    return json.loads(json.dumps(value))


def _present(layer: Layer, ids: np.ndarray) -> CellColumns:
    found = layer.columns_with(ids) if len(ids) else CellColumns.empty()
    if len(found) < len(ids):
        raise StaleEditError("Some of those cells have just been replaced or deleted. Nothing was changed; try again.")
    return found


def _numbered(draft: Draft, added: Cells, removed: CellColumns) -> Cells:
    """The first cell to claim a removed one's id, or one never used, gets it. No two cells share a UUID."""
    ids, uuids = np.full(len(added), NEW), np.zeros_like(added.uuids)
    kept, firsts = np.unique(added.ids, return_index=True)
    next_id = draft.numbering.next("cell", 0)
    unused = (kept >= next_id) & (kept < next_id + _LARGEST_ID_GAP)
    draft.numbering.next("cell", int(kept[unused].max(initial=next_id - 1)) + 1 - next_id)
    heirs = firsts[np.isin(kept, removed.ids) | unused]
    ids[heirs] = added.ids[heirs]
    fresh = ids == NEW
    count = int(fresh.sum())
    ids[fresh] = draft.numbering.next("cell", count) + np.arange(count)
    claimants = np.concatenate([heirs, np.flatnonzero((added.ids == NEW) & (added.uuids != b""))])
    owners = claimants[np.unique(added.uuids[claimants], return_index=True)[1]]
    uuids[owners] = added.uuids[owners]
    return added.changed(ids=ids, uuids=uuids)


def _relabelled(layer: Layer, wanted: CellColumns, signature: int) -> CellColumns:
    current = _present(layer, wanted.ids)
    cells = current.changed(
        class_ids=wanted.class_ids,
        confidence=wanted.confidence,
        unsure=wanted.unsure,
        state=wanted.state,
        authors=np.where(wanted.predicted, current.authors, signature),
    )
    # A model's opinion, worked out in the background, must not replace what a person has said meanwhile.
    return cells.take(current.predicted | ~wanted.predicted)


def _settled_region(draft: Draft, region: Region) -> Region:
    check_on_grid(shapely.get_coordinates(region.shape), f"The region “{region.name}”")
    if region.kind not in (Kind.POINTS, Kind.LINE):
        region = replace(region, shape=mended(region.shape))
    if region.shape.is_empty:
        raise CellsegError(f"The region “{region.name}” encloses nothing.")
    return replace(region, id=region.id or draft.numbering.next("region"), notes=as_stored(dict(region.notes)))


def _swap(
    table: dict[int, Entry], put: Iterable[Entry], removed: Iterable[Entry]
) -> tuple[tuple[Entry, ...], tuple[Entry, ...]]:
    """Change a table. Returns the entries that were there before, and those that had no forerunner."""
    arriving: dict[int, Entry] = {entry.id: entry for entry in put}
    new = tuple(entry for key, entry in arriving.items() if key not in table)
    old = tuple(table.pop(key) for key in {*arriving, *(entry.id for entry in removed)} if key in table)
    table.update(arriving)
    return old, new


def _check_classes(contents: Contents, edit: Edit) -> None:
    names = [name_key(each.name) for each in contents.classes.values()]
    for each in edit.classes:
        if not name_key(each.name):
            raise CellsegError("A class needs a name.")
        if names.count(name_key(each.name)) > 1:
            raise CellsegError(f"There is already a class named “{each.name}”. Merge the two instead.")
        if not re.fullmatch("#[0-9a-fA-F]{6}", each.colour):
            raise CellsegError(f"“{each.colour}” is not a colour such as #0072b2.")
    tables = contents.cells.buckets.values() if edit.removed_classes else (edit.added, edit.relabelled)
    if not contents.has_classes_of(tables):
        raise CellsegError("That would leave cells without a class. Choose a class for them first.")
