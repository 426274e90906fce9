"""The edits that change no outline. Each is a pure function; `Review.apply` carries it out."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cellseg_desktop.errors import CellsegError
from cellseg_desktop.review.cells import CellColumns, State
from cellseg_desktop.review.classes import CellClass
from cellseg_desktop.review.edit import Edit
from cellseg_desktop.slides.pixel_size import PixelSize

PIXEL_SIZE = "pixel_size"
CASE_DETAILS = ("case_id", "group", "specimen", "reviewer", "comment")


def delete_cells(cells: CellColumns) -> Edit:
    return Edit(_label("Delete", cells), removed=cells)


def confirm_cells(cells: CellColumns) -> Edit:
    untouched = cells.take(cells.predicted)
    return Edit(_label("Confirm", untouched), relabelled=untouched.changed(state=State.CONFIRMED, unsure=False))


def reclassify_cells(cells: CellColumns, class_id: int) -> Edit:
    """A person names these cells. A prediction that was right already is confirmed."""
    cells = cells.take(cells.predicted | (cells.class_ids != class_id))
    right = cells.class_ids == class_id
    named = cells.changed(
        class_ids=class_id,
        state=np.where(right, State.CONFIRMED, State.CORRECTED),
        confidence=np.where(right, cells.confidence, 1),
        unsure=False,
    )
    return Edit(_label("Reclassify", cells), relabelled=named)


def suggest_classes(
    label: str, cells: CellColumns, class_ids: ArrayLike, confidence: ArrayLike, unsure: ArrayLike
) -> Edit:
    """A model names these cells again. They stay predictions, and those that a person has touched are left alone."""
    named = cells.changed(class_ids=class_ids, confidence=confidence, unsure=unsure)
    return Edit(label, relabelled=named.take(cells.predicted))


def forget_deletions(marks: CellColumns) -> Edit:
    """Let the next count find cells again where these were deleted."""
    return Edit("Forget deleted cells", removed_marks=marks)


def add_class(new: CellClass) -> Edit:
    return Edit("Add class", classes=(new,))


def rename_class(old: CellClass, name: str) -> Edit:
    return Edit("Rename class", classes=(replace(old, name=name.strip(), aliases=_names(old)),))


def recolour_class(old: CellClass, colour: str) -> Edit:
    return Edit("Recolour class", classes=(replace(old, colour=colour),))


def set_class_counted(old: CellClass, counted: bool) -> Edit:
    return Edit("Count class" if counted else "Leave class out", classes=(replace(old, counted=counted),))


def merge_classes(cells: CellColumns, sources: Sequence[CellClass], target: CellClass) -> Edit:
    """Move the cells of `sources`, among all of the review's `cells`, to `target`. Later counts follow them."""
    if target.id in (source_ids := [source.id for source in sources]):
        raise CellsegError(f"“{target.name}” cannot be merged into itself.")
    return Edit(
        "Merge classes",
        relabelled=cells.take(np.isin(cells.class_ids, source_ids)).changed(class_ids=target.id),
        classes=(replace(target, aliases=_names(target, *sources)),),
        removed_classes=tuple(sources),
    )


def set_pixel_size(size: PixelSize | None) -> Edit:
    """None goes back to what the slide's file says."""
    return Edit("Set pixel size", details={PIXEL_SIZE: size and {"um_per_px": size.um_per_px, "origin": size.origin}})


def set_details(**details: Any) -> Edit:
    return Edit("Change details", details=details)


def _label(verb: str, cells: CellColumns) -> str:
    return f"{verb} cell" if len(cells) == 1 else f"{verb} {len(cells):,} cells"


def _names(*classes: CellClass) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for each in classes for name in (*each.aliases, each.name)))
