"""The right to write a review, which one opener has at a time."""

import sqlite3
import weakref
from contextlib import suppress
from pathlib import Path


class WriterLock:
    """An exclusive transaction on an empty, hidden database beside the review.

    SQLite's locks work on every system and across network shares, and they die with their process.
    Raises sqlite3.Error when another has the lock or the folder cannot be written.
    """

    def __init__(self, review_path: Path) -> None:
        target = review_path.resolve()
        path = target.with_name(f".{target.name}.lock")
        holder = sqlite3.connect(path, timeout=0, isolation_level=None, check_same_thread=False)
        try:
            holder.execute("PRAGMA journal_mode = OFF")
            holder.execute("BEGIN EXCLUSIVE")
        except sqlite3.Error:
            holder.close()
            raise
        # As a finalizer, this also tidies up after a script that never closes its review.
        self.release = weakref.finalize(self, _release, holder, path)


def _release(holder: sqlite3.Connection, path: Path) -> None:
    holder.close()
    with suppress(OSError):
        path.unlink()
