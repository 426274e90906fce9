"""The cells of a case in the gallery's order: by class, with the unsure and the least sure first."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from cellseg_desktop.analysis.conventions import conventions_of
from cellseg_desktop.analysis.differential import is_marrow
from cellseg_desktop.analysis.fields import in_differential
from cellseg_desktop.analysis.schemes import Scheme
from cellseg_desktop.review import NEW, Case, CellClass, CellColumns, Review, ReviewView
from cellseg_desktop.review.classes import name_key, unused_colour

LEFT_OUT = "Cut by the edge, or outside the fields"
_BEYOND_THE_MODEL = ("mast cell", "megakaryocyte", "macrophage")
_ID_BITS = 44
_CELLS_ACROSS = 2.2  # the side of a picture, in typical cell widths
_POINT_UM, _POINT_PX = 28.0, 112.0  # the side where no cell has an outline


class Show(StrEnum):
    ALL = "All cells"
    PENDING = "Not yet confirmed"
    UNSURE = "Unsure only"


@dataclass(frozen=True)
class Group:
    cell_class: CellClass | None  # None for the cells that a differential leaves out
    counted: bool
    start: int
    stop: int

    @property
    def name(self) -> str:
        return self.cell_class.name if self.cell_class else LEFT_OUT

    @property
    def places(self) -> slice:
        return slice(self.start, self.stop)

    def __len__(self) -> int:
        return self.stop - self.start


def _no_numbers() -> NDArray[np.int64]:
    return np.zeros(0, np.int64)


@dataclass(frozen=True, eq=False)
class Sheet:
    reviews: tuple[Review, ...] = ()
    groups: tuple[Group, ...] = ()  # also those without cells
    cells: CellColumns = field(default_factory=CellColumns.empty)
    keys: NDArray[np.int64] = field(default_factory=_no_numbers)  # a cell's picture and id in one number
    # Cleared as soon as a key is pressed, so that the next key need not wait for a new sheet.
    pending: NDArray[np.bool_] = field(default_factory=lambda: np.zeros(0, bool))
    doubted: NDArray[np.int64] = field(default_factory=_no_numbers)  # keys of cells that are or were unsure
    sides: tuple[float, ...] = ()  # of a cell's picture in each review, in slide pixels

    def __len__(self) -> int:
        return len(self.keys)

    def picture_of(self, places: int | NDArray) -> NDArray[np.int64]:
        return self.keys[places] >> _ID_BITS

    def review_of(self, place: int) -> Review:
        return self.reviews[self.picture_of(place)]

    def group_of(self, place: int) -> Group:
        return next(group for group in self.groups if place < group.stop)

    def ids_by_review(self, places: NDArray) -> dict[Review, NDArray]:
        pictures, ids = self.picture_of(places), self.cells.ids[places]
        return {self.reviews[picture]: ids[pictures == picture] for picture in np.flatnonzero(np.bincount(pictures))}

    def places_of(self, review: Review, ids: NDArray) -> NDArray[np.intp]:
        if review not in self.reviews:
            return np.zeros(0, np.intp)
        return np.flatnonzero(np.isin(self.keys, _keys(self.reviews.index(review), ids)))

    def next_pending(self, after: int) -> int | None:
        """The next cell to confirm, going round to the top."""
        places = np.flatnonzero(self.pending)
        return int(places[np.searchsorted(places, after, "right") % len(places)]) if len(places) else None


def arrange(reviews: Sequence[Review], show: Show, before: Sheet) -> Sheet:
    """Cells that were unsure `before` keep their places when they are confirmed."""
    views = [review.snapshot() for review in reviews]
    scheme, parts = conventions_of(views).load_scheme(), [view.columns() for view in views]
    classes = [each for view in views for each in view.classes]
    marrow = is_marrow(Case(reviews))
    listed = listed_classes(classes, scheme)
    ranks = np.concatenate([_ranks(view, part, listed, marrow) for view, part in zip(views, parts, strict=True)])
    keys = np.concatenate([_keys(picture, part.ids) for picture, part in enumerate(parts)])
    cells = CellColumns.concatenate(parts)
    was_doubted = np.isin(keys, before.doubted if before.reviews == tuple(reviews) else [])
    doubted = cells.unsure | (was_doubted & (cells.confidence < 1))
    # The bits of a positive float rise with it, so one sort of whole numbers does for three columns.
    sureness = np.clip(cells.confidence, 0, 1).view(np.int32)
    order = np.argsort(ranks << 32 | (~doubted).astype(np.int64) << 31 | sureness, kind="stable")
    if show != Show.ALL:
        order = order[(cells.predicted if show == Show.PENDING else cells.unsure)[order]]
    edges = np.searchsorted(ranks[order], np.arange(len(listed) + 2)).tolist()
    groups = tuple(
        Group(each, each is not None and scheme.counts(each), start, stop)
        for each, start, stop in zip([*listed, None], edges, edges[1:], strict=False)
    )
    pending = (cells.predicted & (ranks < len(listed)))[order]
    return Sheet(tuple(reviews), groups, cells.take(order), keys[order], pending, keys[doubted], _sides(views, parts))


def _keys(picture: int, ids: NDArray) -> NDArray[np.int64]:
    return np.asarray(ids, np.int64) | picture << _ID_BITS


def listed_classes(classes: Sequence[CellClass], scheme: Scheme) -> list[CellClass]:
    """One class of each name, those in the denominator first. Marrow is also offered those that no model knows."""
    by_name: dict[str, CellClass] = {}
    for each in classes:
        by_name.setdefault(name_key(each.name), each)
    listed, known = list(by_name.values()), set(map(scheme.entry_for, classes))
    for entry in map(scheme.named, _BEYOND_THE_MODEL if scheme.is_marrow(classes) else ()):
        if entry and entry not in known:
            listed.append(CellClass(NEW, entry.name, unused_colour(listed), counted=entry.counted))
    return sorted(listed, key=lambda each: not scheme.counts(each))


def _ranks(view: ReviewView, cells: CellColumns, listed: Sequence[CellClass], marrow: bool) -> NDArray[np.int64]:
    """The group of each cell."""
    names = [name_key(each.name) for each in listed]
    by_id = np.zeros(max(view.contents.classes, default=0) + 1, np.int64)
    for each in view.classes:
        by_id[each.id] = names.index(name_key(each.name))
    ranks = by_id[cells.class_ids]
    return np.where(in_differential(view, cells), ranks, len(listed)) if marrow else ranks


def _sides(views: Sequence[ReviewView], parts: Sequence[CellColumns]) -> tuple[float, ...]:
    """One magnification for all the pictures of one scale, since size tells classes apart."""
    scales = [view.pixel_size.um_per_px if view.pixel_size else view.slide.box for view in views]
    sides = {}
    for scale in set(scales):
        areas = np.concatenate([part.areas for part, own in zip(parts, scales, strict=True) if own == scale])
        if areas.any():
            side = _CELLS_ACROSS * 2 * np.sqrt(np.median(areas[areas > 0]) / np.pi)
        else:
            side = _POINT_PX if isinstance(scale, tuple) else _POINT_UM / scale
        # In steps, so that an edit seldom has every picture read again.
        sides[scale] = float(2 ** (np.round(3 * np.log2(max(side, 8))) / 3))
    return tuple(sides[scale] for scale in scales)
