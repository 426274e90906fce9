"""Slow work runs on other threads, and its result comes back on the event loop."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from threading import Semaphore
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, Signal

from cellseg_desktop.jobs.threads import stand_back, usual_threads

T = TypeVar("T")
_spare_cores = Semaphore(max(1, usual_threads() - 1))  # one is left for the frames
_TURN_SECONDS = 0.03  # Work that takes longer is waiting for a drive, and needs no core.


def in_turn(work: Callable[..., T], *arguments: Any) -> T:
    """For the pictures and tallies that follow each move and edit, which all at once would hold up the frame."""
    has_core = _spare_cores.acquire(timeout=_TURN_SECONDS)
    try:
        return work(*arguments)
    finally:
        if has_core:
            _spare_cores.release()


class Background(QObject):
    """A pool of threads. Errors that nobody asked to handle go to `failed`."""

    failed = Signal(object)
    _posted = Signal(object)

    def __init__(self, parent: QObject, threads: int = 4) -> None:
        super().__init__(parent)
        self._pool = ThreadPoolExecutor(threads, initializer=stand_back)
        self._pending: set[Future] = set()
        self._running: set[object] = set()
        self._waiting: dict[object, Callable[[], None]] = {}
        self._closed = False
        self._posted.connect(self._call, Qt.ConnectionType.QueuedConnection)

    @property
    def busy(self) -> bool:
        return bool(self._pending)

    def run(
        self,
        work: Callable[[], T],
        done: Callable[[T], object] = lambda _: None,
        failed: Callable[[Exception], object] | None = None,
        *,
        key: object = None,
    ) -> None:
        """Call `work` on a thread, then `done(result)` or `failed(error)` on the event loop.

        Work with one `key` runs one at a time, and only the newest request waits its turn.
        """
        if self._closed:
            return
        if key is not None:
            if key in self._running:
                self._waiting[key] = partial(self.run, work, done, failed, key=key)
                return
            self._running.add(key)
        future = self._pool.submit(work)
        self._pending.add(future)
        future.add_done_callback(lambda _: self.post(self._finish, future, done, failed or self.failed.emit, key))

    def post(self, function: Callable[..., object], *arguments: Any) -> None:
        """Call a function on the event loop, from any thread."""
        if not self._closed:
            self._posted.emit(partial(function, *arguments))

    def close(self) -> None:
        """Drop what has not started, and wait for the rest."""
        self._closed = True
        self._pool.shutdown(cancel_futures=True)
        self._pending.clear()

    def _call(self, function: Callable[[], object]) -> None:
        if not self._closed:
            function()

    def _finish(self, future: Future, done: Callable, failed: Callable, key: object) -> None:
        self._pending.discard(future)
        self._running.discard(key)
        if key in self._waiting:
            self._waiting.pop(key)()
        if (error := future.exception()) is None:
            done(future.result())
        else:
            failed(error)
