"""Time exports and imports of a large review. Run as `python -m benchmarks.exchange`."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import typer
from rich.console import Console

from benchmarks.review_store import Timings, write_large_review
from cellseg_desktop.exchange.importing import import_annotations
from cellseg_desktop.reports.exports import EXPORT_FORMATS, export_review
from cellseg_desktop.review import Review
from tests.support.reviews import stand_in_slide

PIXELS_PER_CELL = 2500
_IMPORTED = ("geojson", "labels", "imagej", "coco")


def main(cells: int = 1_000_000, formats: str = "geojson,csv,labels", import_twice: bool = False) -> None:
    timings, side = Timings(), round((cells * PIXELS_PER_CELL) ** 0.5)
    with TemporaryDirectory() as name:
        folder = Path(name)
        slide = stand_in_slide(folder / "slide.tif", side, side, um_per_px=0.25)
        paths = {name: folder / f"slide{EXPORT_FORMATS[name].ending}" for name in formats.split(",")}
        with Review.open(write_large_review(folder / "slide.cellseg", slide, cells)) as review:
            count = review.cell_count
            for name, path in paths.items():
                timings.time(f"Export {count:,} cells: {name}", partial(export_review, review, path))
        for name in filter(paths.get, _IMPORTED):
            with Review.open_or_create(folder / f"{name}.cellseg", slide) as review:
                size = f"{paths[name].stat().st_size / 1e6:,.0f} MB"
                for what in ("Import", "Import again")[: 1 + import_twice]:
                    timings.time(f"{what}: {name}, {size}", partial(import_annotations, review, paths[name]))
                    assert review.cell_count == count
    Console().print(timings.table)


if __name__ == "__main__":
    typer.run(main)
