"""Time a review of a million cells, and kill a process that is editing one.

Run as `python -m benchmarks.review_store`.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import psutil
import typer
from rich.console import Console
from rich.table import Table

from cellseg_desktop.analysis.counts import count_classes
from cellseg_desktop.geometry import Box, Outlines
from cellseg_desktop.geometry.shapes import ellipse
from cellseg_desktop.review import NEW, Cells, Edit, Region, Review, edits
from tests.support.killed_editor import kill_while_editing
from tests.support.reviews import CLASSES, new_review, stand_in_slide

POINTS_PER_CELL = 32


def scattered_cells(box: Box, spacing: float, class_ids: tuple[int, ...], random: np.random.Generator) -> Cells:
    """Oval cells that do not touch, one in each square of a lattice."""
    across, down = (
        np.arange(np.ceil(a / spacing - 0.5), b / spacing - 0.5) + 0.5 for a, b in np.reshape(box.bounds, (2, 2)).T
    )
    centres = np.dstack(np.meshgrid(across, down)).reshape(-1, 1, 2) * spacing
    count = len(centres)
    angles = np.linspace(0, 2 * np.pi, POINTS_PER_CELL, endpoint=False)
    radii = random.uniform(0.6, 1, (count, 1, 2)) * min(16, 0.38 * spacing)
    points = (
        centres
        + random.uniform(-0.1, 0.1, (count, 1, 2)) * spacing
        + radii * np.column_stack([np.cos(angles), np.sin(angles)])
    )
    rings = np.arange(count + 1)
    outlines = Outlines(points.reshape(-1, 2).astype(np.float32), rings * POINTS_PER_CELL, rings)
    return Cells.new(outlines, random.choice(class_ids, count), confidence=random.uniform(0.5, 1, count))


def write_large_review(path: Path, slide: Any = None, cells: int = 1_000_000, area: Box | None = None) -> Path:
    """A finished count of about this many cells, spread over `area` or the whole of a slide."""
    slide = slide or stand_in_slide(path.with_suffix(".tif"), 100_000, 100_000, um_per_px=0.25)
    area, random = area or Box(0, 0, slide.width, slide.height), np.random.default_rng(0)
    with Review.open_or_create(path, slide, outline_memory=0) as review:
        run = review.begin_run("benchmark", "", {}, CLASSES)
        for tile in (square.intersection(area) for square in area.grid(4096)):
            review.add_tile(run, tile, tile, scattered_cells(tile, (area.area / cells) ** 0.5, run.class_ids, random))
        review.finish_run(run, complete=True)
    return path


class Timings:
    def __init__(self) -> None:
        self.table = Table("What", "Wall ms", "CPU ms")

    def time(self, what: str, action: Callable[[], Any], repeats: int = 1) -> Any:
        """Note the median time of an action, and return its last result."""
        times = []
        for _ in range(repeats):
            wall, cpu = time.perf_counter(), time.process_time()
            result = action()
            times.append((time.perf_counter() - wall, time.process_time() - cpu))
        self.table.add_row(what, *(f"{1000 * seconds:,.1f}" for seconds in np.median(times, axis=0)))
        return result


def time_saving(timings: Timings, folder: Path) -> None:
    whole, random = Box(0, 0, 8192, 8192), np.random.default_rng(0)
    tiles = {tile: scattered_cells(tile, 41, (1, 2), random) for tile in whole.grid(2048)}

    def count() -> None:
        with Review.open_or_create(folder / "tiles.cellseg", stand_in_slide(width=8192, height=8192)) as review:
            run = review.begin_run("benchmark", "", {}, CLASSES)
            for tile, cells in tiles.items():
                review.add_tile(run, tile, tile, cells)
            review.finish_run(run, complete=True)

    timings.time("Save a count of 40,000 cells", count)
    timings.time("Save a second count over it", count)


def time_editing(timings: Timings, review: Review, area: Box) -> None:
    random = np.random.default_rng(0)
    ids = review.columns().ids

    def reshape() -> None:
        cell = review.cells_with(random.choice(ids, 1))
        review.apply(Edit("Move", removed=cell, added=cell.moved(2, 1)))

    timings.time("Reshape a cell", reshape, 50)
    timings.time("Undo", review.undo, 50)
    timings.time("Redo", review.redo, 50)
    view = Box(*map(int, area.centre), 1920, 1080)
    timings.time("The cells of a 1920 x 1080 view", lambda: review.cells_in(view), 9)
    everything = timings.time("The columns of every cell", review.columns, 3)
    timings.time("Confirm every cell", lambda: review.apply(edits.confirm_cells(everything)))
    timings.time("Undo that", review.undo)


def time_counting(timings: Timings, review: Review, area: Box) -> None:
    timings.time("First count by class", lambda: count_classes(review))
    timings.time("Count again", lambda: count_classes(review), 5)
    region = review.apply(Edit("Add", regions=(Region(NEW, "Most", ellipse(*area.bounds)),))).regions[0]
    steps = iter(range(100, 1000, 100))

    def move_region() -> None:
        review.apply(Edit("Move", regions=(replace(region, shape=ellipse(*np.add(area.bounds, next(steps)))),)))
        count_classes(review)

    timings.time("Move a slide-wide region and count again", move_region, 5)


def main(cells: int = 1_000_000, tissue_side: int = 50_000, kills: int = 100) -> None:
    timings, area = Timings(), Box(0, 0, tissue_side, tissue_side)
    with TemporaryDirectory() as name:
        folder = Path(name)
        time_saving(timings, folder)
        path = write_large_review(folder / "large.cellseg", cells=cells, area=area)
        with timings.time(f"Open {cells:,} cells", lambda: Review.open(path)) as review:
            megabytes = psutil.Process().memory_info().rss / 1e6
            time_counting(timings, review, area)
            time_editing(timings, review, area)
        Console().print(
            timings.table, f"Memory after opening: {megabytes:,.0f} MB. File: {path.stat().st_size / 1e6:,.0f} MB."
        )
        new_review(folder / "killed.cellseg").close()
        delays = np.random.default_rng(0).uniform(0, 0.1, kills)
        outcomes = [kill_while_editing(folder / "killed.cellseg", delay) for delay in delays]
        print(f"Kills that lost a finished edit: {sum(saved < reported for reported, saved in outcomes)} of {kills}.")


if __name__ == "__main__":
    typer.run(main)
