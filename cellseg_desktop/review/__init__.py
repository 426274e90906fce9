"""Cells, regions, classes, edits and undo, and the file that holds them."""

from cellseg_desktop.review.case import Case
from cellseg_desktop.review.cells import NEW, CellColumns, Cells, State
from cellseg_desktop.review.classes import CellClass
from cellseg_desktop.review.edit import Change, Edit
from cellseg_desktop.review.regions import Kind, Region, Role
from cellseg_desktop.review.review import Review
from cellseg_desktop.review.runs import Run
from cellseg_desktop.review.view import ReviewView

__all__ = [
    "NEW",
    "Case",
    "CellClass",
    "CellColumns",
    "Cells",
    "Change",
    "Edit",
    "Kind",
    "Region",
    "Review",
    "ReviewView",
    "Role",
    "Run",
    "State",
]
