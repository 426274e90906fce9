"""Named shapes on a slide, and the part of the slide that they leave to be counted."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

import shapely
from shapely.geometry.base import BaseGeometry

from cellseg_desktop.geometry.mend import only_areas
from cellseg_desktop.review.grid import EVERYWHERE


class Kind(StrEnum):
    """How a region was drawn, which decides the handles that edit it."""

    RECTANGLE = "rectangle"
    ELLIPSE = "ellipse"
    POLYGON = "polygon"
    BRUSHED = "brushed"
    POINTS = "points"
    LINE = "line"


class Role(StrEnum):
    """What a region is for. Only an AREA changes the counts."""

    AREA = "area"
    FIELD = "field"  # where a differential is counted
    COMPLETE = "complete"  # every cell in it is outlined, so it can train a model
    MARROW = "marrow"
    FAT = "fat"
    BONE = "bone"
    NOTE = "note"  # only shown and exported


MASK_NAMES = {Role.MARROW: "Haemopoietic tissue", Role.FAT: "Fat", Role.BONE: "Bone"}


@dataclass(frozen=True)
class Region:
    id: int
    name: str
    shape: BaseGeometry
    kind: Kind = Kind.POLYGON
    included: bool = True
    role: Role = Role.AREA
    checked: bool = False  # a person has looked over this field, or accepted this mask
    uuid: str = ""  # one that came with an import
    class_name: str = ""  # likewise
    notes: Mapping[str, Any] = field(default_factory=dict, hash=False)  # any JSON

    @property
    def limits_counts(self) -> bool:
        return self.role == Role.AREA and self.kind not in (Kind.POINTS, Kind.LINE)


def counted_part(regions: Iterable[Region], within: BaseGeometry | None = None) -> BaseGeometry:
    """What counts of `within`, or of everything: the included regions if there are any, less the excluded ones."""
    areas = [region for region in regions if region.limits_counts]
    included = [region.shape for region in areas if region.included]
    chosen = shapely.union_all(included) if included else EVERYWHERE
    excluded = shapely.union_all([region.shape for region in areas if not region.included])
    return only_areas([chosen if within is None else chosen & within])[0] - excluded
