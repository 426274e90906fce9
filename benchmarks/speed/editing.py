"""Edits in the window, from the key or the mouse's release to the frame that shows them."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtTest import QTest

from benchmarks.speed.driving import count_seconds, longest_stall_ms, on_screen_ms, open_copy, shown_window
from benchmarks.speed.figures import MS, Figure, Figures, across
from benchmarks.speed.reviews import cells_area
from benchmarks.speed.work import GIANT, Work
from cellseg_desktop.geometry import Box
from cellseg_desktop.geometry.shapes import ellipse
from cellseg_desktop.gui.editing.select_dialog import SelectDialog
from cellseg_desktop.gui.main_window import MainWindow
from cellseg_desktop.jobs.probe import warm_up
from cellseg_desktop.review import NEW, Cells, Edit, Region
from tests.support.window import LEFT, PLAIN, click, dialog, hover, press_keys, settle, trigger

Point = tuple[float, float]
_EDITED_CELLS, _CLICKS = 6, 7


def editing(work: Work) -> Figures:
    def measure(review: Path) -> Figures:
        open_copy(window, work, review)
        session = _Session(window)
        session.edit_undo_and_redo()
        for what, times in session.times.items():
            yield Figure(f"{what}: median", np.median(times), MS, at_most=50)
        yield Figure("95% of all those", np.percentile(np.hstack(list(session.times.values())), 95), MS, at_most=50)
        yield Figure("Move a region over most cells, and recount", session.move_region_ms(), MS, at_most=100)
        yield Figure("One-click outline, from colour", session.one_click_ms(), MS, at_most=150)
        count_seconds(window, partial(window.counter.start, "section", Box(0, 0, 16, 16)))
        warm_up(window.document.slide, "section").result()
        yield Figure("One-click outline, asking the model", session.one_click_ms(), MS, at_most=150)
        yield Figure("Select, confirm and undo all cells: the longest stall", longest_stall_ms(session.confirm_all), MS)

    with shown_window() as window:
        yield from across(work.reviews(), measure)


class _Session:
    def __init__(self, window: MainWindow) -> None:
        self.window, self.review = window, window.document.review
        self.area = cells_area(GIANT, self.review.cell_count)
        self.times: dict[str, list[float]] = defaultdict(list)

    def edit_undo_and_redo(self) -> None:
        ids = self.review.columns_in(self.area).ids
        places = []
        for number in ids[:: len(ids) // _EDITED_CELLS][:_EDITED_CELLS]:
            self._edit(self.review.cells_with([number]))
            places += 4 * [self.window.view.centre]
        for what, keys, centres in (("Undo", "Ctrl+Z", places[::-1]), ("Redo", "Ctrl+Y", places)):
            for centre in centres:
                self.window.view.centre_on(*centre)
                self._time(what, partial(press_keys, self.window, keys))

    def move_region_ms(self) -> float:
        """Until the panels have their new counts."""
        window, bounds = self.window, self.area.bounds
        window.view.show_box(self.area)
        [region] = window.document.apply(Edit("Add", regions=(Region(NEW, "Most", ellipse(*bounds)),))).regions
        moves = (Edit("Move", regions=(replace(region, shape=ellipse(*np.add(bounds, 20 * n))),)) for n in range(1, 6))
        times = [on_screen_ms(window, partial(window.document.apply, each), self._is_idle) for each in moves]
        window.document.apply(Edit("Delete", removed_regions=(region,)))
        return np.median(times)

    def one_click_ms(self) -> float:
        """The median of clicks on tissue beside the cells, of those that find a cell."""
        window, times = self.window, []
        window.view.centre_on(self.area.x - 200, self.area.centre[1], pixel=0.5)
        press_keys(window, "C")
        for point in np.random.default_rng(1).uniform(-150, 150, (20 * _CLICKS, 2)) + window.view.centre:
            count = self.review.cell_count
            taken = on_screen_ms(window, partial(click, window, point), self._is_idle)
            if self.review.cell_count > count:
                times.append(taken)
                window.document.undo()
            if len(times) == _CLICKS:
                return np.median(times)
        raise RuntimeError("too few clicks found a cell")

    def confirm_all(self) -> None:
        window = self.window
        press_keys(window, "Ctrl+F")
        settle(window)
        for step in (dialog(window, SelectDialog).ok.click, partial(trigger, window, "Confirm"), window.document.undo):
            step()
            settle(window)

    def _is_idle(self) -> bool:
        return self.window.layers.settled and not self.window.background.busy

    def _time(self, what: str, action: Callable[[], object]) -> None:
        before, layers = self.review.contents, self.window.layers
        self.times[what].append(
            on_screen_ms(self.window, action, lambda: self.review.contents is not before and layers.settled)
        )

    def _stroke(self, what: str, key: str, start: Point, end: Point) -> None:
        window, view = self.window, self.window.view
        press_keys(window, key)
        QTest.mousePress(view, LEFT, PLAIN, view.to_screen(*start).toPoint())
        for point in np.linspace(start, end, 20):
            hover(window, point)
        self._time(what, partial(QTest.mouseRelease, view, LEFT, PLAIN, view.to_screen(*end).toPoint()))

    def _edit(self, cell: Cells) -> None:
        """Four edits: a split, a merge, a stroke and a trim."""
        window, (x, y), (_, top, right, bottom) = self.window, cell.centres[0].tolist(), cell.bounds[0].tolist()
        window.view.centre_on(x, y, pixel=0.5)
        self._stroke("Split", "X", (x, top - 2), (x, bottom + 2))
        window.document.select([self.review.cell_at(x + side, y).ids[0] for side in (-3, 3)])
        self._time("Merge", partial(press_keys, window, "J"))
        self._stroke("Brush stroke", "B", (x, y), (right + 8, y + 6))
        self._stroke("Eraser stroke", "E", (x, y), (x, top))
