"""The right to write a review, which one opener has at a time."""

import sqlite3
from contextlib import suppress
from pathlib import Path


class WriterLock:
    """An exclusive transaction on an empty, hidden database beside the review.

    SQLite's locks work on every system and across network shares, and they die with their process.
    Raises sqlite3.OperationalError when another has the lock or the folder cannot be written.
    """

    def __init__(self, review_path: Path) -> None:
        target = review_path.resolve()
        self._path = target.with_name(f".{target.name}.lock")
        self._holder = sqlite3.connect(self._path, timeout=0, isolation_level=None, check_same_thread=False)
        try:
            self._holder.execute("PRAGMA journal_mode = OFF")
            self._holder.execute("BEGIN EXCLUSIVE")
        except sqlite3.Error:
            self._holder.close()
            raise

    def release(self) -> None:
        self._holder.close()
        with suppress(OSError):
            self._path.unlink()
