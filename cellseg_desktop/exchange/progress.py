"""How long work reports on itself, and is stopped."""

from collections.abc import Callable, Iterator

from cellseg_desktop.errors import CellsegError
from cellseg_desktop.review import Cells, ReviewView

_CELLS_AT_ONCE = 4000
# Told how many cells or shapes are done. It may raise, to stop the work with nothing changed.
OnProgress = Callable[[int], object]


class Watch:
    """The `OnProgress` of work that another thread follows, and may stop."""

    def __init__(self) -> None:
        self.done, self.stopped = 0, False

    def __call__(self, done: int) -> None:
        self.done = done
        if self.stopped:
            raise CellsegError("It was cancelled, and nothing was changed.")

    def stop(self) -> None:
        self.stopped = True


def unwatched(done: int) -> None:
    """The `OnProgress` of work that nobody follows."""


def watched_chunks(review: ReviewView, on_progress: OnProgress) -> Iterator[Cells]:
    done = 0
    for cells in review.chunks(_CELLS_AT_ONCE):
        on_progress(done)
        yield cells
        done += len(cells)
