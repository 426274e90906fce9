"""Comparing a model with another, or with a person, on a part of a slide. The review is only read."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from cellseg_desktop.errors import CellsegError
from cellseg_desktop.geometry import Outlines
from cellseg_desktop.geometry.shapes import holds
from cellseg_desktop.jobs.count_job import CountJob
from cellseg_desktop.review import Review
from cellseg_desktop.review.classes import class_named
from cellseg_desktop.review.edits import set_pixel_size
from cellseg_desktop.review.file import SUFFIX
from cellseg_desktop.slides import Slide
from cellseg_desktop.training.agreement import Agreement, agreement_of

LARGEST_AREA = 8192 * 8192
_MARGIN = 32  # so that a cell at the area's edge finds its match just outside


def compare_on_slide(
    review: Review,
    slide: Slide,
    area: BaseGeometry,
    model: Path,
    reference: Path | None,
    by_class: bool = False,
    device: str = "auto",
    is_cancelled: Callable[[], bool] = lambda: False,
) -> Agreement:
    """The cells that `model` finds, against those of the `reference` model, or else of the review.

    With `by_class`, cells match only if their classes do.
    """
    if area.is_empty:
        raise CellsegError("There is no slide in view to compare on.")
    if area.area > LARGEST_AREA:
        raise CellsegError("That is too large a part to compare on. Zoom in to 8192 x 8192 pixels or less.")
    around = area.buffer(_MARGIN, join_style="mitre")
    count = partial(_counted, review, slide, around, device, is_cancelled)
    known, known_names = count(reference) if reference else _named(review, around, review)
    found, names = count(model)
    return agreement_of(known, found, partial(holds, area), (known_names, names) if by_class else None)


def _named(source: Review, area: BaseGeometry, review: Review) -> tuple[Outlines, NDArray]:
    """The outlines in the area, and the name that each one's class has in `review`, where it may have been renamed."""
    cells = source.cells_with(source.columns_in(area).ids)
    cells = cells.take(cells.outlines.has_rings())
    names = {each.id: (class_named(review.classes, each.name) or each).name for each in source.classes}
    return cells.outlines, np.array([names[class_id] for class_id in cells.class_ids.tolist()], str)


def _counted(
    review: Review, slide: Slide, area: BaseGeometry, device: str, is_cancelled: Callable[[], bool], model: Path
) -> tuple[Outlines, NDArray]:
    with TemporaryDirectory() as folder, Review.open_or_create(Path(folder, f"trial{SUFFIX}"), slide) as trial:
        trial.apply(set_pixel_size(review.pixel_size))
        job: CountJob = CountJob(
            trial, slide, model, area, device=device, on_progress=lambda _: job.cancel() if is_cancelled() else None
        )
        job.start()
        if (outcome := job.wait()) and outcome.error:
            raise outcome.error
        return _named(trial, area, review)
