"""How the window tells of a failure: plainly when it is expected, with details and a log when it is not."""

import logging
import platform
import sys
import threading
import traceback
from logging.handlers import RotatingFileHandler
from pathlib import Path

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QMessageBox, QWidget

from cellseg_desktop.errors import CellsegError, FileError
from cellseg_desktop.paths import data_folder

_LOG = logging.getLogger("cellseg_desktop")


def log_path() -> Path:
    return data_folder() / "cellseg.log"


def brief_text(error: Exception) -> str:
    """For a list of failures, where folders would only be in the way."""
    return f"{Path(error.path).name}: {error.cause}" if isinstance(error, FileError) else str(error) or repr(error)


class Failures(QObject):
    """Shows failures from any thread, without blocking the event loop, and each text once at a time."""

    _raised = Signal(object)

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self._window = window
        self._on_show: set[str] = set()
        self._raised.connect(self.show, Qt.ConnectionType.QueuedConnection)

    def catch_everything(self) -> None:
        """Take over errors that nothing else handles."""
        sys.excepthook = lambda _kind, error, _trace: self._raised.emit(error)
        threading.excepthook = lambda details: self._raised.emit(details.exc_value)

    def show(self, error: BaseException) -> None:
        is_expected = isinstance(error, CellsegError)
        text = str(error) if is_expected else "Something went wrong that should not have."
        if not is_expected:
            write_to_log(error)
        if text in self._on_show:
            return
        self._on_show.add(text)
        box = QMessageBox(QMessageBox.Icon.Warning, "CellSeg", text, QMessageBox.StandardButton.Ok, self._window)
        box.setTextFormat(Qt.TextFormat.PlainText)
        box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        box.finished.connect(lambda: self._on_show.discard(text))
        if not is_expected:
            details = "".join([f"{platform.platform()}\n", *traceback.format_exception(error)])
            box.setInformativeText(f"Edits that you made before are saved. The details are also in {log_path()}.")
            box.setDetailedText(details)
            copy = box.addButton("Copy details", QMessageBox.ButtonRole.ActionRole)
            copy.clicked.connect(lambda: QGuiApplication.clipboard().setText(details))
        box.open()


def write_to_log(error: BaseException) -> None:
    # Opened for each entry, since on Windows a file that another window holds open cannot be rotated.
    handler = RotatingFileHandler(log_path(), maxBytes=1_000_000, backupCount=1, encoding="utf-8", delay=True)
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    _LOG.addHandler(handler)
    _LOG.error("Unexpected error", exc_info=error)
    _LOG.removeHandler(handler)
    handler.close()
