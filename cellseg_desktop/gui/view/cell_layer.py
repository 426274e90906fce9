"""Cells on screen: cached pictures when there are many, and vector paths when there are few enough."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPainterPath, QTransform

from cellseg_desktop.geometry import Box
from cellseg_desktop.gui.view.images import image_of_codes
from cellseg_desktop.gui.view.paths import draw_guide, path_of_outlines, screen_pen
from cellseg_desktop.gui.view.slide_view import SlideView
from cellseg_desktop.gui.view.tile_cache import TileCache, draw_tile
from cellseg_desktop.jobs.threads import usual_threads
from cellseg_desktop.render.cell_codes import REACH, CellLook, Codes
from cellseg_desktop.render.cells import cells_seen_in, codes_of
from cellseg_desktop.render.tiles import Tile, level_for, meet, tiles_over, top_level
from cellseg_desktop.review import CellColumns, Cells, Review, ReviewView

_ROOM = 70  # tiles of 1.5 MB
_THREADS = 2 if usual_threads() > 2 else 1  # a core is left for the frames
_FINEST_LEVEL = -5
_MOST_PATHS_IN_TILE, _MOST_PATHS_IN_VIEW = 100, 180
_MOST_BOLD_PATHS = 30
_COARSEST_PATHS = 1  # the level
_POINT_RADIUS = 5
# Qt strokes a one-pixel line many times faster than a wider one, so a line is drawn at each of these offsets.
_LINE_OFFSETS = (-0.4, -0.4), (0.4, 0.4), (0.4, -0.4), (-0.4, 0.4)


@dataclass(frozen=True)
class ClassPaths:
    class_id: int
    outlines: QPainterPath
    nuclei: QPainterPath
    points: QPainterPath


@dataclass
class CellTile:
    count: int = 0
    codes: Codes | None = None
    paths: list[ClassPaths] | None = field(default_factory=list)
    _coloured: tuple[CellLook, QImage] | None = None

    def image(self, look: CellLook) -> QImage | None:
        if self.codes is not None and (self._coloured is None or self._coloured[0] != look):
            self._coloured = look, image_of_codes(self.codes, look.palette, self._coloured and self._coloured[1])
        return self._coloured[1] if self._coloured else None


class CellLayer:
    def __init__(
        self, view: SlideView, changed: Callable[[Box], object], room: int = _ROOM, *, bold: bool = False
    ) -> None:
        self._view, self._changed, self._bold = view, changed, bold
        self._most_paths = _MOST_BOLD_PATHS if bold else _MOST_PATHS_IN_VIEW
        self._density = 1.0  # of the screen; kept here for the threads
        self.look = CellLook({})
        self.draws_paths = False
        self._ready: list[tuple[Tile, CellTile, Box]] = []
        self.tiles: TileCache[CellTile] = TileCache(view, changed, threads=_THREADS, room=room)

    def show(self, review: Review | None, only: NDArray | None = None) -> None:
        """Draw all of a review's cells, or only those with these ids."""
        self.tiles.reset(partial(self._load, review, only) if review else None)

    def outdate(self, *boxes: Box) -> None:
        self.tiles.outdate(*boxes, reach=REACH)

    def prepare(self) -> None:
        """Ask for the view's tiles, and choose from those that are here. Once for each frame, before `paint`."""
        view, self._density = self._view, self._view.devicePixelRatioF()
        level = min(max(level_for(view.downsample), _FINEST_LEVEL), top_level(view.slide_box))
        wanted = tiles_over(view.visible_box, level)
        self.tiles.want(wanted)
        self._ready = list(self.tiles.covering(wanted, reach=3))
        distinct = {tile: content for tile, content, _ in self._ready}.values()
        are_few = sum(each.count for each in distinct) <= self._most_paths
        if self.draws_paths != (are_few and all(each.paths is not None for each in distinct)):
            self.draws_paths = not self.draws_paths
            self._changed(view.slide_box)

    def paint(self, painter: QPainter, area: Box) -> None:
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, not self._view.is_zooming)
        for tile, content, box in self._ready:
            if not meet(box, area):
                continue
            if self.draws_paths and (self._bold or not self._view.is_zooming):
                self._draw_paths(painter, content.paths or [], box)
            elif (image := content.image(self.look)) is not None:
                draw_tile(painter, tile, image, box)

    def _draw_paths(self, painter: QPainter, paths: list[ClassPaths], box: Box) -> None:
        painter.save()
        painter.setClipRect(QRectF(*box), Qt.ClipOperation.IntersectClip)
        to_screen, offsets = painter.worldTransform(), _LINE_OFFSETS if self._density > 1 else _LINE_OFFSETS[:2]
        for each in (each for each in paths if each.class_id in self.look.colours):
            ink = partial(_faded, self.look.colours[each.class_id])
            painter.setWorldTransform(to_screen)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, not self.look.line)
            if self.look.fill:
                painter.fillPath(each.outlines, ink(self.look.fill))
                painter.fillPath(each.nuclei, ink(self.look.fill))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.fillPath(each.points, ink(self.look.dot))
            if self._bold:
                for path in (each.outlines, each.points):
                    draw_guide(painter, path, ink(self.look.line))
            elif self.look.line:
                painter.strokePath(each.points, screen_pen("white", 1.5 * self._density))
                painter.strokePath(each.nuclei, pen := screen_pen(ink(self.look.line), 1))
                for x, y in offsets:
                    painter.setWorldTransform(
                        to_screen * QTransform.fromTranslate(x * self._density, y * self._density)
                    )
                    painter.strokePath(each.outlines, pen)
        painter.restore()

    def _load(self, live: Review, only: NDArray | None, tile: Tile, old: CellTile | None, changed: Box) -> CellTile:
        """A picture is mended where it changed; paths are so few that they are made again."""
        review, whole = live.snapshot(), tile.scaled_box

        def cells_in(part: Box) -> CellColumns:
            cells = cells_seen_in(review, part, tile.downsample)
            return cells if only is None else cells.take(np.isin(cells.ids, only))

        made = CellTile(old.count if old else 0, paths=None)
        if old and old.codes is not None and changed != tile.box:
            part, made.codes = changed.scaled(1 / tile.downsample).intersection(whole), old.codes.copy()
            made.codes[part.slices_in(whole)] = codes_of(review, cells_in(part), part, tile.downsample)
        if made.codes is None or (old and old.paths is not None):
            if not (cells := cells_in(whole)):
                return CellTile()
            made.count = len(cells)
            if made.codes is None:
                made.codes = codes_of(review, cells, whole, tile.downsample)
            if len(cells) <= _MOST_PATHS_IN_TILE and tile.level <= _COARSEST_PATHS:
                radius = min(_POINT_RADIUS * self._density, REACH - 1) * tile.downsample
                made.paths = _paths_of(review, cells.ids, radius)
        made.image(self.look)
        return made


def _paths_of(review: ReviewView, ids: NDArray, point_radius: float) -> list[ClassPaths]:
    cells = review.cells_with(ids)
    classes = (cells.take(cells.class_ids == class_id) for class_id in np.unique(cells.class_ids))
    return [
        ClassPaths(
            int(each.class_ids[0]),
            path_of_outlines(each.outlines),
            path_of_outlines(each.nuclei),
            _path_of_points(each, point_radius),
        )
        for each in classes
    ]


def _path_of_points(cells: Cells, radius: float) -> QPainterPath:
    path = QPainterPath()
    for x, y in cells.centres[~cells.outlines.has_rings()].tolist():
        path.addEllipse(QPointF(x, y), radius, radius)
    return path


def _faded(colour: str, opacity: float) -> QColor:
    faded = QColor(colour)
    faded.setAlphaF(opacity)
    return faded
