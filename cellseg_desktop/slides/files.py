"""Reading a slide's bytes from many threads at once."""

import hashlib
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from io import FileIO
from pathlib import Path
from threading import Lock
from typing import Generic, TypeVar

from cellseg_desktop.slides.faults import SlideUnavailableError

T = TypeVar("T")
_SAMPLE_BYTES, _SAMPLES, _HASHED_WHOLE = 1 << 17, 5, 1 << 22


class Once(Generic[T]):
    """A value that is made on first use, by one thread while the others wait. A failure is tried again."""

    def __init__(self, make: Callable[[], T]) -> None:
        self._make, self._lock = make, Lock()
        self._made: list[T] = []

    def __call__(self) -> T:
        with self._lock:
            if not self._made:
                self._made.append(self._make())
            return self._made[0]


class SharedFile:
    """Each read borrows its own handle, so that a slow one holds up no other."""

    def __init__(self, path: Path) -> None:
        self.path, self.size = path.absolute(), path.stat().st_size
        self._idle: deque[FileIO] = deque()
        self._closed = False

    def read(self, offset: int, length: int) -> bytes:
        if offset + length > self.size:
            raise ValueError("the data lies past the end of the file")
        try:
            handle = self._borrow()
            with ExitStack() as on_failure:
                on_failure.enter_context(handle)
                handle.seek(offset)
                data = b""
                while len(data) < length:
                    if not (more := handle.read(length - len(data))):
                        raise OSError("it has changed since it was opened")
                    data += more
                on_failure.pop_all()
        except OSError as error:
            self._drop_handles()  # they are stale once a drive has gone
            raise unavailable(self.path, error) from error
        self._idle.append(handle)
        if self._closed:
            self._drop_handles()
        return data

    def read_spans(self, spans: Iterable[tuple[int, int]]) -> list[memoryview]:
        """The bytes of each (offset, length), with neighbours fetched in one read."""
        runs: list[list[tuple[int, int]]] = []
        for span in spans:
            if runs and 0 <= span[0] - sum(runs[-1][-1]) <= 64:
                runs[-1].append(span)
            else:
                runs.append([span])
        pieces = []
        for run in runs:
            start = run[0][0]
            data = memoryview(self.read(start, sum(run[-1]) - start))
            pieces += [data[offset - start : offset - start + length] for offset, length in run]
        return pieces

    def check_reachable(self) -> None:
        """Tell a lost drive from damage, after a library that reads by itself has failed."""
        self._drop_handles()
        self.read(0, 1)

    def digest(self) -> str:
        """A hash of the length and of samples throughout, so quick at any size."""
        spans = [(0, self.size)]
        if self.size > _HASHED_WHOLE:
            spans = [((self.size - _SAMPLE_BYTES) * i // (_SAMPLES - 1), _SAMPLE_BYTES) for i in range(_SAMPLES)]
        return hashlib.sha256(b"".join([b"%d" % self.size, *self.read_spans(spans)])).hexdigest()[:32]

    def close(self) -> None:
        self._closed = True
        self._drop_handles()

    def _borrow(self) -> FileIO:
        if self._closed:
            raise SlideUnavailableError(self.path, "the slide has been closed")
        with suppress(IndexError):
            return self._idle.pop()
        if self.path.stat().st_size != self.size:
            raise OSError("it has changed since it was opened")
        return FileIO(self.path)

    def _drop_handles(self) -> None:
        with suppress(IndexError, OSError):
            while True:
                self._idle.pop().close()


class OpenFiles(ExitStack):
    """Everything that one slide holds open."""

    def __init__(self) -> None:
        super().__init__()
        self._shared: dict[Path, SharedFile] = {}

    def shared(self, path: Path) -> SharedFile:
        if path not in self._shared:
            self._shared[path] = SharedFile(path)
            self.callback(self._shared[path].close)
        return self._shared[path]


def unavailable(path: Path, error: OSError) -> SlideUnavailableError:
    cause = error.strerror or error
    return SlideUnavailableError(path, f"can no longer be read ({cause}); check that its drive is connected")
