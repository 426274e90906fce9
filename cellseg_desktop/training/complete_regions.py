"""Regions in which a person vouches for every cell. Only they can train or score outlines."""

from dataclasses import replace
from itertools import count
from pathlib import Path

import shapely
from shapely.geometry.base import BaseGeometry

from cellseg_desktop.geometry.mend import only_areas
from cellseg_desktop.geometry.shapes import as_shape
from cellseg_desktop.review import NEW, Case, Edit, Kind, Region, ReviewView, Role
from cellseg_desktop.review.edits import confirm_cells


def complete_regions(review: ReviewView) -> list[Region]:
    return [region for region in review.regions if region.role == Role.COMPLETE]


def complete_area(review: ReviewView) -> BaseGeometry:
    shapes = [region.shape for region in complete_regions(review)]
    return only_areas([shapely.union_all(shapes) & as_shape(review.slide.box)])[0]


def mark_complete(review: ReviewView, shape: BaseGeometry, kind: Kind = Kind.RECTANGLE) -> Edit:
    """The cells in it are confirmed, so that no later count replaces them."""
    names = {region.name for region in review.regions}
    name = next(name for number in count(1) if (name := f"Complete {number}") not in names)
    region = Region(NEW, name, shape, kind, role=Role.COMPLETE)
    return replace(confirm_cells(review.columns_in(shape)), label="Mark as complete", regions=(region,))


def reviews_with_complete_regions(case: Case) -> list[Path]:
    return [review.path for review in case.reviews if complete_regions(review)]
