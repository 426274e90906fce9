"""Exports, imports and reports, through each front."""

from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
from PySide6.QtWidgets import QFileDialog

from benchmarks.speed.driving import open_afresh, open_copy, shown_window
from benchmarks.speed.figures import GB, Figure, Figures, S, across
from benchmarks.speed.timing import cellseg, seconds
from benchmarks.speed.work import Work
from cellseg_desktop import Review, open_slide
from cellseg_desktop.exchange.importing import import_annotations
from cellseg_desktop.gui.import_dialog import ImportDialog
from cellseg_desktop.gui.main_window import MainWindow
from cellseg_desktop.gui.reporting.dialog import ReportDialog
from cellseg_desktop.reports.exports import export_review
from cellseg_desktop.reports.gathering import gather
from cellseg_desktop.reports.saving import save_report
from tests.support.killed_editor import kill_while_editing
from tests.support.reviews import new_review
from tests.support.window import dialog, settle, trigger

_OTHER_EXPORTS = {"COCO": "cells.coco.json", "ImageJ ROIs": "cells.zip", "a label image": "cells.tif"}


def exchange(work: Work) -> Figures:
    """The largest review takes minutes, so it only goes to GeoJSON and back, on the command line."""
    reviews = work.reviews()
    *_, largest = reviews.values()

    def measure(path: Path) -> Figures:
        geojson = work.fresh("cells.geojson")
        exporting = cellseg("export", path, geojson)
        importing = cellseg("import", work.giant(), geojson, "--out", imported := work.fresh("a.cellseg"))
        with Review.open(path, True, outline_memory=0) as one, Review.open(imported, outline_memory=0) as other:
            _check_cells(other, cells := one.cell_count)
        yield Figure("`cellseg export` to GeoJSON", exporting.seconds, S, at_most=20)
        yield Figure("`cellseg import` of that", importing.seconds, S, at_most=40)
        yield Figure("The size of that file", geojson.stat().st_size / 1e6, " MB")
        yield Figure("Peak memory of the export", exporting.gigabytes, GB)
        yield Figure("Peak memory of the import", importing.gigabytes, GB)
        if path != largest:
            yield from _exchange_in_window(window, work, path, cells)
            yield from _exchange_in_python(work, path)
            yield Figure("`cellseg export` to a CSV table", cellseg("export", path, work.fresh("a.csv")).seconds, S)
            for name, file in _OTHER_EXPORTS.items():
                exporting = cellseg("export", path, exported := work.fresh(file))
                importing = cellseg("import", work.giant(), exported, "--out", work.fresh("a.cellseg"))
                yield Figure(f"`cellseg export` to {name}", exporting.seconds, S)
                yield Figure(f"`cellseg import` of {name}", importing.seconds, S)

    with shown_window() as window:
        yield from across(reviews, measure)


def reports(work: Work) -> Figures:
    def on_command_line(source: Path, bar: float) -> Figures:
        for name, suffix in (("PDF", ".pdf"), ("Excel", ".xlsx")):
            usage = cellseg("report", source, "--out", work.fresh(f"report{suffix}"))
            yield Figure(f"`cellseg report` as {name}", usage.seconds, S, at_most=bar)

    def on_review(path: Path) -> Figures:
        yield from on_command_line(path, 5)
        open_copy(window, work, path)
        previewing = seconds(lambda: (trigger(window, "Report"), settle(window)))
        yield Figure("The preview in the window", previewing, S, at_most=5)
        dialog(window, ReportDialog).reject()
        yield Figure("A PDF from Python", seconds(lambda: save_report(gather([path]), work.fresh("a.pdf"))), S)

    with shown_window() as window:
        yield from across(work.reviews(), on_review)
    studies = {f"{each:,} reviews": work.study(each) for each in map(work.number, (10, 100, 1000))}
    yield from across(studies, partial(on_command_line, bar=10))


def kills(work: Work) -> Figures:
    new_review(path := work.fresh("a.cellseg")).close()
    delays = np.random.default_rng(0).uniform(0, 0.1, work.number(100))
    lost = sum(saved < reported for reported, saved in (kill_while_editing(path, delay) for delay in delays))
    yield Figure(f"Of {len(delays)} kills of a process that is editing, those that lost a finished edit", lost, "", 0)


def _exchange_in_window(window: MainWindow, work: Work, path: Path, cells: int) -> Figures:
    def import_it() -> None:
        trigger(window, "Import annotations…")
        settle(window)
        dialog(window, ImportDialog).import_button.click()
        settle(window)

    answer = str(work.fresh("cells.geojson")), ""
    with patch.multiple(QFileDialog, getSaveFileName=lambda *_: answer, getOpenFileName=lambda *_: answer):
        open_copy(window, work, path)
        yield Figure("Export in the window", seconds(lambda: (trigger(window, "QuPath GeoJSON…"), settle(window))), S)
        open_afresh(window, work, work.giant())
        yield Figure("Import in the window", seconds(import_it), S)
    _check_cells(window.document.review, cells)


def _exchange_in_python(work: Work, path: Path) -> Figures:
    geojson = work.fresh("cells.geojson")
    with Review.open(path, read_only=True) as review:
        yield Figure("Export from Python", seconds(partial(export_review, review, geojson)), S)
    with open_slide(work.giant()) as slide, Review.open_or_create(work.fresh("a.cellseg"), slide) as review:
        yield Figure("Import from Python", seconds(partial(import_annotations, review, geojson)), S)


def _check_cells(review: Review, cells: int) -> None:
    if review.cell_count != cells:
        raise RuntimeError(f"{review.cell_count:,} of {cells:,} cells were imported")
