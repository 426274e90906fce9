"""A count that runs behind the window."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, InvalidStateError, wait
from contextlib import suppress
from math import inf
from pathlib import Path
from typing import Any

from cellseg_desktop.jobs.count import Area, Count, Settings, never
from cellseg_desktop.jobs.progress import Outcome, Progress
from cellseg_desktop.jobs.scales import Estimator, window_estimate
from cellseg_desktop.jobs.threads import stand_back, usual_threads
from cellseg_desktop.jobs.worker import shared_worker
from cellseg_desktop.review import Review
from cellseg_desktop.segmentation.model_folder import Model, find_model
from cellseg_desktop.slides import Slide

MOVING_SECONDS = 0.3  # after its last move, a view is likely to move again
LONGEST_PAUSE_SECONDS = 0.5
_VIEW_CORES = 2  # one for the frames, and one for their tiles


class CountJob:
    """The model runs in the shared worker. A thread of this job writes the review and makes both callbacks.

    `fields` takes the place of `area`: they are counted whole, in order, until `enough()` is true after one.
    With `share_scale`, a picture with no pixel size is measured like the others of its size in its folder.
    Starting the same count after a cancel or a failure goes on where it stopped.
    """

    def __init__(
        self,
        review: Review,
        slide: Slide,
        model_name: str | Path,
        area: Area | None = None,
        focus: tuple[float, float] | None = None,
        *,
        fields: Sequence[Area] | None = None,
        enough: Callable[[], bool] = never,
        device: str = "auto",
        share_scale: bool = True,
        on_progress: Callable[[Progress], object] = lambda progress: None,
        on_finished: Callable[[Outcome], object] = lambda outcome: None,
    ) -> None:
        self._review, self._slide, self._model_name = review, slide, model_name
        self._area, self._fields, self._enough = area, fields, enough
        self._focus, self._device, self._share_scale = focus, device, share_scale
        self._on_progress, self._on_finished = on_progress, on_finished
        self._cancelled: Future[None] = Future()
        self._sent: list[Future] = []
        self._moving_until = self._last_sent_at = 0.0
        self._thread = threading.Thread(target=self._run, name="count", daemon=True)
        self.outcome: Outcome | None = None

    @property
    def running(self) -> bool:
        return self._thread.is_alive() and self.outcome is None

    def start(self) -> None:
        self._thread.start()

    def cancel(self) -> None:
        """Returns at once. `on_finished` follows as soon as the tile that is being saved is in the review."""
        with suppress(InvalidStateError):
            self._cancelled.set_result(None)

    def set_focus(self, x: float, y: float) -> None:
        """Count around here next. While the focus keeps moving, cores are left free to draw the view."""
        self._focus, self._moving_until = (x, y), time.monotonic() + MOVING_SECONDS

    def wait(self, timeout: float | None = None) -> Outcome | None:
        self._thread.join(timeout)
        return self.outcome

    def _run(self) -> None:
        stand_back()
        try:
            self.outcome = self._count_with(find_model(self._model_name))
        except Exception as error:  # whatever it is, the window must hear that the count has ended
            self.outcome = Outcome(error=error)
        self._on_finished(self.outcome)

    def _submit(self, task: Callable[..., Any], slide: Slide, /, *arguments: Any) -> Future:
        while not self._cancelled.done() and (pause := self._pause()) > 0:
            wait([*self._sent, self._cancelled], pause, FIRST_COMPLETED)
        self._last_sent_at = time.monotonic()
        self._sent.append(shared_worker().submit(task, slide, *arguments))
        return self._sent[-1]

    def _pause(self) -> float:
        """How long the next task should wait for the view. Where that needs every core, the count only creeps on."""
        self._sent = [each for each in self._sent if not each.done()]
        if len(self._sent) < usual_threads() - _VIEW_CORES:
            return 0
        overdue = inf if self._sent else self._last_sent_at + LONGEST_PAUSE_SECONDS
        return min(self._moving_until, overdue) - time.monotonic()

    def _count_with(self, model: Model) -> Outcome:
        def estimate(estimator: Estimator) -> float | None:
            return window_estimate(self._review, self._slide, model, estimator) if self._share_scale else estimator([])

        return Count(
            self._review,
            self._slide,
            Settings(model, self._device, area=self._area, fields=self._fields, enough=self._enough),
            self._submit,
            estimate=estimate,
            on_progress=self._on_progress,
            cancelled=self._cancelled,
            focus=lambda: self._focus,
        ).run()
