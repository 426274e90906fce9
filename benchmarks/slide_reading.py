"""How long slides take to open and read: `python -m benchmarks.slide_reading [FOLDER OF FIELDS]`."""

import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import openslide
from rich.console import Console
from rich.table import Table

from benchmarks.inputs import write_giant_slide, write_solid_tissue
from cellseg_desktop.geometry import Box
from cellseg_desktop.slides import open_slide
from cellseg_desktop.slides.sample import sample_path

COUNTING_DOWNSAMPLES = (2, 1.98, 2.2, 1.4, 1)
VIEW_DOWNSAMPLES = (1, 2, 4, 16)
VIEW = Box(2048, 2048, 2048, 1024)


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def read_as_for_counting(path: Path, downsample: float) -> None:
    with open_slide(path) as slide:
        for tile in slide.box.scaled(1 / downsample).grid(960):
            slide.read_scaled(tile.padded(32), downsample)


def read_view(path: Path, downsample: int) -> float:
    with open_slide(path) as slide:
        return cpu_seconds(lambda: [slide.read_scaled(tile, downsample) for tile in VIEW.grid(256)])


def read_view_with_openslide(path: Path, downsample: int) -> float:
    with openslide.OpenSlide(path) as slide:
        level = slide.get_best_level_for_downsample(downsample * 1.01)
        corners = [(tile.x * downsample, tile.y * downsample) for tile in VIEW.grid(256)]
        return cpu_seconds(lambda: [slide.read_region(corner, level, (256, 256)) for corner in corners])


def main(folder: Path, fields: Path) -> None:
    counting = Table("8192 x 8192 px", *(f"1:{step}" for step in COUNTING_DOWNSAMPLES), title="All of it, CPU seconds")
    for form, path in write_solid_tissue(folder, fields).items():
        seconds = [cpu_seconds(partial(read_as_for_counting, path, step)) for step in COUNTING_DOWNSAMPLES]
        counting.add_row(form, *(f"{each:.2f}" for each in seconds))
    giant = write_giant_slide(folder / "giant.tif")
    viewing = Table("100,000 x 100,000 px", "Ours", "OpenSlide", title="CPU milliseconds")
    openers = open_slide, openslide.OpenSlide
    viewing.add_row("Open", *(f"{1000 * cpu_seconds(lambda: opener(giant).close()):.0f}" for opener in openers))  # noqa: B023
    for step in VIEW_DOWNSAMPLES:
        seconds = [read(giant, step) for read in (read_view, read_view_with_openslide)]
        viewing.add_row(f"A view's tiles at 1:{step}", *(f"{1000 * each:.0f}" for each in seconds))
    Console().print(counting, viewing)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        if len(sys.argv) > 1:
            fields = Path(sys.argv[1])
        else:
            fields = Path(scratch, "fields")
            fields.mkdir()
            (fields / "sample.png").write_bytes(sample_path().read_bytes())
        main(Path(scratch), fields)
