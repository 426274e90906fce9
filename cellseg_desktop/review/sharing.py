"""A review has one writer, so the parts of a program that need it at once share one `Review`."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import RLock
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from cellseg_desktop.review import locate
from cellseg_desktop.review.review import OUTLINE_MEMORY, Review

if TYPE_CHECKING:
    from cellseg_desktop.slides import Slide


class SharedReviews:
    """Whoever is given a review closes it, and its file closes with the last of them. Any thread may ask."""

    def __init__(self) -> None:
        self._opening = RLock()
        self._writers: WeakValueDictionary[Path, Review] = WeakValueDictionary()

    def at(self, path: Path, outline_memory: int = OUTLINE_MEMORY) -> Review:
        return self._share_or(path, lambda: Review.open(path, outline_memory=outline_memory))

    def of(self, slide: "Slide", lab_folder: Path | None) -> Review:
        """As `locate.review_for`."""
        with self._opening:
            return self._share_or(locate.find_review(slide, lab_folder), lambda: locate.review_for(slide, lab_folder))

    def at_or_new(self, path: Path, slide: "Slide") -> Review:
        return self._share_or(path, lambda: Review.open_or_create(path, slide))

    def discard_if_blank(self, review: Review) -> None:
        """Delete a review that nothing was put in, unless it is still in use or has been opened again."""
        contents = review.contents
        work = contents.cells, contents.marks, contents.classes, contents.regions, contents.runs, contents.details
        with self._opening, suppress(OSError):
            if review.closed and self._writers.get(review.path.resolve()) is review and not any(work):
                review.path.unlink()
                locate.forget(review.slide)

    def _share_or(self, path: Path | None, open_it: Callable[[], Review]) -> Review:
        with self._opening:
            review = self._writers.get(path.resolve()) if path else None
            if review is None or not review.hold():
                review = open_it()
                if not review.read_only:
                    self._writers[review.path.resolve()] = review
            return review
