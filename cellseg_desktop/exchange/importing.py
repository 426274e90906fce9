"""Bring another tool's annotations into a review, as one undo step."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
import shapely

from cellseg_desktop.errors import CellsegError, FileError
from cellseg_desktop.exchange.choices import ImportChoices
from cellseg_desktop.exchange.import_report import ImportReport
from cellseg_desktop.exchange.progress import OnProgress, unwatched
from cellseg_desktop.exchange.reading import read_picture
from cellseg_desktop.exchange.reconciling import NO_CLASS, reconciled_cells, reconciled_regions
from cellseg_desktop.exchange.shapes import Picture, Shape
from cellseg_desktop.exchange.sorting import Sorter, TooManyError
from cellseg_desktop.geometry import Box
from cellseg_desktop.geometry.shapes import holds
from cellseg_desktop.review import Edit, Kind, Review, ReviewView
from cellseg_desktop.review.regions import counted_part

UNCLASSIFIED = "unclassified"
_USUAL_CHOICES = ImportChoices()


@dataclass(frozen=True)
class PlannedImport:
    edit: Edit
    report: ImportReport


def import_annotations(
    review: Review, path: str | PathLike[str], choices: ImportChoices = _USUAL_CHOICES
) -> ImportReport:
    plan = plan_import(review, Path(path), choices)
    review.apply(plan.edit)
    return plan.report


def plan_import(
    review: Review, path: Path, choices: ImportChoices, on_progress: OnProgress = unwatched
) -> PlannedImport:
    """Work out the edit, and what it would do, without changing the review."""
    if review.counting:
        raise CellsegError("An import has to wait until the count has finished or is cancelled.")
    view, report = review.snapshot(), ImportReport()
    picture = read_picture(path, view.slide.name, choices.image)
    sorter = Sorter(view, choices.shapes_as, report)
    try:
        cells = sorter.sort(_fitted(picture, view.slide.box, path), on_progress)
    except TooManyError as error:
        raise FileError(path, str(error)) from error
    if report.shapes and report.skipped == report.shapes:
        raise FileError(path, f"holds {report.shapes:,} entries, but none is a shape that can be read")
    if picture.name and not (choices.image or picture.is_named(view.slide.name)):
        report.remarks.append(f"The file is about {picture.name}, and this slide is {view.slide.name}.")
    *classes, unclassified = review.classes_named(
        [*((name or UNCLASSIFIED, colour or None) for name, colour in sorter.classes), UNCLASSIFIED]
    )
    class_ids = [each.id if name else NO_CLASS for each, (name, _) in zip(classes, sorter.classes, strict=True)]
    cells = cells.changed(class_ids=np.array(class_ids, np.int32)[cells.class_ids])
    cells, removed = reconciled_cells(view, cells, choices.replace_edits, report)
    cells = cells.changed(class_ids=np.where(cells.class_ids == NO_CLASS, unclassified.id, cells.class_ids))
    regions = reconciled_regions(view, sorter.regions, choices.replace_edits, report)
    new_ids = set(np.unique(cells.class_ids).tolist()) - view.contents.classes.keys()
    new_classes = tuple(each for each in dict.fromkeys([*classes, unclassified]) if each.id in new_ids)
    report.cells = int(cells.outlines.has_rings().sum())
    report.points = len(cells) - report.cells
    report.markers = sum(region.kind in (Kind.LINE, Kind.POINTS) for region in regions)
    report.regions = len(regions) - report.markers
    report.remarks += picture.notes
    edit = Edit(f"Import {path.name}", removed=removed, added=cells, classes=new_classes, regions=regions)
    if any(region.limits_counts for region in regions):
        report.left_out = _left_out(view, edit)
    if any(region.limits_counts and region.included for region in regions):
        report.remarks.append("Counts now cover only the included regions.")
    return PlannedImport(edit, report)


def _left_out(review: ReviewView, edit: Edit) -> int:
    """How many cells the regions will keep from counting once the edit is made."""
    replaced = {region.id for region in edit.regions}
    counted = counted_part([*(region for region in review.regions if region.id not in replaced), *edit.regions])
    now, going, coming = (
        int((~holds(counted, cells.centres)).sum()) for cells in (review.columns(), edit.removed, edit.added)
    )
    return now - going + coming


def _fitted(picture: Picture, slide: Box, path: Path) -> Iterable[Shape]:
    """A mask of the whole slide at a lower resolution is enlarged. Coordinates are never scaled on a guess."""
    if picture.size in (None, (slide.width, slide.height)):
        return picture.shapes
    width, height = picture.size or (0, 0)
    mismatch = f"is for a picture of {width} × {height} px, but the slide is {slide.width} × {slide.height}"
    if not picture.is_raster:
        picture.notes.append(f"The file {mismatch}. Its coordinates were used as they are.")
        return picture.shapes
    factor = round(slide.width / max(1, width))
    if factor < 2 or max(abs(slide.width / factor - width), abs(slide.height / factor - height)) >= 1:
        raise FileError(path, mismatch)
    picture.notes.append(f"The mask is the slide reduced {factor} times, so its shapes were enlarged to fit.")
    return _enlarged(picture.shapes, factor)


def _enlarged(shapes: Iterable[Shape], factor: int) -> Iterator[Shape]:
    for shape in shapes:
        shape.geometry = shapely.transform(shape.geometry, lambda points: points * factor)
        yield shape
