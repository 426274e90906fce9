"""A real window, and the ways in which it is timed."""

import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication

from benchmarks.speed.timing import gigabytes, milliseconds, seconds
from benchmarks.speed.work import Work
from cellseg_desktop.gui.app import Application, share_the_interpreter
from cellseg_desktop.gui.main_window import MainWindow
from cellseg_desktop.gui.parts import build_window
from cellseg_desktop.jobs.worker import shared_worker
from cellseg_desktop.review import Review
from cellseg_desktop.slides import open_slide
from tests.support.window import messages, open_path, settle, wait_until

PATIENCE = 3600  # seconds
_FRAME_SECONDS = 1 / 60


@contextmanager
def shown_window() -> Iterator[MainWindow]:
    """Its view of the slide is 1920 x 1080. A message fails the part, whose times would mean nothing."""
    application, window = Application(), build_window()
    share_the_interpreter()
    window.show()
    window.show_page(window.slide_page)
    application.processEvents()
    window.resize(window.width() + 1920 - window.view.width(), window.height() + 1080 - window.view.height())
    try:
        yield window
        if complaints := messages(window):
            raise RuntimeError(f"the window said: {complaints}")
    finally:
        window.close()


def open_afresh(window: MainWindow, work: Work, slide_path: Path) -> None:
    """Open a slide with a new, empty review."""
    with open_slide(slide_path) as slide:
        Review.open_or_create(path := work.fresh("new.cellseg"), slide).close()
    window.document.close()
    open_path(window, path)


def open_copy(window: MainWindow, work: Work, review: Path) -> float:
    """Open a copy of a review. Returns the seconds until its cells are on screen."""
    path, cells = Path(shutil.copy(review, work.fresh())), window.layers.cells.tiles
    with path.open("rb+") as copy:
        os.fsync(copy.fileno())  # or the first edit would wait for the whole copy to reach the disk
    window.document.close()
    taken = seconds(lambda: (window.opener.open(path), wait_until(lambda: len(cells) and cells.settled)))
    settle(window)
    return taken


def count_seconds(window: MainWindow, start: Callable[[], object]) -> float:
    """From starting a count to the frame that shows all its cells."""

    def count() -> None:
        start()
        while window.counter.running:
            time.sleep(_FRAME_SECONDS)
            QApplication.processEvents()
        wait_until(lambda: window.layers.settled)

    outcomes = []
    window.counter.finished.connect(outcomes.append, Qt.ConnectionType.SingleShotConnection)
    taken = seconds(count)
    if outcomes[0].error:
        raise outcomes[0].error
    return taken


def on_screen_ms(window: MainWindow, change: Callable[[], object], done: Callable[[], bool] = lambda: True) -> float:
    """From a change to the first frame after it is `done`."""
    settle(window)
    return milliseconds(lambda: (change(), wait_until(done), QApplication.processEvents()))


def frame_times(steps: Iterable[Callable[[], object]]) -> list[float]:
    """The milliseconds of each step with its frame and all else that the event loop does, at 60 steps a second."""
    times = []
    for step in steps:
        times.append(milliseconds(lambda step=step: (step(), QApplication.processEvents())))
        time.sleep(max(0, _FRAME_SECONDS - times[-1] / 1000))
    return times


def longest_stall_ms(action: Callable[[], object]) -> float:
    """The longest that the event loop is kept waiting during an action."""
    ticks, timer = [time.perf_counter()], QTimer(interval=1, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(lambda: ticks.append(time.perf_counter()))
    timer.start()
    action()
    timer.stop()
    return 1000 * float(np.diff([*ticks, time.perf_counter()]).max())


def gigabytes_in_all() -> float:
    """Of the window and its worker."""
    worker = shared_worker().pid
    return gigabytes() + (gigabytes(worker) if worker else 0)
