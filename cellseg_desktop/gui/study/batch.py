"""The queue of images that are being counted, and the bar that follows it."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFrame, QProgressBar

from cellseg_desktop.analysis.wording import number_of
from cellseg_desktop.errors import CellsegError
from cellseg_desktop.gui.background import Background
from cellseg_desktop.gui.counting.progress import pace_text
from cellseg_desktop.gui.main_window import MainWindow
from cellseg_desktop.gui.messages import brief_text
from cellseg_desktop.gui.opening import lab_review_folder
from cellseg_desktop.gui.settings import recall
from cellseg_desktop.gui.widgets import action_button, label, row
from cellseg_desktop.jobs.progress import Clock, Outcome, Progress
from cellseg_desktop.segmentation.model_folder import Model

if TYPE_CHECKING:
    from cellseg_desktop.jobs.batch import Batch, Result

_BAR_STEPS = 1000
_NEWS_MS = 300  # Small images end many times a second, and each piece of news draws the whole page.


class Queue(QObject):
    """A pause stops the batch, which frees the processor and the files. Going on starts one for what is left."""

    changed = Signal()
    active_changed = Signal()
    counted = Signal(object)  # the paths of images whose reviews may have changed
    ended = Signal(bool)  # whether it was cancelled

    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window, self._background = window, Background(self, 1)
        self._background.failed.connect(window.show_error)
        self._batch: Batch | None = None
        self._model: Model | None = None
        self._study: Sequence[Path] = ()
        self._clock = Clock()
        self.waiting: dict[Path, None] = {}  # those in progress too
        self.progress: dict[Path, Progress] = {}
        self.outcomes: dict[Path, Outcome] = {}
        self.paused = self._cancelled = False
        self.device = ""
        self._unannounced: list[Path] = []
        self._announce_soon = QTimer(self, singleShot=True, interval=_NEWS_MS)
        self._announce_soon.timeout.connect(self._announce)

    @property
    def active(self) -> bool:
        return self._model is not None

    @property
    def work_left(self) -> float:
        """In images."""
        return len(self.waiting) - sum(each.done / each.total for each in self.progress.values() if each.total)

    @property
    def seconds_left(self) -> float | None:
        return self._clock.seconds_left(self.work_left) if self.device and not self.paused else None

    def has_counted(self, path: Path) -> bool:
        """In the batch that is running."""
        return self.active and path in self.outcomes and not self.outcomes[path].error

    def failure_of(self, path: Path) -> str:
        error = self.outcomes.get(path, Outcome()).error
        return brief_text(error) if error else ""

    def start(self, paths: Sequence[Path], model: Model, study: Sequence[Path]) -> None:
        """`study` are all the images that these are to be measured like."""
        if not self.active:
            self._study = study
            self._model, self.waiting, self.outcomes = model, dict.fromkeys(paths), {}
            self.paused = self._cancelled = False
            self._go_on(model)
            self.active_changed.emit()

    def toggle_pause(self) -> None:
        self.paused = not self.paused
        if self._batch:
            self._batch.cancel()
        else:
            self._follow_stop()
        self.changed.emit()

    def cancel(self) -> None:
        """What is done stays saved."""
        self._cancelled = True
        if self._batch:
            self._batch.cancel()
        else:
            self._follow_stop()

    def close(self) -> None:
        if self._batch:
            self._batch.cancel()
        self._background.close()

    def _go_on(self, model: Model) -> None:
        from cellseg_desktop.jobs.batch import Batch
        from cellseg_desktop.jobs.count import Settings
        from cellseg_desktop.jobs.study_home import StudyHome
        from cellseg_desktop.jobs.worker import shared_worker

        self._batch = Batch(
            list(self.waiting),
            StudyHome(self._window.opener.reviews, lab_review_folder(), self._study),
            Settings(model, recall("device", "auto"), skip_if_done=True),
            on_progress=partial(self._background.post, self._note_progress),
            on_result=partial(self._background.post, self._note_result),
        )
        self._clock, self.device = Clock(), ""
        self._background.run(partial(list, self._batch.run(shared_worker().submit)), lambda _: self._follow_stop())
        self.changed.emit()

    def _note_progress(self, path: Path, progress: Progress) -> None:
        self.progress[path], self.device = progress, progress.device or self.device
        self._note_news()

    def _note_result(self, result: "Result") -> None:
        path, outcome = result
        del self.waiting[path]
        self.progress.pop(path, None)
        self.outcomes[path] = outcome
        if outcome.error and not isinstance(outcome.error, CellsegError):
            self._window.show_error(outcome.error)
        self._note_news(path)

    def _note_news(self, *counted: Path) -> None:
        self._unannounced += counted
        if not self._announce_soon.isActive():
            self._announce_soon.start()

    def _announce(self) -> None:
        self._announce_soon.stop()
        counted, self._unannounced = self._unannounced, []
        self.counted.emit(counted)
        self.changed.emit()

    def _follow_stop(self) -> None:
        self._unannounced += self.progress
        self.progress, self._batch = {}, None
        self._announce()
        if self._model and (self._cancelled or not self.waiting):
            self.ended.emit(bool(self.waiting))
            self._model, self.waiting = None, {}
            self.active_changed.emit()
        elif self._model and not self.paused:
            self._go_on(self._model)
        self.changed.emit()


class QueueBar(QFrame):
    def __init__(self, queue: Queue, pause: QAction, cancel: QAction) -> None:
        super().__init__()
        self.setProperty("role", "bar")
        self._queue = queue
        self.title, self.details = label(role="heading"), label(role="muted")
        self.details.setMinimumWidth(self.fontMetrics().horizontalAdvance("88%  ·  8 h 88 min left  ·  on NVIDIA GPU"))
        self._bar = QProgressBar(maximum=_BAR_STEPS)
        self._bar.setAccessibleName("Progress of the batch")
        self.pause, self.cancel = action_button(pause, "Pause"), action_button(cancel, "Cancel")
        layout = row(self.title, self._bar, self.details, self.pause, self.cancel, spacing=12)
        layout.setContentsMargins(14, 6, 8, 6)
        self.setLayout(layout)
        queue.changed.connect(self._refresh)
        self.hide()

    def _refresh(self) -> None:
        queue = self._queue
        self.setVisible(queue.active)
        if queue.active and (total := len(queue.outcomes) + len(queue.waiting)):
            state = "Paused" if queue.paused else "Counting"
            self.title.setText(f"{state}: {len(queue.outcomes):,} of {number_of(total, 'image')} done")
            self.pause.setText("Go on" if queue.paused else "Pause")
            self._bar.setValue(int(_BAR_STEPS * (1 - queue.work_left / total)))
            self.details.setText(pace_text(Progress(self._bar.value(), _BAR_STEPS, queue.seconds_left, queue.device)))
