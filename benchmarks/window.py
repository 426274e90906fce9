"""Time the window on a 100,000 x 100,000 slide with a million cells, in a view of 1920 x 1080.

Run as `python -m benchmarks.window FOLDER`. The inputs are made in FOLDER, and used again if they are there.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import psutil
import typer
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication
from rich.console import Console
from rich.table import Table

from benchmarks.inputs import write_giant_slide
from benchmarks.review_store import write_large_review
from cellseg_desktop.geometry import Box
from cellseg_desktop.gui.app import share_the_interpreter
from cellseg_desktop.gui.main_window import MainWindow
from cellseg_desktop.gui.parts import build_window
from cellseg_desktop.paths import HOME_VARIABLE
from cellseg_desktop.review import edits
from cellseg_desktop.slides import open_slide
from tests.support.window import settle, wait_until

CELLS_AREA = Box(30_000, 30_000, 40_000, 40_000)
ZOOMS = (64, 24, 8, 4, 2, 1, 0.5, 0.3, 0.2, 0.05)  # slide pixels to a screen pixel
# The product's own start, cut short at the first frame that has something to show.
LAUNCH = """
import os, sys
from cellseg_desktop.gui import app, main_window

def show_until_drawn(window):
    window.setVisible(True)
    def leave_if_drawn(*_):
        if len(window.layers.image.tiles):
            os._exit(0)
    window.view.add_painter(leave_if_drawn, height=1000)
    if not sys.argv[1:]:
        app.Application.processEvents()
        os._exit(0)

main_window.MainWindow.show = show_until_drawn
app.run(*sys.argv[1:])
"""


def launch_ms(*arguments: Path) -> float:
    command = [sys.executable, "-c", LAUNCH, *arguments]
    return float(np.median([elapsed_ms(lambda: subprocess.run(command, check=True)) for _ in range(3)]))


def memory_text() -> str:
    return f"{psutil.Process().memory_info().rss / 1e6:,.0f} MB"


def elapsed_ms(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return 1000 * (time.perf_counter() - start)


def on_screen_ms(window: MainWindow, change: Callable[[], object], *, sharp: bool = True) -> float:
    """From a change to the frame that shows it; with `sharp`, to the one that has all its tiles."""

    def change_and_draw() -> None:
        change()
        wait_until(lambda: not sharp or window.layers.settled)

    settle(window)
    return elapsed_ms(change_and_draw)


def pan_frames(window: MainWindow, frames: int = 90) -> np.ndarray:
    """Wall and CPU milliseconds of each frame of a brisk drag at 60 frames a second, with tiles arriving."""
    times = []
    for frame in range(frames):
        wall, cpu = time.perf_counter(), time.thread_time()
        window.view.pan(*((14, 6) if frame < frames * 2 / 3 else (-14, 6)))
        QApplication.processEvents()
        times.append((time.perf_counter() - wall, time.thread_time() - cpu))
        time.sleep(max(0, 1 / 60 - times[-1][0]))
    return 1000 * np.array(times)


def time_changes(window: MainWindow) -> list[float]:
    """An edit, a recolouring and a hiding, each taken back afterwards."""
    document, review = window.document, window.document.review
    cell = review.columns_in(Box.around(*window.view.centre, *window.view.centre).padded(60)).take([0])
    first = review.classes[0]
    times = [
        on_screen_ms(window, lambda: document.apply(edits.delete_cells(cell))),
        on_screen_ms(window, lambda: document.apply(edits.recolour_class(first, "#00ff00")), sharp=False),
        on_screen_ms(window, lambda: review.set_visible(first.id, False), sharp=False),
    ]
    review.set_visible(first.id, True)
    document.undo()
    document.undo()
    settle(window)
    return times


def time_zooms(window: MainWindow) -> Table:
    columns = "Zoom", "Frame, 95%", "Worst frame", "Frame CPU, 95%", "Edit", "Recolour", "Hide class"
    table = Table(*columns, title="Milliseconds")
    for pixel in ZOOMS:
        window.view.centre_on(*CELLS_AREA.centre, pixel=pixel)
        changes = time_changes(window)
        wall, cpu = pan_frames(window).T
        figures = np.percentile(wall, 95), wall.max(), np.percentile(cpu, 95), *changes
        table.add_row(f"1:{pixel:g}", *(f"{each:.1f}" for each in figures))
    return table


def time_counting(window: MainWindow, model: str, table: Table) -> None:
    ticks, timer = [time.perf_counter()], QTimer(interval=1, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(lambda: ticks.append(time.perf_counter()))
    window.view.centre_on(*CELLS_AREA.centre, pixel=4)
    settle(window)
    ticks[:] = [time.perf_counter()]
    timer.start()
    window.counter.start(model)
    wait_until(lambda: ticks[-1] - ticks[0] > 6)
    timer.stop()
    assert window.counter.running, "the count failed"
    table.add_row("Longest stall while counting", f"{1000 * np.diff(ticks).max():.0f} ms")
    table.add_row("95% of frames while counting", f"{np.percentile(pan_frames(window)[:, 0], 95):.1f} ms")
    window.counter.cancel()
    table.add_row("Cancel", f"{elapsed_ms(lambda: wait_until(lambda: not window.counter.running)):.0f} ms")
    window.document.undo()
    settle(window)


def large_review_in(folder: Path, cells: int) -> Path:
    slide_path, review_path = folder / "giant.tif", folder / "large" / "giant.cellseg"
    if not review_path.exists():
        review_path.parent.mkdir(parents=True)
        with open_slide(write_giant_slide(slide_path)) as slide:
            write_large_review(review_path, slide, cells, CELLS_AREA)
    return review_path


def main(folder: Path, cells: int = 1_000_000, model: str = "section") -> None:
    os.environ[HOME_VARIABLE] = str(folder / "home")
    review_path = large_review_in(folder, cells)
    table = Table("What", "Measured")
    table.add_row("Launch to the welcome page", f"{launch_ms():.0f} ms")
    bare_path = folder / "bare.tif"
    if not bare_path.exists():
        write_giant_slide(bare_path, tissue_share=0.5)
    table.add_row("Launch to the slide's first picture", f"{launch_ms(bare_path):.0f} ms")

    application = QApplication([])
    window = build_window()
    share_the_interpreter()
    window.show()
    window.show_page(window.slide_page)
    application.processEvents()
    window.resize(window.width() + 1920 - window.view.width(), window.height() + 1080 - window.view.height())
    window.opener.open(bare_path)
    for pixel in ZOOMS:
        settle(window)
        window.view.centre_on(*CELLS_AREA.centre, pixel=pixel)
        pan_frames(window, frames=30)
    table.add_row("Memory after all zooms, no cells", memory_text())
    window.document.close()
    window.opener.open(review_path)
    opening = elapsed_ms(
        lambda: wait_until(lambda: len(window.layers.cells.tiles) and window.layers.cells.tiles.settled)
    )
    table.add_row("Open the review, to its overlay", f"{opening:.0f} ms")
    zooms = time_zooms(window)
    table.add_row("Memory after all zooms, with cells", memory_text())
    if model:
        time_counting(window, model, table)
    window.close()
    Console(width=110).print(table, zooms)


if __name__ == "__main__":
    typer.run(main)
