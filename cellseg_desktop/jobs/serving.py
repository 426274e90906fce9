"""The worker process's own side."""

import os
import signal
import sys
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection

from cellseg_desktop.jobs.requests import perform
from cellseg_desktop.jobs.threads import stand_back, usual_threads


def serve(connection: Connection) -> None:
    """Answer numbered requests until the other end closes, however it does. None withdraws a request."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C in a terminal is for the window to act on
    lower_priority()
    pools = {False: ThreadPoolExecutor(usual_threads()), True: ThreadPoolExecutor(1)}
    running: dict[int, Future] = {}
    sending = threading.Lock()

    def answer(number: int, future: Future) -> None:
        del running[number]
        if not future.cancelled():
            with sending, suppress(OSError):
                connection.send((number, future.exception() or future.result()))

    with suppress(EOFError, OSError):
        while True:
            number, request = connection.recv()
            if request:
                running[number] = started = pools[request.urgent].submit(perform, request)
                started.add_done_callback(partial(answer, number))
            elif withdrawn := running.get(number):
                withdrawn.cancel()
    os._exit(0)  # without waiting for tiles that nobody wants


def lower_priority() -> None:
    if sys.platform == "win32":
        import psutil

        psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
    else:
        os.nice(5)
        stand_back()
