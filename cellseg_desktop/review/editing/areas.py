"""Drawing and changing regions and rulers."""

from dataclasses import replace
from itertools import count

import shapely
from shapely.geometry.base import BaseGeometry

from cellseg_desktop.geometry.mend import mended
from cellseg_desktop.geometry.shapes import as_shape
from cellseg_desktop.review import NEW, Edit, Kind, Region, ReviewView, Role
from cellseg_desktop.review.editing.handles import Frame, Handles, Joints, Vertices
from cellseg_desktop.review.editing.pieces import Point, holes_of, united
from cellseg_desktop.review.editing.placing import NOTHING_ENCLOSED, Refusal


def own_regions(review: ReviewView) -> list[Region]:
    """Those that a person draws and edits freely, unlike a differential's fields or a cellularity mask."""
    return [region for region in review.regions if region.role in (Role.AREA, Role.NOTE)]


def region_at(review: ReviewView, point: Point, reach: float) -> Region | None:
    """The smallest, so that one inside another can be picked."""
    near = (region for region in own_regions(review) if region.shape.dwithin(shapely.Point(point), reach))
    return min(near, key=lambda region: region.shape.area, default=None)


def add_region(review: ReviewView, shape: BaseGeometry, kind: Kind, included: bool) -> Edit:
    if not (mended(shape) & as_shape(review.slide.box)).area:
        raise Refusal(NOTHING_ENCLOSED)
    return Edit("Draw region", regions=(Region(NEW, _unused_name(review, "Region"), shape, kind, included),))


def add_ruler(review: ReviewView, start: Point, end: Point) -> Edit:
    ruler = Region(NEW, _unused_name(review, "Ruler"), shapely.LineString([start, end]), Kind.LINE, role=Role.NOTE)
    return Edit("Measure", regions=(ruler,))


def brush_region(review: ReviewView, start: Point, covered: BaseGeometry, included: bool) -> Edit:
    """Extend the region of this sort on which the stroke starts, or make one. A closed loop is filled."""
    covered = united([covered, *holes_of(covered)])
    for region in reversed(own_regions(review)):
        if region.limits_counts and region.included == included and shapely.intersects_xy(region.shape, *start):
            grown = replace(region, shape=united([region.shape, covered]), kind=Kind.BRUSHED)
            return Edit("Brush region", regions=(grown,))
    return add_region(review, covered, Kind.BRUSHED, included)


def erase_regions(review: ReviewView, covered: BaseGeometry, included: bool) -> Edit:
    """From the regions of this sort. One with nothing left goes."""
    left = [
        replace(region, shape=mended(region.shape - covered), kind=Kind.BRUSHED)
        for region in own_regions(review)
        if region.limits_counts and region.included == included and region.shape.intersects(covered)
    ]
    if not left:
        raise Refusal(f"There is no {'included' if included else 'excluded'} region to erase there.")
    return Edit(
        "Erase region",
        regions=tuple(region for region in left if not region.shape.is_empty),
        removed_regions=tuple(region for region in left if region.shape.is_empty),
    )


def reshape_region(label: str, region: Region, shape: BaseGeometry) -> Edit:
    if region.shape.area and mended(shape).is_empty:
        raise Refusal("That would leave nothing of the region.")
    return Edit(label, regions=(replace(region, shape=shape),))


def rename_region(region: Region, name: str) -> Edit:
    if not name.strip():
        raise Refusal("A region needs a name.")
    return Edit("Rename region", regions=(replace(region, name=name.strip()),))


def include_region(region: Region, included: bool) -> Edit:
    changed = replace(region, included=included, role=Role.AREA)
    return Edit("Include region" if included else "Exclude region", regions=(changed,))


def ignore_region(region: Region) -> Edit:
    """Keep it on show, with no effect on the counts."""
    return Edit("Ignore region", regions=(replace(region, included=True, role=Role.NOTE),))


def delete_region(region: Region) -> Edit:
    return Edit("Delete region", removed_regions=(region,))


def handles_of(region: Region, pixel: float) -> Handles:
    if region.kind in (Kind.RECTANGLE, Kind.ELLIPSE):
        return Frame(region.shape)
    return Vertices.of(region.shape, pixel) if region.shape.area else Joints(region.shape)


def _unused_name(review: ReviewView, stem: str) -> str:
    names = {region.name for region in review.regions}
    return next(name for number in count(1) if (name := f"{stem} {number}") not in names)
