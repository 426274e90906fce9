"""Plugs the Report button and the Marrow panel into a window."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from cellseg_desktop.gui.actions import Action
from cellseg_desktop.gui.main_window import MainWindow
from cellseg_desktop.gui.reporting.marrow_panel import MarrowPanel


def install(window: MainWindow) -> None:
    report = Action(
        "Report",
        partial(_report, window),
        "Ctrl+P",
        "mdi6.file-document-outline",
        "Preview a report, and save it as PDF, Excel, CSV or JSON",
        enabled_when=lambda: window.document.is_open or _lister(window) is not None,
    )
    window.add_actions("File", [report], toolbar=True)
    window.add_panel("Marrow", MarrowPanel(window), upper=True)


def _lister(window: MainWindow) -> Callable[[], tuple[Sequence[Path], Sequence[Path]]] | None:
    """A page with a `reviews_to_report` method says itself what a report is about."""
    return getattr(window.pages.currentWidget(), "reviews_to_report", None)


def _report(window: MainWindow) -> None:
    from cellseg_desktop.gui.reporting.dialog import open_report

    if listed := _lister(window):
        open_report(window, *listed())
    else:
        open_report(window, [review.path for review in window.document.case.reviews])
