"""Counting from Python."""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from os import PathLike
from pathlib import Path

from cellseg_desktop.geometry import Box
from cellseg_desktop.jobs.count import Area, Count, Settings
from cellseg_desktop.jobs.progress import Progress
from cellseg_desktop.jobs.scales import state_pixel_size, stored_estimate
from cellseg_desktop.jobs.threads import usual_threads
from cellseg_desktop.review import Review
from cellseg_desktop.review.sharing import SharedReviews
from cellseg_desktop.segmentation.model_folder import Model, find_model
from cellseg_desktop.segmentation.tiling import USUAL_TILE_SIZE
from cellseg_desktop.slides import Slide, open_slide

_REVIEWS = SharedReviews()  # so that a slide can be counted again while the first result is still open


def count_cells(
    slide: Slide | str | PathLike[str],
    model: Model | str | Path,
    *,
    review: Review | str | PathLike[str] | None = None,
    um_per_px: float | None = None,
    region: Area | tuple[int, int, int, int] | None = None,
    device: str = "auto",
    tile_size: int = USUAL_TILE_SIZE,
    workers: int | None = None,
    on_progress: Callable[[Progress], object] = lambda progress: None,
) -> Review:
    """Find the cells of a slide, or of a region of it, and return the open review that holds them.

    Without `review`, it is the one that the window would use. A region is (x, y, width, height) or a shapely shape,
    in full-resolution pixels. Only untouched predictions are replaced. What is done before a failure stays saved.
    """
    found = model if isinstance(model, Model) else find_model(model)
    area = Box(*region) if isinstance(region, tuple) else region
    settings = Settings(found, device, tile_size, workers or usual_threads(), area)
    with ExitStack() as always, ExitStack() as on_failure:
        opened = slide if isinstance(slide, Slide) else always.enter_context(open_slide(slide))
        if not isinstance(review, Review):
            review = _REVIEWS.at_or_new(Path(review), opened) if review else _REVIEWS.of(opened, None)
            on_failure.enter_context(review)
        review.relink(opened)
        state_pixel_size(review, um_per_px)
        known = stored_estimate(review, found)
        pool = always.enter_context(ThreadPoolExecutor(settings.threads))
        outcome = Count(
            review,
            opened,
            settings,
            pool.submit,
            estimate=lambda estimator: known or estimator([]),
            on_progress=on_progress,
        ).run()
        if outcome.error:
            raise outcome.error
        for note in outcome.notes:
            logging.getLogger("cellseg_desktop").warning("%s: %s", opened.name, note)
        on_failure.pop_all()
    return review
