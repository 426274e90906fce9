"""The mask of haemopoietic tissue, fat and bone on a section: what it measures, and the edits that change it.

The mask is kept as regions that do not overlap. Each covers little ground, so that a brush stroke changes little.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import shapely
from shapely.geometry.base import BaseGeometry

from cellseg_desktop.analysis.counts import MEGAPIXEL, MM2, Counts, count_classes, pooled
from cellseg_desktop.geometry.shapes import as_shape
from cellseg_desktop.review import NEW, Edit, Kind, Region, ReviewView, Role
from cellseg_desktop.review.editing.pieces import tidied, united
from cellseg_desktop.review.editing.placing import Refusal
from cellseg_desktop.review.regions import MASK_NAMES, counted_part


@dataclass(frozen=True)
class MarrowArea:
    haemopoietic: float
    fat: float
    bone: float
    unit: str  # MM2, or MEGAPIXEL when there is no pixel size
    counts: Counts  # in haemopoietic tissue and fat, with densities over those two
    accepted: bool  # until a person accepts the mask, all of this is an estimate

    @property
    def cellularity(self) -> float | None:
        """In percent. Bone is in neither part of the fraction."""
        marrow = self.haemopoietic + self.fat
        return 100 * self.haemopoietic / marrow if marrow else None


def mask_of(review: ReviewView) -> list[Region]:
    return [region for region in review.regions if region.role in MASK_NAMES and region.shape.area]


def is_accepted(mask: Sequence[Region]) -> bool:
    return bool(mask) and all(region.checked for region in mask)


def marrow_area_of(review: ReviewView) -> MarrowArea | None:
    """As the included and excluded regions allow. None without a mask."""
    review = review.snapshot()
    if not (mask := mask_of(review)):
        return None
    scope, size = counted_part(review.regions), review.pixel_size
    scale = (size.um_per_px**2 if size else 1) / 1e6
    haemopoietic, fat, bone = (
        scale * sum(_area_in(scope, region.shape) for region in mask if region.role == role) for role in MASK_NAMES
    )
    counts = count_classes(review, tidied(shapely.union_all([each.shape for each in mask if each.role != Role.BONE])))
    if counts.begun and not counts.partial:
        # A finished count skips empty fat that it takes for glass. The mask says that it is marrow.
        classes = tuple(replace(each, in_analysed_area=each.count) for each in counts.classes)
        counts = pooled([replace(counts, classes=classes, analysed_area=haemopoietic + fat)])
    return MarrowArea(haemopoietic, fat, bone, MM2 if size else MEGAPIXEL, counts, is_accepted(mask))


def pooled_marrow(parts: Sequence[MarrowArea]) -> MarrowArea | None:
    """None for no masks, or for masks in different units."""
    if len({part.unit for part in parts}) != 1:
        return None
    return MarrowArea(
        sum(part.haemopoietic for part in parts),
        sum(part.fat for part in parts),
        sum(part.bone for part in parts),
        parts[0].unit,
        pooled([part.counts for part in parts]),
        all(part.accepted for part in parts),
    )


def add_mask(pieces: Iterable[tuple[Role, BaseGeometry]]) -> Edit:
    if not (regions := tuple(_piece(role, shape) for role, shape in pieces if not shape.is_empty)):
        raise Refusal("No tissue was found, so there is no mask to propose.")
    return Edit("Propose marrow mask", regions=regions)


def brush_mask(review: ReviewView, covered: BaseGeometry, role: Role | None) -> Edit:
    """Give what a stroke covers to one part of the mask, or with None to no part."""
    mask, covered = mask_of(review), tidied(covered & as_shape(review.slide.box))
    touched = [region for region in mask if region.shape.intersects(covered)]
    if covered.is_empty or not (role or touched):
        raise Refusal("There is nothing to change there.")
    grown = next((region for region in touched if region.role == role), None)
    changed = [
        replace(region, shape=tidied(united([region.shape, covered]) if region is grown else region.shape - covered))
        for region in touched
    ]
    if role and not grown:
        changed.append(replace(_piece(role, covered), checked=is_accepted(mask)))
    return Edit(
        "Brush marrow mask",
        regions=tuple(region for region in changed if not region.shape.is_empty),
        removed_regions=tuple(region for region in changed if region.shape.is_empty),
    )


def accept_mask(review: ReviewView) -> Edit:
    return Edit("Accept marrow mask", regions=tuple(replace(region, checked=True) for region in mask_of(review)))


def remove_mask(review: ReviewView) -> Edit:
    return Edit("Remove marrow mask", removed_regions=tuple(mask_of(review)))


def _piece(role: Role, shape: BaseGeometry) -> Region:
    return Region(NEW, MASK_NAMES[role], shape, Kind.BRUSHED, role=role)


def _area_in(scope: BaseGeometry, shape: BaseGeometry) -> float:
    return shape.area if scope.contains(shape.envelope) else (scope & shape).area
