"""The process that runs models for the window, which would stall if they ran in its own."""

import itertools
import multiprocessing
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from cellseg_desktop.errors import CellsegError
from cellseg_desktop.jobs.requests import Request
from cellseg_desktop.jobs.serving import serve
from cellseg_desktop.slides import Slide

T = TypeVar("T")
_STOPPED = "The counting process stopped, perhaps for lack of memory. Finished work is kept: count again to go on."


class Worker:
    """Runs `task(slide, *arguments)` in another process, which starts on first use and again after it has died.

    No method waits for that process, so all are safe on an event loop.
    """

    def __init__(self) -> None:
        self._link: _Link | None = None
        self._lock = threading.Lock()

    def submit(self, task: Callable[..., T], slide: Slide, /, *arguments: Any, urgent: bool = False) -> Future[T]:
        """An urgent task does not wait behind the others."""
        with self._lock:
            if self._link is None or self._link.ended:
                self._link = _Link()
            return self._link.send(Request.of(task, slide, *arguments, urgent=urgent))

    @property
    def pid(self) -> int | None:
        return self._link.process.pid if self._link and not self._link.ended else None

    def close(self) -> None:
        """End the process, and fail whatever it had not finished."""
        with self._lock:
            if self._link:
                self._link.end()


class _Link:
    """One process, with a thread that starts it and writes to it, and another that reads its answers."""

    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._connection, self._far_end = context.Pipe()
        self.process = context.Process(target=serve, args=(self._far_end,), name="cellseg worker", daemon=True)
        self.ended = False
        self._numbers = itertools.count()
        self._waiting: dict[int, Future] = {}
        self._outbox: queue.SimpleQueue[tuple[int, Request | None] | None] = queue.SimpleQueue()
        threading.Thread(target=self._write, name="to the worker", daemon=True).start()

    def send(self, request: Request) -> Future:
        number, future = next(self._numbers), Future[Any]()
        self._waiting[number] = future
        future.add_done_callback(partial(self._forget, number))
        self._outbox.put((number, request))
        if self.ended:
            self.end()
        return future

    def end(self) -> None:
        self.ended = True
        self._outbox.put(None)
        for future in list(self._waiting.values()):
            _settle(future, CellsegError(_STOPPED))

    def _forget(self, number: int, future: Future) -> None:
        del self._waiting[number]
        if future.cancelled():
            self._outbox.put((number, None))

    def _write(self) -> None:
        try:
            with suppress(OSError):
                with self._far_end:
                    self.process.start()
                threading.Thread(
                    target=self._read, args=(self._connection,), name="from the worker", daemon=True
                ).start()
                for message in iter(self._outbox.get, None):
                    self._connection.send(message)
        finally:
            self.end()
            if self.process.pid:
                self.process.kill()
                self.process.join()

    def _read(self, connection: Connection) -> None:
        try:
            with suppress(EOFError, OSError):
                while True:
                    number, answer = connection.recv()
                    if future := self._waiting.get(number):
                        _settle(future, answer)
        finally:
            self.end()


def _settle(future: Future, answer: object) -> None:
    with suppress(InvalidStateError):  # cancelled meanwhile
        if isinstance(answer, Exception):
            future.set_exception(answer)
        else:
            future.set_result(answer)


_SHARED = Worker()


def shared_worker() -> Worker:
    """The one worker of this process, kept warm between counts."""
    return _SHARED
