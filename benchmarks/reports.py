"""How long `cellseg report` takes, imports included. Run: python -m benchmarks.reports"""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
import typer
from rich.console import Console
from rich.table import Table

from benchmarks.inputs import write_giant_slide
from benchmarks.review_store import scattered_cells, write_large_review
from cellseg_desktop.geometry import Box
from cellseg_desktop.review import Review
from cellseg_desktop.review.edits import set_details
from cellseg_desktop.slides import open_slide
from tests.support.reviews import CLASSES, stand_in_slide


def write_study(folder: Path, reviews: int) -> Path:
    """Camera fields of about 2,000 cells each. Each is a case of its own, which makes the longest report."""
    random = np.random.default_rng(0)
    for index in range(reviews):
        slide = stand_in_slide(folder / f"{index}.tif", 2748, 2200, um_per_px=0.25)
        with Review.open_or_create(folder / f"{index}.cellseg", slide) as review:
            run = review.begin_run("benchmark", "", {}, CLASSES)
            cells = scattered_cells(Box(0, 0, slide.width, slide.height), 55, run.class_ids, random)
            review.add_tile(run, run.area, run.area, cells)
            review.finish_run(run, complete=True)
            review.apply(set_details(case_id=f"Rat {index}", group=f"Dose {index % 4}"))
    return folder


def seconds_to_report(source: Path, out: Path) -> tuple[float, float]:
    """On the clock, and on the processor."""
    process = psutil.Process()
    before, start = process.cpu_times(), time.perf_counter()
    command = [sys.executable, "-m", "cellseg_desktop", "report", str(source), "--out", str(out)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    after = process.cpu_times()
    return time.perf_counter() - start, sum(after[2:4]) - sum(before[2:4])


def main(cells: int = 1_000_000, reviews: int = 1000) -> None:
    table = Table("Report on", "Format", "Wall s", "CPU s")
    with TemporaryDirectory() as name:
        folder = Path(name)
        write_giant_slide(folder / "giant.tif")
        with open_slide(folder / "giant.tif") as slide:
            large = write_large_review(folder / "giant.cellseg", slide, cells)
        sources = {f"{cells:,} cells": large, f"{reviews:,} reviews": write_study(folder / "study", reviews)}
        for what, source in sources.items():
            for suffix in (".pdf", ".xlsx"):
                seconds = seconds_to_report(source, folder / f"report{suffix}")
                table.add_row(what, suffix, *(f"{each:.1f}" for each in seconds))
    Console().print(table)


if __name__ == "__main__":
    typer.run(main)
