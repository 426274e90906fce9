"""Time edits in the real window, from the mouse's release to the frame that shows them, among a million cells.

Run as `python -m benchmarks.editing FOLDER`. The inputs are those of benchmarks.window, made if they are not there.
"""

import os
import shutil
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import typer
from PySide6.QtCore import Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication
from rich.console import Console
from rich.table import Table

from benchmarks.window import CELLS_AREA, elapsed_ms, large_review_in
from cellseg_desktop.geometry import Box
from cellseg_desktop.gui.app import share_the_interpreter
from cellseg_desktop.gui.editing.select_dialog import SelectDialog
from cellseg_desktop.gui.main_window import MainWindow
from cellseg_desktop.gui.parts import build_window
from cellseg_desktop.jobs.probe import warm_up
from cellseg_desktop.paths import HOME_VARIABLE
from cellseg_desktop.review import Cells
from tests.support.window import LEFT, PLAIN, click, dialog, hover, open_path, press_keys, settle, wait_until

Point = tuple[float, float]


def wall_and_cpu_ms(action: Callable[[], object]) -> tuple[float, float]:
    start = time.process_time()
    return elapsed_ms(action), 1000 * (time.process_time() - start)


class Bench:
    def __init__(self, window: MainWindow) -> None:
        self.window, self.review = window, window.document.review
        self.times: dict[str, list[tuple[float, float]]] = defaultdict(list)  # wall and CPU

    def time(self, what: str, action: Callable[[], object]) -> None:
        """Until the review has changed, and every tile that shows the change is drawn."""
        settle(self.window)
        before, layers = self.review.contents, self.window.layers

        def act_and_draw() -> None:
            action()
            wait_until(lambda: self.review.contents is not before and layers.settled, seconds=10)
            QApplication.processEvents()

        self.times[what].append(wall_and_cpu_ms(act_and_draw))

    def stroke(self, what: str, key: str, start: Point, end: Point) -> None:
        window, viewport = self.window, self.window.view.viewport()
        press_keys(window, key)
        QTest.mousePress(viewport, LEFT, PLAIN, window.view.to_screen(*start).toPoint())
        for point in np.linspace(start, end, 20):
            hover(window, point)
        self.time(what, partial(QTest.mouseRelease, viewport, LEFT, PLAIN, window.view.to_screen(*end).toPoint()))

    def edit_cell(self, cell: Cells) -> None:
        """Four edits: a split, a merge, a stroke and a trim."""
        window, (x, y), (_, top, right, bottom) = self.window, cell.centres[0].tolist(), cell.bounds[0].tolist()
        window.view.centre_on(x, y, pixel=0.5)
        self.stroke("Split", "X", (x, top - 2), (x, bottom + 2))
        window.document.select([self.review.cell_at(x + side, y).ids[0] for side in (-3, 3)])
        self.time("Merge", partial(press_keys, window, "J"))
        self.stroke("Brush stroke", "B", (x, y), (right + 8, y + 6))
        self.stroke("Eraser stroke", "E", (x, y), (x, top))

    def fingerprint(self, box: Box) -> tuple[int, bytes, bytes]:
        cells = self.review.cells_with(np.sort(self.review.columns_in(box).ids))
        return self.review.cell_count, cells.records.tobytes(), cells.outlines.points.tobytes()

    def edit_undo_and_redo(self, edits: int) -> bool:
        box = Box.around(*CELLS_AREA.centre, *CELLS_AREA.centre).padded(3000)
        ids = np.random.default_rng(0).choice(self.review.columns_in(box.padded(-100)).ids, edits // 4, replace=False)
        start, places = self.fingerprint(box), []
        for number in ids:
            self.edit_cell(self.review.cells_with([number]))
            places += 4 * [self.window.view.centre]
        end, reached = self.fingerprint(box), []
        for what, keys, centres in (("Undo", "Ctrl+Z", places[::-1]), ("Redo", "Ctrl+Y", places)):
            for centre in centres:
                self.window.view.centre_on(*centre)
                self.time(what, partial(press_keys, self.window, keys))
            reached.append(self.fingerprint(box))
        return reached == [start, end]

    def outline_missed(self, what: str, clicks: int = 15) -> None:
        """Clicks in the gaps between cells, which on this slide lie on tissue."""
        window, random = self.window, np.random.default_rng(1)
        window.view.centre_on(*self.tissue(), pixel=0.5)
        press_keys(window, "C")
        for point in random.uniform(-150, 150, (20 * clicks, 2)) + window.view.centre:
            if len(self.times[what]) < clicks and not self.review.cell_at(*point, tolerance=4):
                settle(window)
                count, background = self.review.cell_count, window.background

                def act_and_draw(at: Point = tuple(point)) -> None:
                    click(window, at)
                    wait_until(lambda: not background.busy and window.layers.settled)  # noqa: B023
                    QApplication.processEvents()

                taken = wall_and_cpu_ms(act_and_draw)
                if self.review.cell_count > count:
                    self.times[what].append(taken)
                    window.document.undo()

    def tissue(self) -> Point:
        """The darkest part of the area that has cells."""
        step = 256
        picture = self.window.document.slide.read(CELLS_AREA.padded(-4 * step), step).sum(axis=2)
        row, column = np.unravel_index(picture.argmin(), picture.shape)
        return CELLS_AREA.x + (column + 4.5) * step, CELLS_AREA.y + (row + 4.5) * step

    def longest_stall(self, what: str, action: Callable[[], object]) -> None:
        settle(self.window)
        ticks, timer = [time.perf_counter()], QTimer(interval=1, timerType=Qt.TimerType.PreciseTimer)
        timer.timeout.connect(lambda: ticks.append(time.perf_counter()))
        timer.start()
        action()
        settle(self.window)
        timer.stop()
        self.times[f"Longest stall: {what}"].append((1000 * np.diff([*ticks, time.perf_counter()]).max(), np.nan))

    def select_every_cell(self) -> None:
        press_keys(self.window, "Ctrl+F")
        dialog(self.window, SelectDialog).select.click()


def main(folder: Path, cells: int = 1_000_000, edits: int = 200, model: str = "section") -> None:
    os.environ[HOME_VARIABLE] = str(folder / "editing" / "home")
    original = large_review_in(folder, cells)
    (folder / "editing").mkdir(exist_ok=True)
    application = QApplication([])
    window = build_window()
    share_the_interpreter()
    window.resize(1920, 1080)
    window.show()
    open_path(window, Path(shutil.copy(original, folder / "editing")))
    bench = Bench(window)
    title = f"Milliseconds, with {bench.review.cell_count:,} cells"
    is_exact = bench.edit_undo_and_redo(edits)
    bench.outline_missed("One-click outline, from colour")
    if model:
        window.counter.start(model, Box.around(*bench.tissue(), *bench.tissue()).padded(8))
        wait_until(lambda: not window.counter.running)
        warm_up(window.document.slide, model).result()
        bench.outline_missed("One-click outline, asking the model")
    bench.longest_stall("select every cell", bench.select_every_cell)
    bench.longest_stall("confirm them", window.action_list.named("Confirm").trigger)
    bench.longest_stall("undo that", partial(press_keys, window, "Ctrl+Z"))
    window.close()
    application.processEvents()
    table = Table("What", "Times", "Median", "95%", "Worst", "Median CPU, all threads", title=title)
    for what, times in bench.times.items():
        wall, cpu = np.reshape(times, (-1, 2)).T
        figures = *np.percentile(wall, [50, 95, 100]), np.median(cpu)
        table.add_row(what, str(len(times)), *("" if np.isnan(each) else f"{each:.1f}" for each in figures))
    Console(width=110).print(table, f"All edits undone and redone exactly: {'yes' if is_exact else 'NO'}")


if __name__ == "__main__":
    typer.run(main)
