"""A 500-cell differential from a gigapixel smear, and the gallery's pace.

    python -m benchmarks.differential FIELDS BLOOD [--um-per-px 0.2] [--model smear]

FIELDS is a folder of marrow camera fields and BLOOD one of fields of red cells, both at about that pixel size.
"""

import argparse
import os
import sys
import tempfile
import time
from collections import Counter
from functools import cache
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import tifffile

from benchmarks.inputs import GLASS, QUALITY, TILE, tiff_tags
from cellseg_desktop.analysis.differential import differential_of
from cellseg_desktop.geometry import Box
from cellseg_desktop.jobs.count_job import CountJob
from cellseg_desktop.jobs.differential import FieldQuota, search_fields
from cellseg_desktop.review import Review
from cellseg_desktop.segmentation.tissue import light_colour
from cellseg_desktop.slides import open_slide, slides_in

COLUMNS, ROWS = 192, 96  # of tiles: 1.2 gigapixels
PARTICLES = ((28, 30, 7), (52, 68, 5), (84, 28, 6), (100, 70, 4))  # column, row and radius, in tiles
BLURRED, TAIL_FROM, BORDER = (Box(30, 14, 16, 34), Box(92, 74, 22, 14)), 124, 4
_PICTURES, _LEVELS = 48, 7


def zone_of(column: int, row: int) -> str:
    if not (BORDER <= column < COLUMNS - BORDER and BORDER <= row < ROWS - BORDER):
        return "glass"
    past_edge = min(np.hypot(column - x, row - y) - radius for x, y, radius in PARTICLES)
    if past_edge < 3:
        return "particle" if past_edge < 0 else "thick"
    if any(box.holds(np.array([(column, row)]))[0] for box in BLURRED):
        return "blurred"
    return "tail" if column >= TAIL_FROM else "marrow"


def write_smear(path: Path, fields: Path, blood: Path, um_per_px: float) -> Path:
    """Each tile is cut from a real field. Thick parts are several of them, one on top of another."""
    marrow, red_cells, random = _tiles_of(fields), _tiles_of(blood), np.random.default_rng(0)
    places = [(zone_of(x, y), int(random.integers(_PICTURES))) for y in range(ROWS) for x in range(COLUMNS)]

    @cache
    def tile(zone: str, number: int, level: int = 0) -> np.ndarray:
        if level:
            return cv2.resize(tile(zone, number), (TILE >> level,) * 2, interpolation=cv2.INTER_AREA)
        layers = {"glass": 0, "thick": 5, "particle": 12}.get(zone, 1)
        source = red_cells if zone == "tail" and number else marrow
        light = np.prod([source[(number + step) % len(source)] for step in range(layers)], axis=0)
        pixels = np.broadcast_to(np.maximum(GLASS * light, (24, 10, 50)), (TILE, TILE, 3)).astype(np.uint8, order="C")
        return cv2.GaussianBlur(pixels, (0, 0), 1 / um_per_px) if zone == "blurred" else pixels

    @cache
    def encoded(zone: str, number: int) -> bytes:
        return bytes(imagecodecs.jpeg8_encode(tile(zone, number), level=QUALITY, subsampling=(2, 2)))

    options = {"tile": (TILE, TILE), "compression": "jpeg", "dtype": "uint8"}
    with tifffile.TiffWriter(path, bigtiff=True) as writer:
        shape = ROWS * TILE, COLUMNS * TILE, 3
        writer.write((encoded(*place) for place in places), shape=shape, **options, **tiff_tags(um_per_px))
        for level in range(2, _LEVELS, 2):
            rows = (places[start : start + COLUMNS] for start in range(0, len(places), COLUMNS))
            pixels = np.vstack([np.hstack([tile(*place, level) for place in row]) for row in rows])
            writer.write(pixels, subfiletype=1, **options, **tiff_tags(um_per_px * 2**level))
    return path


def _tiles_of(folder: Path) -> list[np.ndarray]:
    """As the share of the light that passes."""
    paths, tiles = slides_in(folder), []
    for path in paths[:: max(1, len(paths) // _PICTURES)]:
        with open_slide(path) as field:
            pixels = field.read(field.box)
        x, y = (field.width - TILE) // 2, (field.height - TILE) // 2
        tiles.append(np.minimum(pixels[y : y + TILE, x : x + TILE] / light_colour(pixels), 1))
    return tiles


def time_differential(path: Path, model: str) -> None:
    start = time.perf_counter()
    with open_slide(path) as slide, Review.open_or_create(path.with_suffix(".cellseg"), slide) as review:
        search = search_fields(review, slide)
        searched = time.perf_counter()
        quota = FieldQuota(review, search, 500)
        job = CountJob(review, slide, model, fields=search.fields, enough=quota.enough)
        job.start()
        if error := job.wait().error:
            raise error
        review.apply(quota.mark_taken())
        differential = differential_of(review)
    zones = Counter(zone_of(*(int(each // TILE) for each in box.centre)) for box in search.fields)
    print(f"{'Smear':<34}{slide.box.area / 1e9:.2f} gigapixels")
    print(f"{'Particles found':<34}{search.particles} of {len(PARTICLES)}")
    print(f"{'Fields offered, by zone':<34}{dict(zones)}")
    print(f"{'Counted':<34}{differential.counted} cells in {differential.fields} fields")
    print(f"{'Search':<34}{searched - start:.1f} s")
    print(f"{'Search and count':<34}{time.perf_counter() - start:.1f} s")


def time_gallery(path: Path, cells: int) -> None:
    from PySide6.QtWidgets import QApplication

    from cellseg_desktop.gui.app import THREAD_TURN_SECONDS
    from cellseg_desktop.gui.gallery.page import GalleryPage
    from cellseg_desktop.gui.parts import build_window
    from tests.support.smears import WORKED_CASE, predict_classes
    from tests.support.window import open_path, press_keys, settle

    sys.setswitchinterval(THREAD_TURN_SECONDS)
    application = QApplication.instance() or QApplication([])
    window = build_window()
    window.show()
    open_path(window, path)
    numbers = {name: share * cells // sum(WORKED_CASE.values()) for name, share in WORKED_CASE.items()}
    confidence = np.random.default_rng(0).random(sum(numbers.values()))
    predict_classes(window.document.review, numbers, spacing=96, confidence=confidence)
    press_keys(window, "Ctrl+2")
    settle(window)
    bar = window.findChild(GalleryPage).grid.verticalScrollBar()
    steps = {key: lambda key=key: press_keys(window, key) for key in ("Return", "3", "Down")}
    for name, step in (steps | {"Scroll": lambda: bar.setValue(bar.value() + 60)}).items():
        times = []
        for _ in range(25):
            start = time.perf_counter(), time.thread_time()
            step()
            application.processEvents()
            times.append(np.subtract((time.perf_counter(), time.thread_time()), start) * 1000)
            settle(window)
        (median, busy), worst = np.median(times, axis=0), np.max(times, axis=0)[0]
        print(f"{f'{name}, {cells:,} cells':<34}{median:.0f} ms (CPU {busy:.0f} ms), at worst {worst:.0f} ms")
    window.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("fields", type=Path)
    parser.add_argument("blood", type=Path)
    parser.add_argument("--um-per-px", type=float, default=0.2)
    parser.add_argument("--model", default="smear")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["CELLSEG_HOME"] = folder
        path = write_smear(Path(folder, "smear.tif"), arguments.fields, arguments.blood, arguments.um_per_px)
        time_differential(path, arguments.model)
        for cells in (500, 100_000):
            path.with_suffix(".cellseg").unlink()
            os.environ["CELLSEG_HOME"] = str(Path(folder, str(cells)))  # one that remembers no review
            time_gallery(path, cells)


if __name__ == "__main__":
    main()
