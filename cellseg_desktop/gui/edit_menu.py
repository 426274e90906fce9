"""Undo and redo, on the pages where their effect can be seen."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QToolButton

from cellseg_desktop.gui.actions import Action
from cellseg_desktop.gui.main_window import MainWindow


def install(window: MainWindow) -> None:
    document = window.document
    undo = Action(
        "Undo",
        partial(_with_wait_cursor, document.undo),
        "Ctrl+Z",
        "mdi6.undo",
        enabled_when=lambda: window.shows_panels and document.case.undo_label is not None,
        text_when=lambda: f"Undo {document.case.undo_label or ''}".strip(),
    )
    redo = Action(
        "Redo",
        partial(_with_wait_cursor, document.redo),
        "Ctrl+Shift+Z; Ctrl+Y",
        "mdi6.redo",
        enabled_when=lambda: window.shows_panels and document.case.redo_label is not None,
        text_when=lambda: f"Redo {document.case.redo_label or ''}".strip(),
    )
    for action in window.add_actions("Edit", [undo, redo], toolbar=True):
        button = window.toolbar.widgetForAction(action)
        assert isinstance(button, QToolButton)
        button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonIconOnly)


def _with_wait_cursor(step: Callable[[], None]) -> None:
    """Taking back the count of a whole slide lasts seconds."""
    QGuiApplication.setOverrideCursor(Qt.CursorShape.WaitCursor)
    try:
        step()
    finally:
        QGuiApplication.restoreOverrideCursor()
