"""Start the window."""

import gc
import sys
from pathlib import Path

# Threads take turns with the interpreter. At Python's usual 5 ms, a frame would wait many times for a tile's thread.
THREAD_TURN_SECONDS = 0.0002


def run(path: str | Path | None = None, count_sample: bool = False) -> int:
    # These come before Qt, whose import hook reads the source of every module that is imported after it.
    import cellseg_desktop.review  # noqa: F401, I001

    from PySide6.QtWidgets import QApplication

    from cellseg_desktop.gui import welcome
    from cellseg_desktop.gui.parts import build_window
    from cellseg_desktop.gui.theme import application_icon

    sys.setswitchinterval(THREAD_TURN_SECONDS)
    application = QApplication.instance() or QApplication(["cellseg"])
    QApplication.setApplicationName("CellSeg")
    QApplication.setDesktopFileName("cellseg")
    QApplication.setWindowIcon(application_icon())
    window = build_window()
    window.failures.catch_everything()
    if path:
        window.opener.open(Path(path))
    elif count_sample:
        welcome.count_sample(window)
    window.show()
    # A full collection over all that was imported would stall the event loop.
    gc.freeze()
    return application.exec()
