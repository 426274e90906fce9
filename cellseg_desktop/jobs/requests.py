"""A task for another process, which has to open the slide for itself."""

import threading
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from cellseg_desktop.errors import CellsegError, FileError
from cellseg_desktop.slides import Slide, open_slide

# On Windows a file that is open cannot be moved or deleted, so an unused slide is soon closed.
IDLE_SECONDS = 4.0
_MOST_IDLE = 8


class SlideAddress(NamedTuple):
    path: Path
    scene: int
    fingerprint: str


class Request(NamedTuple):
    task: Callable[..., Any]
    slide: SlideAddress
    arguments: tuple[Any, ...]
    urgent: bool = False

    @classmethod
    def of(cls, task: Callable[..., Any], slide: Slide, *arguments: Any, urgent: bool = False) -> "Request":
        return cls(task, SlideAddress(slide.path.absolute(), slide.scene, slide.fingerprint), arguments, urgent)


def perform(request: Request) -> Any:
    """The task's result. A failure is raised in a form that can be sent back."""
    try:
        with _SLIDES.borrowed(request.slide) as slide:
            return request.task(slide, *request.arguments)
    except FileError as error:
        raise FileError(error.path, error.cause) from None
    except CellsegError as error:
        raise CellsegError(str(error)) from None
    except MemoryError:
        raise CellsegError("The computer ran out of memory. Finished work is kept: count again to go on.") from None
    except Exception:
        raise RuntimeError(f"in the counting process:\n{traceback.format_exc()}") from None


class _OpenSlides:
    """Keeps each slide open from one task to the next."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._slides: dict[SlideAddress, Slide] = {}
        self._users: Counter[SlideAddress] = Counter()
        self._idle: dict[SlideAddress, threading.Timer] = {}  # longest idle first

    @contextmanager
    def borrowed(self, address: SlideAddress) -> Iterator[Slide]:
        with self._lock:
            if timer := self._idle.pop(address, None):
                timer.cancel()
            if address not in self._slides:
                self._slides[address] = _open(address)
            self._users[address] += 1
        try:
            yield self._slides[address]
        finally:
            self._give_back(address)

    def _give_back(self, address: SlideAddress) -> None:
        with self._lock:
            self._users[address] -= 1
            if not self._users[address]:
                self._idle[address] = timer = threading.Timer(IDLE_SECONDS, self._close_if_idle, [address])
                timer.daemon = True
                timer.start()
            surplus = list(self._idle)[:-_MOST_IDLE]
        for each in surplus:
            self._close_if_idle(each)

    def _close_if_idle(self, address: SlideAddress) -> None:
        with self._lock:
            if timer := self._idle.pop(address, None):
                timer.cancel()
                del self._users[address]
                self._slides.pop(address).close()


def _open(address: SlideAddress) -> Slide:
    slide = open_slide(address.path, address.scene)
    if slide.fingerprint != address.fingerprint:
        slide.close()
        raise FileError(address.path, "has changed since it was opened")
    return slide


_SLIDES = _OpenSlides()
