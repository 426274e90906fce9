"""Small reviews to test with."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import shapely

from cellseg_desktop.geometry import Box, Outlines
from cellseg_desktop.review import Cells, Edit, Review
from cellseg_desktop.slides.pixel_size import PixelSize

BLUE, RED = 1, 2
CLASSES = (("blue cell", "#0072b2"), ("red cell", "#d55e00"))


def stand_in_slide(path="slide.tif", width=4000, height=3000, um_per_px=None, fingerprint=None):
    """As much of a slide as a review looks at."""
    return SimpleNamespace(
        path=Path(path),
        name=Path(path).name,
        scene=0,
        width=width,
        height=height,
        pixel_size=um_per_px and PixelSize(um_per_px, "file"),
        fingerprint=fingerprint or Path(path).name,
    )


def new_review(path, slide=None, **slide_properties):
    """A review with the classes BLUE and RED, no cells and nothing to undo."""
    review = Review.open_or_create(path, slide or stand_in_slide(Path(path).with_suffix(".tif"), **slide_properties))
    review.apply(Edit("Add classes", classes=review.classes_named(CLASSES)))
    review.history.done = ()
    return review


def round_cells(centres, radius=8, class_ids=BLUE, nucleus_radius=None, **columns):
    points = shapely.points(np.reshape(centres, (-1, 2)))
    nuclei = nucleus_radius and Outlines.from_shapes(shapely.buffer(points, nucleus_radius))
    return Cells.new(Outlines.from_shapes(shapely.buffer(points, radius)), class_ids, nuclei=nuclei, **columns)


def square_cells(corners, size=10, class_ids=BLUE, **columns):
    x, y = np.reshape(corners, (-1, 2)).T
    return Cells.new(Outlines.from_shapes(shapely.box(x, y, x + size, y + size)), class_ids, **columns)


def draw(review, cells):
    """Add cells as a person does, and return them with their ids."""
    return review.apply(Edit("Draw", added=cells)).added


def predict(review, cells, area=None, analysed=None, model="model"):
    """Add cells as a finished count of `area`, or of the whole slide, does."""
    run = review.begin_run(model, f"hash of {model}", {}, CLASSES, area)
    review.add_tile(run, run.area, run.area if analysed is None else analysed, cells)
    review.finish_run(run, complete=True)
    return run


def all_cells(review):
    """In order of id."""
    return review.cells_with(np.sort(review.columns().ids))


def state_of(review):
    """Everything in a review, in a form that can be compared."""
    cells = all_cells(review)
    return {
        "cells": cells.records.tobytes(),
        "outlines": [shapely.to_wkb(each.shapes()).tolist() for each in (cells.outlines, cells.nuclei)],
        "marks": sorted(review.marks().ids.tolist()),
        "analysed": [piece.wkb for piece in review.analysed_in(Box(0, 0, review.slide.width, review.slide.height))],
        "classes": review.classes,
        "regions": review.regions,
        "runs": review.runs,
        "details": dict(review.details),
    }
