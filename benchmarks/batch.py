"""Time a batch of many small pictures against the same pixels in one slide, and the study page on a large folder.

    python benchmarks/batch.py FIELDS [--pictures 1024] [--side 512] [--listed 5000]

FIELDS is a folder of H&E pictures at 0.25 µm/px. The study page needs a display, or QT_QPA_PLATFORM=offscreen.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from math import isqrt
from pathlib import Path

import numpy as np
import tifffile
from inputs import QUALITY, TILE, solid_tissue
from PIL import Image
from rich.console import Console
from rich.table import Table

from cellseg_desktop.geometry import Box
from cellseg_desktop.paths import HOME_VARIABLE

Row = tuple[str, str]
_LISTED_SIDE, _SCROLL_STEPS = 256, 100


def write_pictures(folder: Path, pixels: np.ndarray, boxes: list[Box]) -> Path:
    folder.mkdir()
    whole = Box(0, 0, *pixels.shape[1::-1])
    for number, box in enumerate(boxes):
        Image.fromarray(pixels[box.slices_in(whole)]).save(folder / f"{number}.jpg", quality=QUALITY)
    return folder


def count_seconds(path: Path, out: Path) -> tuple[float, float]:
    """Of the whole process: on the clock, and of the processor."""
    options = ["--model", "section", "--um-per-px", "0.25", "--device", "cpu", "--out", out]
    before = os.times()
    subprocess.run([sys.executable, "-m", "cellseg_desktop", "count", path, *options], check=True, capture_output=True)
    after = os.times()
    return after.elapsed - before.elapsed, sum(after[2:4]) - sum(before[2:4])


def batch_rows(scratch: Path, fields: Path, pictures: int, side: int) -> Iterator[Row]:
    width = isqrt(pictures) * side
    pixels, boxes = solid_tissue(fields, width), list(Box(0, 0, width, width).grid(side))
    small, slide = write_pictures(scratch / "small", pixels, boxes), scratch / "slide.tif"
    tifffile.imwrite(slide, pixels, tile=(TILE, TILE), compression="jpeg", compressionargs={"level": QUALITY})
    del pixels
    count_seconds(small / "0.jpg", scratch / "warm")  # the first count after an installation compiles the watershed
    one = count_seconds(slide, scratch / "one")
    many, again = (count_seconds(small, scratch / "many") for _ in range(2))
    yield f"One slide of {width} x {width}", "{:.1f} s ({:.1f} CPU s)".format(*one)
    yield f"The same as {len(boxes):,} pictures", "{:.1f} s ({:.1f} CPU s)".format(*many)
    yield "Pictures against the slide", "{:.2f}x ({:.2f}x the CPU)".format(*np.divide(many, one))
    yield "The pictures again, all skipped", "{:.1f} s ({:.1f} CPU s)".format(*again)


def page_rows(scratch: Path, fields: Path, listed: int) -> Iterator[Row]:
    from PySide6.QtTest import QTest

    from cellseg_desktop.gui.app import Application, share_the_interpreter
    from cellseg_desktop.gui.parts import build_window
    from cellseg_desktop.gui.study.commands import Study

    boxes = [Box(number % 100 * 8, number // 100 % 100 * 8, _LISTED_SIDE, _LISTED_SIDE) for number in range(listed)]
    folder = write_pictures(scratch / "listed", solid_tissue(fields, 800 + _LISTED_SIDE), boxes)
    application, window = Application(), build_window()
    share_the_interpreter()
    window.resize(1440, 900)
    window.show()
    study = window.findChildren(Study)[0]
    page, start = study.page, time.perf_counter()

    def seconds_until(condition: Callable[[], bool]) -> str:
        while not condition():
            QTest.qWait(5)
            time.sleep(0.005)
        return f"{time.perf_counter() - start:.1f} s"

    def milliseconds(action: Callable[[], object]) -> float:
        before = time.thread_time()
        action()
        application.processEvents()
        return 1000 * (time.thread_time() - before)

    window.opener.open(folder)
    yield f"A folder of {listed:,} is on show", seconds_until(page.isVisible)
    yield "All of its files are read", seconds_until(lambda: study.folder.is_read)
    for switch, view in zip(page.switches.buttons(), (page.pictures, page.table), strict=True):
        switch.click()
        bar = view.verticalScrollBar()
        frames = [milliseconds(lambda bar=bar: bar.setValue(bar.value() + 120)) for _ in range(_SCROLL_STEPS)]
        yield f"{switch.text()}: a step of scrolling", f"{np.median(frames):.0f} ms, at worst {max(frames):.0f}"
        yield f"{switch.text()}: selecting all", f"{milliseconds(view.selectAll):.0f} ms"
        view.clearSelection()
    yield "Sorting", f"{milliseconds(lambda: page.model.sort(1)):.0f} ms"
    yield "Searching", f"{milliseconds(lambda: page.search.setText('1')):.0f} ms"
    window.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("fields", type=Path)
    parser.add_argument("--pictures", type=int, default=1024, help="to count; 0 leaves the batch out")
    parser.add_argument("--side", type=int, default=512, help="of each picture that is counted")
    parser.add_argument("--listed", type=int, default=5000, help="on the study page; 0 leaves that out")
    arguments, rows = parser.parse_args(), list[Row]()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ[HOME_VARIABLE] = str(Path(scratch, "home"))
        if arguments.pictures:
            rows += batch_rows(Path(scratch), arguments.fields, arguments.pictures, arguments.side)
        if arguments.listed:
            rows += page_rows(Path(scratch), arguments.fields, arguments.listed)
    table = Table("What", "Time")
    for row in rows:
        table.add_row(*row)
    Console().print(table)


if __name__ == "__main__":
    main()
