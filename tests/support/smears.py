"""Drawn smears, and reviews with marrow classes."""

import numpy as np

from cellseg_desktop.analysis.fields import fields_of
from cellseg_desktop.review import Edit, Review
from cellseg_desktop.review.edits import confirm_cells
from tests.support.reviews import round_cells, stand_in_slide

WORKED_CASE = {
    "blast": 25,
    "promyelocyte": 15,
    "myelocyte": 40,
    "metamyelocyte": 45,
    "band neutrophil": 60,
    "segmented neutrophil": 100,
    "eosinophil": 15,
    "basophil": 5,
    "monocyte": 25,
    "mast cell": 2,
    "lymphocyte": 38,
    "plasma cell": 10,
    "erythroblast": 120,
    "smudged cell": 40,
    "megakaryocyte": 5,
}


def predict_classes(review, numbers, spacing=24, **columns):
    """Add so many cells of each class, in rows from the top left, as a finished count does."""
    run = review.begin_run("smear", "hash of smear", {}, list(numbers))
    class_ids = np.repeat(run.class_ids, list(numbers.values()))
    down, across = np.divmod(np.arange(len(class_ids)), review.slide.width // spacing - 1)
    cells = round_cells((np.column_stack([across, down]) + 1) * spacing, spacing / 3, class_ids, **columns)
    review.add_tile(run, run.area, run.area, cells)
    review.finish_run(run, complete=True)
    return review


def smear_review(path, numbers=WORKED_CASE, **slide_properties):
    slide = stand_in_slide(path.with_suffix(".tif"), **slide_properties)
    return predict_classes(Review.open_or_create(path, slide), numbers)


def check_everything(review):
    """Confirm every cell and accept every field, as a person does."""
    review.apply(confirm_cells(review.columns()))
    for field in fields_of([review]):
        review.apply(Edit("") if field.dropped else field.accept())
    return review
