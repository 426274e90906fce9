"""What a model makes of a review's cells: from the cache, or else worked out by the worker."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from cellseg_desktop.geometry import Outlines
from cellseg_desktop.jobs import tasks
from cellseg_desktop.jobs.scales import stored_estimate, working_scale
from cellseg_desktop.review import Cells, Review
from cellseg_desktop.segmentation.class_layers import Seen, read_layers, through_layers, without_layers
from cellseg_desktop.segmentation.embedding_cache import recalled
from cellseg_desktop.segmentation.model_folder import Model

_NEIGHBOURHOOD = 512  # working pixels: each task takes the cells of one such square, which it reads once


class Embedder:
    """`submit` is a worker's. `on_progress` is told how many cells it has done, and may raise to stop it."""

    def __init__(
        self,
        model: Model,
        device: str,
        submit: Callable[..., Future],
        on_progress: Callable[[int], object],
        tasks_at_once: int = 64,
    ) -> None:
        self._model, self._device, self._submit, self._on_progress = model, device, submit, on_progress
        self._networks, self._layers = Model(model.folder, without_layers(model.card)), read_layers(model)
        self._tasks_at_once, self._done = tasks_at_once, 0

    def seen(self, review: Review, cells: Cells) -> Seen:
        """For one or more cells with outlines."""
        model = self._model
        downsample = working_scale(review.pixel_size, model, lambda: stored_estimate(review, model)).downsample
        answers = recalled(self._networks, cells.outlines, review.slide.fingerprint, downsample)
        self._advance(0)
        if missing := [index for index in range(len(cells)) if index not in answers]:
            for part, answer in self._classified(review, cells.outlines.take(np.array(missing)), downsample):
                answers.update(zip(np.take(missing, part), zip(*answer, strict=True), strict=True))
        logits, embeddings = map(np.stack, zip(*(answers[index] for index in range(len(cells))), strict=True))
        return Seen(through_layers(self._layers, logits, embeddings), embeddings)

    def _classified(self, review: Review, outlines: Outlines, downsample: float) -> Iterator[tuple[NDArray, Seen]]:
        """The indices of some outlines, and the networks' answers for them."""
        squares = outlines.centres() // (_NEIGHBOURHOOD * downsample)
        order = np.lexsort(squares.T)
        parts = np.split(order, np.flatnonzero(np.diff(squares[order], axis=0).any(1)) + 1)
        with review.open_slide() as slide:
            arguments = tasks.classify, slide, self._networks, self._device, downsample
            submitted = (self._submit(*arguments, outlines.take(part)) for part in parts)
            waiting = deque(islice(submitted, self._tasks_at_once))
            try:
                for part in parts:
                    yield part, Seen(*waiting.popleft().result())
                    self._advance(len(part))
                    waiting.extend(islice(submitted, 1))
            finally:
                for future in waiting:
                    future.cancel()

    def _advance(self, cells: int) -> None:
        self._done += cells
        self._on_progress(self._done)
