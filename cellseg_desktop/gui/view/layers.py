"""The layers of the view, kept in step with the document."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QPainter

from cellseg_desktop.geometry import Box
from cellseg_desktop.gui.document import Document
from cellseg_desktop.gui.settings import recall, remember
from cellseg_desktop.gui.view.backdrop import Backdrop
from cellseg_desktop.gui.view.cell_layer import CellLayer
from cellseg_desktop.gui.view.furniture import OverviewMap, draw_scale_bar
from cellseg_desktop.gui.view.image_layer import ImageLayer
from cellseg_desktop.gui.view.images import image_of
from cellseg_desktop.gui.view.region_layer import RegionLayer, drawings_of
from cellseg_desktop.gui.view.slide_view import SlideView
from cellseg_desktop.render.cell_codes import CellLook
from cellseg_desktop.render.cells import class_colours
from cellseg_desktop.review import Change

_OPACITIES = {"Image": 1.0, "Masks": CellLook.fill, "Polygons": CellLook.line, "Regions": 1.0}
LAYER_NAMES = tuple(_OPACITIES)
_MOST_MENDED_BOXES = 32
SELECTION_COLOUR = "#ffff33"


@dataclass(frozen=True)
class LayerLook:
    opacity: float
    visible: bool = True

    @property
    def strength(self) -> float:
        return self.opacity * self.visible


class Layers(QObject):
    changed = Signal()
    failed = Signal(object)

    def __init__(self, view: SlideView, document: Document) -> None:
        super().__init__(view)
        self._view, self._document = view, document
        self._backdrop = Backdrop(view, self._draw_backdrop)
        self.image, self.cells = ImageLayer(view, self._backdrop.outdate), CellLayer(view, self._backdrop.outdate)
        self._selection = CellLayer(view, lambda _: view.update(), room=20, bold=True)
        self.regions, self.overview = RegionLayer(view), OverviewMap(view)
        self.overview.is_wanted = recall("overview", True)
        stored = recall("layers", {})
        self.looks = {name: LayerLook(**stored.get(name, {"opacity": usual})) for name, usual in _OPACITIES.items()}
        # A window that starts with the image or all cells hidden would look broken.
        self.looks["Image"] = LayerLook(1.0)
        if not (self.looks["Masks"].strength or self.looks["Polygons"].strength):
            self.looks["Polygons"] = LayerLook(1.0)
        self._hidden_for_now: list[str] = []
        self._caches = self.image.tiles, self.cells.tiles, self._selection.tiles
        for cache in self._caches:
            cache.background.failed.connect(self.failed)
        view.add_painter(self._paint_backdrop, 0)
        view.add_painter(self._paint_regions, 20)
        view.add_painter(self._paint_selection, 30)
        view.add_painter(self._paint_scale_bar, 110)
        document.opened.connect(self._show_slide)
        document.edited.connect(self._follow)
        document.selection_changed.connect(self._show_selection)

    @property
    def settled(self) -> bool:
        """Whether every tile that the last frame asked for has arrived, and is drawn."""
        return self._backdrop.settled and all(cache.settled for cache in self._caches)

    @property
    def shows_cells(self) -> bool:
        return self.looks["Masks"].visible or self.looks["Polygons"].visible

    def set_look(self, name: str, **changes: Any) -> None:
        self.looks[name] = replace(self.looks[name], **changes)
        self._recolour()
        self.changed.emit()

    def toggle(self, name: str) -> None:
        self.set_look(name, visible=not self.looks[name].visible)

    def toggle_cells(self) -> None:
        """Hide masks and polygons together, or bring back those that were on."""
        shown = [name for name in ("Masks", "Polygons") if self.looks[name].visible]
        for name in shown or self._hidden_for_now or ["Polygons"]:
            self.toggle(name)
        self._hidden_for_now = shown

    def toggle_overview(self) -> None:
        self.overview.is_wanted = not self.overview.is_wanted
        self.overview.follow_view()

    def remember_looks(self) -> None:
        remember("layers", {name: asdict(look) for name, look in self.looks.items()})
        remember("overview", self.overview.is_wanted)

    def _show_slide(self) -> None:
        document = self._document
        slide, review = (document.slide, document.review) if document.is_open else (None, None)
        self.image.show(slide)
        self.cells.show(review)
        self._selection.show(None)
        self._backdrop.clear()
        self.regions.show([])
        self.overview.set_picture(None)
        if slide:
            self._view.set_slide_box(slide.box)
            self._recolour()
            self._show_regions()
            document.run(lambda: image_of(slide.thumbnail(512)), self.overview.set_picture)

    def _follow(self, change: Change) -> None:
        if boxes := change.boxes if len(change.boxes) <= _MOST_MENDED_BOXES else [self._view.slide_box]:
            self.cells.outdate(*boxes)
            self._selection.outdate(*boxes)
        if change.classes:
            before = self.cells.look.colours.keys()
            self._recolour()
            if before != self.cells.look.colours.keys():
                self.cells.outdate(self._view.slide_box)
        if change.regions:
            self._show_regions()
        self._view.update()

    def _recolour(self) -> None:
        if self._document.is_open:
            colours = class_colours(self._document.review)
            self.cells.look = CellLook(colours, self.looks["Masks"].strength, self.looks["Polygons"].strength)
            self._selection.look = CellLook(dict.fromkeys(colours, SELECTION_COLOUR), fill=0.1)
            self._view.update()

    def _show_regions(self) -> None:
        review = self._document.review
        self._document.run(lambda: drawings_of(review.regions), self.regions.show, key=self.regions)

    def _show_selection(self) -> None:
        ids = self._document.selection
        self._selection.show(self._document.review if len(ids) else None, ids)
        self._view.update()

    def _paint_backdrop(self, painter: QPainter, _pixel: float) -> None:
        if strength := self.looks["Image"].strength:
            self.image.prepare()
        if self.shows_cells:
            self.cells.prepare()
        self._backdrop.paint(painter, (strength, self.shows_cells, self.cells.look))

    def _draw_backdrop(self, painter: QPainter, area: Box) -> None:
        if strength := self.looks["Image"].strength:
            self.image.paint(painter, area, strength)
        if self.shows_cells:
            self.cells.paint(painter, area)

    def _paint_regions(self, painter: QPainter, _pixel: float) -> None:
        if self.regions.drawings and (strength := self.looks["Regions"].strength):
            self.regions.paint(painter, strength)

    def _paint_selection(self, painter: QPainter, _pixel: float) -> None:
        if len(self._document.selection):
            self._selection.prepare()
            self._selection.paint(painter, self._view.visible_box)

    def _paint_scale_bar(self, painter: QPainter, _pixel: float) -> None:
        if self._document.is_open:
            draw_scale_bar(painter, self._view, self._document.um_per_px)
