"""Reading a slide's bytes from many threads at once."""

import hashlib
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from io import FileIO
from pathlib import Path
from threading import Lock
from typing import Generic, TypeVar

from cellseg_desktop.slides.faults import SlideUnavailableError

T = TypeVar("T")
_CHUNK = 1 << 22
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
        status = path.stat()
        self.path, self.size, self._modified = path.absolute(), status.st_size, status.st_mtime_ns
        self._digest = ""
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
            hint = "" if isinstance(error, PermissionError) else "; check that its drive is connected"
            raise SlideUnavailableError(self.path, f"cannot be read ({error.strerror or error}){hint}") from error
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

    def chunks(self, offset: int, length: int) -> Iterator[bytes]:
        for start in range(offset, offset + length, _CHUNK):
            yield self.read(start, min(_CHUNK, offset + length - start))

    def check_reachable(self) -> None:
        """Tell a lost drive from damage, after a library that reads by itself has failed."""
        self._drop_handles()
        self.read(0, 1)

    def digest(self) -> str:
        """A hash of the length and of samples throughout, so quick at any size."""
        if not self._digest:
            spans = [(0, self.size)]
            if self.size > _HASHED_WHOLE:
                spans = [((self.size - _SAMPLE_BYTES) * i // (_SAMPLES - 1), _SAMPLE_BYTES) for i in range(_SAMPLES)]
            self._digest = hashlib.sha256(b"".join([b"%d" % self.size, *self.read_spans(spans)])).hexdigest()[:32]
        return self._digest

    def version(self) -> str:
        """A name for things made from this file, which any edit to it changes."""
        return f"{self.digest()}{self._modified:x}"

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


def inflate(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """One zlib stream, in pieces of bounded size."""
    inflater = zlib.decompressobj()
    for data in chunks:
        while not inflater.eof and (piece := inflater.decompress(data, _CHUNK)):
            data = inflater.unconsumed_tail
            yield piece
