"""The fields that a differential is counted in: those marked on a slide, or else the whole picture."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from cellseg_desktop.analysis.counts import count_classes
from cellseg_desktop.analysis.measurements import touches_edge
from cellseg_desktop.geometry import Box
from cellseg_desktop.geometry.shapes import as_shape, holds
from cellseg_desktop.review import NEW, CellColumns, Edit, Kind, Region, ReviewView, Role
from cellseg_desktop.review.regions import counted_part

R = TypeVar("R", bound=ReviewView)
_LARGEST_CAMERA_MM2, _LARGEST_CAMERA_PIXELS = 1.0, 30_000_000
_NO_PARTICLE = "no_particle"
_LOOKED_OVER = "looked_over"  # the last count before a person looked over the whole picture


@dataclass(frozen=True)
class Field(Generic[R]):
    review: R
    region: Region | None  # None for the whole picture

    @property
    def name(self) -> str:
        return self.region.name if self.region else self.review.slide.name

    @property
    def shape(self) -> BaseGeometry:
        return self.region.shape if self.region else as_shape(self.review.slide.box)

    @property
    def dropped(self) -> bool:
        return self.region is not None and not self.region.included

    @property
    def checked(self) -> bool:
        """Whether a person has looked it over for missed cells. Counting a picture again takes that back."""
        if self.region:
            return self.region.checked
        return self.review.details.get(_LOOKED_OVER) == _last_run(self.review) and self.can_be_accepted

    @property
    def can_be_accepted(self) -> bool:
        """A whole picture cannot while part of it is uncounted, as when only a view of a scan was counted."""
        return self.region is not None or not count_classes(self.review).partial

    @property
    def without_particles(self) -> bool:
        """Whether it was chosen on a smear where no marrow particle was found."""
        return self.region is not None and _NO_PARTICLE in self.region.notes

    def accept(self) -> Edit:
        if self.region:
            return Edit("Accept field", regions=(replace(self.region, checked=True, included=True),))
        return Edit("Accept field", details={_LOOKED_OVER: _last_run(self.review)})

    def drop(self) -> Edit:
        """The field stays on the slide, so that it is not chosen again."""
        region = self.region or Region(NEW, "Field 1", self.shape, Kind.RECTANGLE, role=Role.FIELD)
        return Edit("Drop field", regions=(replace(region, included=False, checked=False),))


def is_camera_field(review: ReviewView) -> bool:
    """Whether a picture is small enough to be counted whole."""
    pixels, size = review.slide.box.area, review.pixel_size
    return pixels * size.um_per_px**2 / 1e6 <= _LARGEST_CAMERA_MM2 if size else pixels <= _LARGEST_CAMERA_PIXELS


def fields_of(reviews: Iterable[R]) -> list[Field[R]]:
    """Dropped ones too."""
    return [Field(review, region) for review in reviews for region in marked_fields(review) or (None,)]


def marked_fields(review: ReviewView) -> Sequence[Region]:
    return [region for region in review.regions if region.role == Role.FIELD and region.shape.area]


def counted_area(review: ReviewView) -> BaseGeometry | None:
    """The marked fields that are not dropped, or None if none is marked."""
    marked = marked_fields(review)
    return shapely.union_all([region.shape for region in marked if region.included]) if marked else None


def in_differential(review: ReviewView, cells: CellColumns) -> NDArray[np.bool_]:
    """Which cells are centred in a field, and not cut by the picture's edge."""
    scope = counted_part(review.regions, counted_area(review))
    return holds(scope, cells.centres) & ~touches_edge(cells, review.slide.box)


def add_fields(review: ReviewView, boxes: Sequence[Box], *, without_particles: bool = False) -> Edit:
    first, notes = len(marked_fields(review)) + 1, {_NO_PARTICLE: True} if without_particles else {}
    regions = tuple(
        Region(NEW, f"Field {number}", as_shape(box), Kind.RECTANGLE, role=Role.FIELD, notes=notes)
        for number, box in enumerate(boxes, first)
    )
    return Edit("Add field" if len(boxes) == 1 else f"Add {len(boxes)} fields", regions=regions)


def _last_run(review: ReviewView) -> int:
    return max(review.contents.runs, default=0)
