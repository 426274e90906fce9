"""What a model makes of a review's cells, worked out by the worker."""

from collections.abc import Callable
from concurrent.futures import Future

import numpy as np

from cellseg_desktop.jobs import tasks
from cellseg_desktop.jobs.scales import stored_estimate, working_scale
from cellseg_desktop.review import Cells, Review
from cellseg_desktop.segmentation.model_folder import Model
from cellseg_desktop.training.refitting import Seen

_NEIGHBOURHOOD = 512  # working pixels: each task takes the cells of one such square, which it reads once


class Embedder:
    """`submit` is a worker's. `on_progress` is told how many cells are done, and may raise to stop the work."""

    def __init__(
        self, model: Model, device: str, submit: Callable[..., Future], on_progress: Callable[[int], object]
    ) -> None:
        self._model, self._device, self._submit, self._on_progress = model, device, submit, on_progress
        self._done = 0

    def seen(self, review: Review, cells: Cells) -> Seen:
        """For one or more cells with outlines."""
        model, answers = self._model, []
        downsample = working_scale(review.pixel_size, model, lambda: stored_estimate(review, model)).downsample
        squares = cells.centres // (_NEIGHBOURHOOD * downsample)
        order = np.lexsort(squares.T)
        starts = np.flatnonzero(np.diff(squares[order], axis=0).any(1)) + 1
        with review.open_slide() as slide:
            futures = [
                self._submit(tasks.classify, slide, model, self._device, downsample, cells.outlines.take(part))
                for part in np.split(order, starts)
            ]
            try:
                for future in futures:
                    answers.append(Seen(*future.result()))
                    self._done += len(answers[-1].logits)
                    self._on_progress(self._done)
            finally:
                for future in futures:
                    future.cancel()
        return Seen(*(column[order.argsort()] for column in Seen.concatenate(answers)))
