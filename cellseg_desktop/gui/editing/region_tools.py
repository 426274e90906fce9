"""Drawing regions, and measuring with a ruler."""

import numpy as np
import shapely
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QWidget
from shapely.geometry.base import BaseGeometry

from cellseg_desktop.geometry.shapes import ellipse
from cellseg_desktop.gui.editing.editor import Editor
from cellseg_desktop.gui.editing.options import inclusion_chooser, options_bar, size_slider
from cellseg_desktop.gui.editing.polygon_tools import CornersTool
from cellseg_desktop.gui.editing.previews import draw_area, draw_handles, draw_tag, path_through
from cellseg_desktop.gui.editing.stroke_tool import RoundTool, StrokeTool
from cellseg_desktop.gui.view.paths import draw_guide, path_of_shape
from cellseg_desktop.render.regions import region_colour
from cellseg_desktop.review import Edit, Kind, Region
from cellseg_desktop.review.editing import areas
from cellseg_desktop.review.editing.pieces import enclosed_by, stroke_along
from cellseg_desktop.review.editing.placing import Refusal

_TAGGED_FROM = 30  # screen pixels of length
_MOST_TAGS = 40


def size_text(shape: BaseGeometry, um_per_px: float | None) -> str:
    """The area of a shape, or the length of a line."""
    if not shape.area and not shape.length:
        return ""
    power, amount = (2, shape.area) if shape.area else (1, shape.length)
    if um_per_px is None:
        return f"{amount:,.0f} px²" if shape.area else f"{amount:,.1f} px"
    amount *= um_per_px**power
    if shape.area:
        return f"{amount / 1e6:.4g} mm²" if amount >= 1e4 else f"{amount:,.0f} µm²"
    return f"{amount / 1e3:.4g} mm" if amount >= 1e3 else f"{amount:.1f} µm"


def draw_regions(painter: QPainter, editor: Editor, edit: Edit | None) -> None:
    """The regions as an edit would leave them."""
    for region in edit.regions if edit else ():
        if region.shape.area:
            draw_area(painter, path_of_shape(region.shape), region_colour(region))
        elif region.shape.length:
            draw_guide(painter, path_through(shapely.get_coordinates(region.shape).tolist()))
        _draw_size(painter, editor, region)


def paint_marks(editor: Editor, painter: QPainter, pixel: float) -> None:
    """The length beside each ruler, and a highlight on the chosen region."""
    layers, region = editor.window.layers, editor.region
    if not (layers.regions.drawings and layers.looks["Regions"].visible):
        return
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    lines = [each.region for each in layers.regions.drawings if each.region.kind == Kind.LINE]
    seen = shapely.intersects([line.shape for line in lines], shapely.box(*editor.view.visible_box.bounds))
    for line in (lines[index] for index in np.flatnonzero(seen)[:_MOST_TAGS]):
        if line.shape.length >= _TAGGED_FROM * pixel:
            draw_handles(painter, shapely.get_coordinates(line.shape.boundary), 0.8 * pixel, region_colour(line))
            _draw_size(painter, editor, line)
    for each in layers.regions.drawings if region else ():
        if each.region is region:
            draw_guide(painter, each.path)


def _draw_size(painter: QPainter, editor: Editor, region: Region) -> None:
    if text := size_text(region.shape, editor.document.um_per_px):
        draw_tag(painter, editor.view, (region.shape.centroid.x, region.shape.centroid.y), text)


class RegionTool(StrokeTool):
    def options(self) -> QWidget | None:
        return options_bar(inclusion_chooser(self.editor))

    def finish(self) -> None:
        if (stored := self.editor.apply(self.edit)) and stored.regions:
            self.editor.choose_region(stored.regions[0])

    def paint(self, painter: QPainter, pixel: float) -> None:
        draw_regions(painter, self.editor, self.preview)
        self.paint_guide(painter, pixel)


class Rectangle(RegionTool):
    name, icon, shortcut = "Rectangle region", "mdi6.rectangle-outline", "R"
    tip = "Drag from corner to corner. Shift makes it a square."
    kind = Kind.RECTANGLE

    def edit(self) -> Edit:
        if self.is_click:
            raise Refusal("Drag to draw a region.")
        start, sides = np.array(self.path[0]), np.subtract(self.path[-1], self.path[0])
        corners = start, start + (np.copysign(np.abs(sides).max(), sides) if self.start.shift else sides)
        bounds = *np.min(corners, axis=0), *np.max(corners, axis=0)
        shape = ellipse(*bounds) if self.kind == Kind.ELLIPSE else shapely.box(*bounds)
        return areas.add_region(self.editor.review, shape, self.kind, self.editor.includes)

    def paint_guide(self, painter: QPainter, pixel: float) -> None:
        """The preview says it all."""


class Ellipse(Rectangle):
    name, icon, shortcut = "Ellipse region", "mdi6.ellipse-outline", "O"
    tip = "Drag from corner to corner. Shift makes it a circle."
    kind = Kind.ELLIPSE


class PolygonRegion(RegionTool, CornersTool):
    name, icon, shortcut = "Polygon region", "mdi6.pentagon-outline", "Shift+P"

    def edit(self) -> Edit:
        return areas.add_region(self.editor.review, enclosed_by(self.corners), Kind.POLYGON, self.editor.includes)


class RegionBrush(RegionTool, RoundTool):
    name, icon, shortcut = "Region brush", "mdi6.format-paint", "Shift+B"
    tip = "Start on a region to extend it, or elsewhere to make one. Alt erases."

    def options(self) -> QWidget:
        return options_bar(inclusion_chooser(self.editor), size_slider(self.editor))

    def edit(self) -> Edit:
        editor, covered = self.editor, stroke_along(self.path, self.radius)
        if self.start.alt:
            return areas.erase_regions(editor.review, covered, editor.includes)
        return areas.brush_region(editor.review, self.path[0], covered, editor.includes)


class Ruler(RegionTool):
    name, icon, shortcut = "Ruler", "mdi6.ruler", "U"
    tip = "Drag to measure. The line stays until you delete it."
    edits = False  # A read-only review can be measured; the line is just not kept.

    def options(self) -> None:
        return None

    def edit(self) -> Edit:
        if self.is_click or self.path[0] == self.path[-1]:
            raise Refusal("Drag to measure.")
        return areas.add_ruler(self.editor.review, self.path[0], self.path[-1])

    def finish(self) -> None:
        document = self.editor.document
        if document.can_edit:
            super().finish()
        elif self.preview:
            length = size_text(self.preview.regions[0].shape, document.um_per_px)
            self.editor.window.notify(f"{length}. The line is not kept, since this review is read-only.")

    def paint_guide(self, painter: QPainter, pixel: float) -> None:
        """The preview says it all."""
