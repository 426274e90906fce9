"""The small picture of each cell, read on other threads and kept while there is room."""

import threading
from collections.abc import Callable, Hashable, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import islice

import numpy as np
from cachetools import LRUCache
from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QImage

from cellseg_desktop.geometry import Box
from cellseg_desktop.geometry.masks import paint_labels
from cellseg_desktop.gui.background import Background, in_turn
from cellseg_desktop.gui.gallery.sheet import Sheet
from cellseg_desktop.gui.view.images import image_of
from cellseg_desktop.review import Cells, Review
from cellseg_desktop.slides import Slide

_ROOM = 160 * 2**20
_THREADS, _BATCH = 2, 8
_VEIL = 5  # the surroundings are paler by one part in this many, which shows what the outline holds


class CellPictures(QObject):
    arrived = Signal(object, object)  # a sheet, and places in it
    failed = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._background = Background(self, _THREADS)
        self._images: LRUCache[Hashable, QImage] = LRUCache(_ROOM, QImage.sizeInBytes)
        self._sheet, self._size = Sheet(), 0
        self._wanted: dict[Hashable, int] = {}
        self._loading: set[Hashable] = set()
        self._unreadable: set[Review] = set()
        self._jobs = 0
        self._slides = _OpenSlides()

    def get(self, sheet: Sheet, places: Sequence[int], size: int) -> list[QImage | None]:
        return [self._images.get(key) for key in _keys(sheet, places, size)]

    def want(self, sheet: Sheet, places: Sequence[int], size: int) -> None:
        """Read these in order, `size` pixels a side, in place of whatever was wanted before."""
        self._sheet, self._size = sheet, size
        keys = zip(_keys(sheet, places, size), places, strict=True)
        self._wanted = {key: place for key, place in keys if key not in self._images and key not in self._loading}
        self._load_more()

    def release(self) -> None:
        """Let go of the slides' files, and try again those that failed."""
        self._wanted.clear()
        self._unreadable.clear()
        if not self._jobs:
            self._slides.close()

    def close(self) -> None:
        self._background.close()
        self._slides.close()

    def _load_more(self) -> None:
        while self._wanted and self._jobs < _THREADS:
            sheet = self._sheet
            # One picture at a time, since a camera's file is decoded whole.
            picture = int(sheet.picture_of(next(iter(self._wanted.values()))))
            keys = list(islice((key for key, at in self._wanted.items() if sheet.picture_of(at) == picture), _BATCH))
            places, review = [self._wanted.pop(key) for key in keys], sheet.reviews[picture]
            if review not in self._unreadable:
                self._jobs += 1
                self._loading.update(keys)
                ids = sheet.cells.ids[places].tolist()
                work = partial(in_turn, _read, self._slides.of, review, ids, sheet.sides[picture], self._size)
                done = partial(self._show, sheet, places, keys)
                self._background.run(work, done, partial(self._give_up, keys, review))

    def _keep(self, keys: Sequence[Hashable], images: Sequence[QImage | None]) -> None:
        self._jobs -= 1
        self._loading.difference_update(keys)
        self._images.update((key, image) for key, image in zip(keys, images, strict=False) if image is not None)
        self._load_more()

    def _show(self, sheet: Sheet, places: list[int], keys: Sequence[Hashable], images: Sequence[QImage | None]) -> None:
        self._keep(keys, images)
        self.arrived.emit(sheet, places)

    def _give_up(self, keys: Sequence[Hashable], review: Review, error: Exception) -> None:
        is_news = not self._unreadable and review in self._sheet.reviews
        self._unreadable.add(review)
        self._keep(keys, [])
        if is_news:
            self.failed.emit(error)


class _OpenSlides:
    """The gallery's own, so that they stay open while the window moves from one picture of a case to another."""

    def __init__(self) -> None:
        self._lock, self._stack = threading.Lock(), ExitStack()
        self._open: dict[Review, Slide] = {}

    def of(self, review: Review) -> Slide:
        with self._lock:
            if review not in self._open:
                self._open[review] = self._stack.enter_context(review.open_slide())
            return self._open[review]

    def close(self) -> None:
        self._open.clear()
        self._stack.close()


def _keys(sheet: Sheet, places: Sequence[int], size: int) -> list[Hashable]:
    """Each changes when the outline does."""
    cells, pictures = sheet.cells.take(places), sheet.picture_of(np.array(places, np.intp)).tolist()
    return [
        (sheet.reviews[picture].slide.fingerprint, sheet.sides[picture], size, area, *bounds)
        for picture, area, bounds in zip(pictures, cells.areas.tolist(), cells.bounds.tolist(), strict=True)
    ]


def _read(
    slide_of: Callable[[Review], Slide], review: Review, ids: Sequence[int], side: float, size: int
) -> list[QImage | None]:
    """None for a cell that was deleted meanwhile."""
    slide, cells = slide_of(review), (review.cells_with([each]) for each in ids)
    return [_picture(slide, cell, side, size) if cell else None for cell in cells]


def _picture(slide: Slide, cell: Cells, side: float, size: int) -> QImage:
    downsample = max(side, 1.1 * max(cell.box.width, cell.box.height)) / size
    x, y = (round(each / downsample - size / 2) for each in cell.box.centre)
    box = Box(x, y, size, size)
    pixels = slide.read_marked(box, downsample)[0]
    if cell.areas[0]:
        outside = paint_labels(cell.outlines.transformed(1 / downsample, 0, 0), box) == 0
        pixels = np.where(outside[..., None], pixels + (255 - pixels) // _VEIL, pixels)
    return image_of(pixels)
