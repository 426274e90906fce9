"""A batch of small pictures against the same pixels in one slide, and the study page on a large folder."""

import shutil
from functools import partial
from math import isqrt
from pathlib import Path
from statistics import median

from benchmarks.speed.counting import count
from benchmarks.speed.driving import PATIENCE, frame_times, on_screen_ms, shown_window
from benchmarks.speed.figures import MS, TIMES, Figure, Figures, S, across
from benchmarks.speed.timing import cellseg, seconds
from benchmarks.speed.work import SECTION_UM, Work
from cellseg_desktop.analysis.study import detail_from_text
from cellseg_desktop.gui.main_window import MainWindow
from cellseg_desktop.gui.settings import remember
from cellseg_desktop.gui.study.batch import Queue
from cellseg_desktop.gui.study.commands import Study
from cellseg_desktop.review.edits import PIXEL_SIZE
from cellseg_desktop.segmentation.model_folder import find_model
from cellseg_desktop.slides import slides_in
from tests.support.window import wait_until

_SCROLL_STEPS, _RUNS = 30, 3


def batches(work: Work) -> Figures:
    def measure(side: int) -> Figures:
        pictures, slide = work.batch(side)
        runs = []
        for out in (work.fresh() for _ in range(_RUNS)):
            options = "--model", "section", "--device", "cpu", "--um-per-px", SECTION_UM, "--out", out
            runs.append((count(work, slide).seconds, cellseg("count", pictures, *options).seconds))
        one, many = map(median, zip(*runs, strict=True))
        yield Figure("`cellseg count`", many, S)
        yield Figure("The same pixels in one slide", one, S)
        yield Figure("Pictures against the slide", many / one, TIMES, at_most=1.5)
        yield Figure("Again, with all of them skipped", cellseg("count", pictures, *options).seconds, S)
        yield from _batch_in_window(window, shutil.copytree(pictures, work.fresh(f"study-{side}")))

    sides = (isqrt(work.number(pictures)) for pictures in (9, 100, 1024))
    remember("device", "cpu")
    with shown_window() as window:
        yield from across({f"{side**2:,} pictures": side for side in sides}, measure)


def _batch_in_window(window: MainWindow, folder: Path) -> Figures:
    [study], [queue] = window.findChildren(Study), window.findChildren(Queue)
    window.opener.open(folder)
    wait_until(lambda: study.page.title.text() == folder.name and study.folder.is_read, PATIENCE)
    paths = list(study.page.model.paths)

    def set_pixel_size() -> None:
        study.folder.set_details({path: {PIXEL_SIZE: detail_from_text(PIXEL_SIZE, str(SECTION_UM))} for path in paths})
        wait_until(lambda: study.is_idle, PATIENCE)

    def count_them() -> None:
        queue.start(paths, find_model("section"), paths)
        while queue.active:
            frame_times([lambda: None])

    yield Figure("In the window: set their pixel size", seconds(set_pixel_size), S)
    yield Figure("In the window: count them", seconds(count_them), S)
    if len(queue.outcomes) != len(slides_in(folder)) or any(each.error for each in queue.outcomes.values()):
        raise RuntimeError("some pictures were not counted")


def study_page(work: Work) -> Figures:
    def measure(pictures: int) -> Figures:
        folder = work.listed(pictures)
        window.show_page(window.slide_page)
        shown = on_screen_ms(window, partial(window.opener.open, folder), page.isVisible) / 1000
        yield Figure("Open the folder", shown, S)
        yield Figure(
            "Read all its files", shown + seconds(lambda: wait_until(lambda: study.folder.is_read, PATIENCE)), S
        )
        frames = []
        for switch, view in zip(page.switches.buttons(), (page.pictures, page.table), strict=True):
            switch.click()
            bar = view.verticalScrollBar()
            frames += frame_times(partial(bar.setValue, 120 * step) for step in range(_SCROLL_STEPS))
        yield Figure("The worst step of scrolling", max(frames), MS, at_most=100)
        yield Figure("Select all", on_screen_ms(window, page.table.selectAll), MS)
        page.table.clearSelection()
        yield Figure("Sort", on_screen_ms(window, partial(page.model.sort, 1)), MS)
        yield Figure("Search", on_screen_ms(window, partial(page.search.setText, "1")), MS)
        page.search.clear()

    with shown_window() as window:
        [study] = window.findChildren(Study)
        page = study.page
        yield from across({f"{each:,} pictures": each for each in map(work.number, (50, 500, 5000))}, measure)
