"""Work that is mostly Python, spread over this process and a few others, since threads would only take turns."""

import gc
import multiprocessing
import os
import pickle
import signal
import threading
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, ThreadPoolExecutor
from queue import SimpleQueue
from typing import Any, TypeVar

Share = TypeVar("Share")
Answer = TypeVar("Answer")
_work: Callable[[Any], Any]


def spread(work: Callable[[Share], Answer], shares: Iterable[Share], processes: int) -> Generator[Answer, None, None]:
    """The answers, in order. `work` is sent to each process once, and must bear being done again after a crash.

    Closing the iterator waits for the shares that have begun, so each should be short.
    """
    context = multiprocessing.get_context("spawn")
    with (
        ProcessPoolExecutor(processes - 1, context, _start, (pickle.dumps(work),)) as others,  # before it gains state
        ThreadPoolExecutor(processes) as couriers,
    ):
        free: SimpleQueue[Callable[[Share], Answer]] = SimpleQueue()
        free.put(work)
        for _ in range(processes - 1):
            free.put(lambda share: others.submit(_perform, share).result())

        def deliver(share: Share) -> Answer:
            worker = free.get()
            try:
                answer = worker(share)
            except BrokenExecutor:
                return deliver(share)
            except BaseException:
                free.put(worker)
                raise
            free.put(worker)
            return answer

        yield from couriers.map(deliver, shares)


def _start(work: bytes) -> None:
    global _work
    _work = pickle.loads(work)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the first process to act on
    threading.Thread(target=_end_with_parent, daemon=True).start()
    gc.set_threshold(20_000)


def _perform(share: Any) -> Any:
    return _work(share)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
