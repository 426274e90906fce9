"""Panning and zooming the giant slide: bare, on a slow share, with cells, and while it is counted."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
from PySide6.QtWidgets import QApplication

from benchmarks.speed.driving import (
    frame_times,
    gigabytes_in_all,
    longest_stall_ms,
    on_screen_ms,
    open_afresh,
    open_copy,
    shown_window,
)
from benchmarks.speed.figures import GB, MS, PERCENT, Figure, Figures, S, across
from benchmarks.speed.timing import gigabytes, sampled, seconds
from benchmarks.speed.work import GIANT, Work
from cellseg_desktop.gui.main_window import MainWindow
from cellseg_desktop.jobs.progress import Progress
from cellseg_desktop.review import edits
from cellseg_desktop.slides.files import SharedFile
from tests.support.window import settle, wait_until

ZOOMS = (64, 24, 8, 4, 2, 1, 0.5, 0.3, 0.2, 0.05)  # slide pixels to a screen pixel
_SHARE_SECONDS, _REST_SECONDS = 0.03, 0.1
_PAN_FRAMES, _ZOOM_FRAMES = 40, 20
_PACE_FRAMES = 180


def bare_slide(work: Work) -> Figures:
    read = SharedFile.read

    def read_slowly(file: SharedFile, offset: int, length: int) -> bytes:
        time.sleep(_SHARE_SECONDS)
        return read(file, offset, length)

    with shown_window() as window:
        with patch.object(SharedFile, "read", read_slowly):
            open_afresh(window, work, work.giant())
            yield from _frame_figures("On a share that takes 30 ms a read", _tour(window, (8, 1)))
            jump = partial(window.view.centre_on, 10_000, 10_000)
            yield Figure(
                "There, a new view is sharp after", on_screen_ms(window, jump, lambda: window.layers.settled), MS
            )
        yield from _frame_figures("On a local disk", _tour(window, ZOOMS[:6]))
        yield Figure("Memory after that", gigabytes(), GB, at_most=1)


def with_cells(work: Work) -> Figures:
    def measure(review: Path) -> Figures:
        yield Figure("Open the review, to its overlay", open_copy(window, work, review), S, at_most=2)
        worst, changes = 0.0, []
        for pixel in ZOOMS:
            frames = _tour(window, (pixel,))
            yield Figure(f"95% of frames at 1:{pixel:g}", np.percentile(frames, 95), MS, at_most=16)
            worst = max(worst, *frames)
            changes.append(_class_changes_ms(window))
        yield Figure("The worst frame", worst, MS, at_most=100)
        for what, times in zip(("Recolour", "Hide"), np.transpose(changes), strict=True):
            yield Figure(f"{what} a class, at the worst zoom", times.max(), MS, at_most=100)
        yield Figure("Memory after all zooms", gigabytes(), GB, at_most=1.5)

    with shown_window() as window:
        yield from across(work.reviews(), measure)


def while_counting(work: Work) -> Figures:
    *_, review = work.reviews().values()
    with shown_window() as window, sampled(gigabytes_in_all, interval=0.5) as memory:
        open_copy(window, work, review)
        progress = []
        window.counter.progressed.connect(progress.append)
        window.view.centre_on(*GIANT.centre, pixel=4)
        settle(window)
        stall = longest_stall_ms(lambda: (window.counter.start("section"), wait_until(lambda: progress[-1].done > 8)))
        yield Figure("The longest stall as a count starts", stall, MS, at_most=50)
        at_rest = _tiles_a_second(progress, partial(frame_times, _PACE_FRAMES * [lambda: None]))
        frames: list[float] = []
        moving = _tiles_a_second(progress, lambda: frames.extend(_tour(window, ZOOMS)))
        yield from _frame_figures("While counting, over all zooms", frames)
        yield Figure("The count's pace while the view moves, against at rest", 100 * moving / at_rest, PERCENT)
        if not window.counter.running:
            raise RuntimeError("the count ended too soon")
        cancel = seconds(lambda: (window.counter.cancel(), wait_until(lambda: not window.counter.running)))
        yield Figure("Cancel the count", cancel, S, at_most=2)
        yield Figure("Peak memory of the window and its worker", max(memory), GB, at_most=2)


def _tour(window: MainWindow, zooms: tuple[float, ...]) -> list[float]:
    """At each zoom, the frames of a brisk drag, of a pinch in and out, and of its rest, with tiles arriving."""
    view, frames = window.view, []
    drag = [partial(view.pan, 14, 6)] * _PAN_FRAMES
    pinch = [partial(view.zoom, 1.1**direction) for direction in (1, -1) for _ in range(_ZOOM_FRAMES // 2)]
    for pixel in zooms:
        view.centre_on(*GIANT.centre, pixel=pixel)
        if not window.counter.running:
            settle(window)
        frames += frame_times([*drag, *pinch])
        time.sleep(_REST_SECONDS)
        frames += frame_times([QApplication.processEvents])
    return frames


def _tiles_a_second(progress: list[Progress], meanwhile: Callable[[], object]) -> float:
    done, taken = progress[-1].done, seconds(meanwhile)
    return (progress[-1].done - done) / taken


def _frame_figures(where: str, frames: list[float]) -> Figures:
    yield Figure(f"{where}: 95% of frames", np.percentile(frames, 95), MS, at_most=16)
    yield Figure(f"{where}: the worst frame", max(frames), MS, at_most=100)


def _class_changes_ms(window: MainWindow) -> tuple[float, float]:
    """A recolouring and a hiding, each taken back afterwards."""
    document, review = window.document, window.document.review
    first = review.classes[0]
    window.view.centre_on(*GIANT.centre)
    recolour = on_screen_ms(window, partial(document.apply, edits.recolour_class(first, "#00ff00")))
    hide = on_screen_ms(window, partial(review.set_visible, first.id, False))
    review.set_visible(first.id, True)
    document.undo()
    return recolour, hide
