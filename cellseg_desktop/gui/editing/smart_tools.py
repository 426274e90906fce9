"""One-click outlines, splitting and tallying."""

from contextlib import suppress
from functools import partial
from importlib import import_module

import numpy as np
import shapely
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QWidget
from shapely.geometry.base import BaseGeometry

from cellseg_desktop.errors import CellsegError
from cellseg_desktop.geometry import Box
from cellseg_desktop.gui.editing.editor import REACH, Editor
from cellseg_desktop.gui.editing.options import ClassChooser, options_bar
from cellseg_desktop.gui.editing.previews import draw_handles
from cellseg_desktop.gui.editing.stroke_tool import StrokeTool
from cellseg_desktop.gui.tool import Pointer, Tool
from cellseg_desktop.gui.view.slide_view import Point
from cellseg_desktop.review import Cells, Edit, Review
from cellseg_desktop.review.editing import outlining, painting
from cellseg_desktop.review.editing.pieces import shapes_of
from cellseg_desktop.review.editing.placing import Manner, Refusal, draw_cell, outline_at
from cellseg_desktop.review.editing.splitting import split_by_line
from cellseg_desktop.slides import Slide

Outline = tuple[BaseGeometry, BaseGeometry | None]  # of a cell, and of its nucleus


def load_in_background(editor: Editor, module: str) -> None:
    """So that a tool's first use is as quick as the rest."""
    editor.window.background.run(partial(import_module, f"cellseg_desktop.review.editing.{module}"))


class OneClick(Tool):
    name, icon, shortcut = "Outline", "mdi6.cursor-default-click-outline", "C"
    tip = "Click the middle of a missed cell."

    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self._pressed: Pointer | None = None

    def options(self) -> QWidget:
        return options_bar(ClassChooser(self._editor))

    def activate(self) -> None:
        editor = self._editor
        load_in_background(editor, "colour")
        if model := editor.window.counter.model_name:
            editor.run(partial(_warm_up, editor.document.slide, model), lambda _: None)

    def cancel(self) -> None:
        self._pressed = None

    def press(self, pointer: Pointer) -> None:
        self._pressed = pointer

    def double_click(self, pointer: Pointer) -> None:
        """The first click has asked already."""

    def release(self, pointer: Pointer) -> None:
        editor, pressed, self._pressed = self._editor, self._pressed, None
        if pressed:
            manner, model = Manner(editor.manner.cell_class), editor.window.counter.model_name
            width = outlining.usual_width(editor.review, pressed.point, manner.cell_class.id, pressed.pixel)
            find = partial(_outline_missed, editor.review, editor.document.slide, model, pressed.point, width)
            editor.run(find, lambda found: editor.apply(partial(self._edit, pressed.point, manner, *found)))

    def _edit(self, point: Point, manner: Manner, shape: BaseGeometry, nucleus: BaseGeometry | None) -> Edit:
        outlining.check_missed(self._editor.review, point)
        if shape.is_empty:
            raise Refusal("No cell stands out there. Draw it with the brush or the polygon.")
        return draw_cell(self._editor.review, "Outline cell", shape, manner, nucleus)


def _warm_up(slide: Slide, model: str) -> None:
    from cellseg_desktop.jobs.probe import warm_up

    warm_up(slide, model)


def _outline_missed(review: Review, slide: Slide, model: str | None, point: Point, width: float) -> Outline:
    """The model's outline, if it has one, or else the one from colour."""
    from cellseg_desktop.review.editing.colour import outline_around

    outlining.check_missed(review, point)
    by_model = _models_outline(review, slide, model, point, width) if model else None
    return by_model or (outline_around(slide, point, width), None)


def _models_outline(review: Review, slide: Slide, model: str, point: Point, width: float) -> Outline | None:
    from cellseg_desktop.jobs.probe import find_cells_in

    # The model may no longer be installed.
    with suppress(CellsegError):
        found = find_cells_in(review, slide, model, Box.around(*point, *point).padded(int(width))).result()
        shapes = shapes_of(found.outlines)
        for index in np.flatnonzero(shapely.contains_xy(shapes, *point)):
            return shapes[index], shapes_of(found.nuclei)[index]
    return None


class Split(StrokeTool):
    name, icon, shortcut = "Split", "mdi6.content-cut", "X"
    tip = "Draw a line across a cell, or click once in each part. Hold Shift for more than two."

    def __init__(self, editor: Editor) -> None:
        super().__init__(editor)
        self._seeds: list[Point] = []

    def activate(self) -> None:
        load_in_background(self.editor, "flooding")

    def cancel(self) -> None:
        super().cancel()
        self._seeds = []

    def edit(self) -> Edit:
        return split_by_line(self.editor.review, self.path)

    def finish(self) -> None:
        if self.is_click:
            self._plant(self.start.point)
        else:
            self._seeds = []
            super().finish()

    def _plant(self, point: Point) -> None:
        editor = self.editor
        cell = outline_at(editor.review, point)
        earlier = [seed for seed in self._seeds if cell and shapely.intersects_xy(cell.shapes()[0], *seed)]
        self._seeds = [*earlier, point] if cell else []
        if len(self._seeds) < 2 or self.start.shift:
            editor.window.notify("Now click in the next part." if cell else "There is no cell there.")
        else:
            seeds, self._seeds = self._seeds, []
            editor.run(partial(_split_by_seeds, editor.review, cell, seeds), editor.apply_made)

    def paint_guide(self, painter: QPainter, pixel: float) -> None:
        super().paint_guide(painter, pixel)
        draw_handles(painter, self._seeds, pixel)


def _split_by_seeds(review: Review, cell: Cells, seeds: list[Point]) -> Edit:
    from cellseg_desktop.review.editing.flooding import split_by_seeds

    return split_by_seeds(review, cell, seeds)


class Points(StrokeTool):
    name, icon, shortcut = "Points", "mdi6.scatter-plot-outline", "."
    tip = "Click to count a cell without outlining it. Alt-click takes a point away."

    def options(self) -> QWidget:
        return options_bar(ClassChooser(self.editor))

    def edit(self) -> Edit:
        editor, point, reach = self.editor, self.path[-1], REACH * self.start.pixel
        if self.start.alt:
            return painting.untally(editor.review, point, reach)
        return painting.tally(editor.review, point, editor.manner, reach / 2)

    def paint_guide(self, painter: QPainter, pixel: float) -> None:
        """The preview says it all."""
