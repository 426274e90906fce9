"""Failures, as one line on standard error."""

import sys
import traceback

from cellseg_desktop.errors import CellsegError


def complain(text: str) -> None:
    print("cellseg:", " ".join(text.splitlines()), file=sys.stderr)


def explained(error: Exception) -> str:
    """What to tell the user. The details of a fault of ours go to a file."""
    if isinstance(error, CellsegError):
        return str(error)
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, MemoryError):
        return "the computer ran out of memory"
    from cellseg_desktop.paths import data_folder

    log = data_folder() / "last-error.log"
    log.write_text("".join(traceback.format_exception(error)), encoding="utf-8")
    return f"unexpected {type(error).__name__}: {error} (details are in {log})"
