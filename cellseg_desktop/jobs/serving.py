"""The worker process's own side."""

import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache, partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

from cellseg_desktop.errors import CellsegError, FileError
from cellseg_desktop.jobs.threads import usual_threads
from cellseg_desktop.slides import Slide, open_slide


class Request(NamedTuple):
    task: Callable[..., Any]
    slide_path: Path
    scene: int
    fingerprint: str
    arguments: tuple[Any, ...]
    urgent: bool


def serve(connection: Connection) -> None:
    """Answer numbered requests until the other end closes, however it does. None withdraws a request."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C in a terminal is for the window to act on
    _lower_priority()
    pools = {False: ThreadPoolExecutor(usual_threads()), True: ThreadPoolExecutor(1)}
    running: dict[int, Future] = {}
    sending = threading.Lock()

    def answer(number: int, future: Future) -> None:
        del running[number]
        if not future.cancelled():
            with sending, suppress(OSError):
                connection.send((number, future.result()))

    with suppress(EOFError, OSError):
        while True:
            number, request = connection.recv()
            if request:
                running[number] = started = pools[request.urgent].submit(_perform, request)
                started.add_done_callback(partial(answer, number))
            elif withdrawn := running.get(number):
                withdrawn.cancel()
    os._exit(0)  # without waiting for tiles that nobody wants


_opening = threading.Lock()


def _perform(request: Request) -> Any:
    """The task's result, or its failure in a form that can cross a pipe."""
    try:
        with _opening:
            slide = _opened(request.slide_path, request.scene, request.fingerprint)
        return request.task(slide, *request.arguments)
    except CellsegError as error:
        return CellsegError(str(error))
    except MemoryError:
        return CellsegError("The computer ran out of memory. Finished work is kept: count again to go on.")
    except Exception:
        return RuntimeError(f"in the counting process:\n{traceback.format_exc()}")


@lru_cache(maxsize=2)
def _opened(path: Path, scene: int, fingerprint: str) -> Slide:
    slide = open_slide(path, scene)
    if slide.fingerprint != fingerprint:
        slide.close()
        raise FileError(path, "has changed since it was opened")
    return slide


def _lower_priority() -> None:
    if sys.platform == "win32":
        import psutil

        psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
    else:
        os.nice(5)
