"""Start the window."""

import gc
import os
import signal
import sys
from pathlib import Path

from PySide6.QtCore import QEvent, Signal
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QApplication

from cellseg_desktop.gui import welcome
from cellseg_desktop.gui.parts import build_window
from cellseg_desktop.gui.theme import application_icon

# At Python's usual 5 ms, one frame would wait many times over for the threads that make tiles.
THREAD_TURN_SECONDS = 0.0002


class Application(QApplication):
    file_opened = Signal(object)  # macOS hands over a double-clicked file as an event, not as an argument

    def __init__(self) -> None:
        # Qt would share each scaled picture among threads, and a frame would wait for those that find no free core.
        os.environ.setdefault("QT_NO_GUI_THREADPOOL", "1")
        # macOS also sends each argument as a file to open, unless Qt knows it. Elsewhere, one that is not UTF-8
        # would crash Qt.
        super().__init__(sys.argv if sys.platform == "darwin" else ["cellseg"])
        self.setApplicationName("CellSeg")
        self.setDesktopFileName("cellseg")
        self.setWindowIcon(application_icon())

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QFileOpenEvent):
            self.file_opened.emit(Path(event.file()))
        return super().event(event)


def run(path: str | Path | None = None, count_sample: bool = False) -> int:
    application = Application()
    window = build_window()
    window.failures.catch_everything()
    application.file_opened.connect(window.opener.open)
    signal.signal(signal.SIGINT, lambda *_: window.background.post(window.close))
    share_the_interpreter()
    if path:
        window.opener.open(Path(path))
    elif count_sample:
        welcome.count_sample(window)
    window.show()
    return application.exec()


def share_the_interpreter() -> None:
    """Keep other threads, and collections of all that was imported, from stalling the event loop."""
    sys.setswitchinterval(THREAD_TURN_SECONDS)
    gc.freeze()
