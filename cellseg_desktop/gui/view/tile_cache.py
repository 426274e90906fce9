"""Tiles that are made on background threads, and kept while there is room."""

from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Generic, TypeVar

from PySide6.QtCore import QObject, QRectF, QTimer
from PySide6.QtGui import QImage, QPainter

from cellseg_desktop.geometry import Box
from cellseg_desktop.gui.background import Background, in_turn
from cellseg_desktop.render.tiles import Tile, meet, stand_ins

_RETRY_MS = 2000
T = TypeVar("T")
# Makes a tile, given its outdated content (if any) and the slide pixels that changed since.
Loader = Callable[[Tile, T | None, Box], T]


class TileCache(Generic[T]):
    """Used on the event loop only. An outdated tile stays on show until its successor arrives.

    `arrived` is given the slide pixels that each new tile changes.
    A failure, such as a drive that has gone, is reported once, and tried again quietly until it passes.
    """

    def __init__(self, parent: QObject, arrived: Callable[[Box], object], *, threads: int, room: int) -> None:
        self.background = Background(parent, threads)
        self._arrived, self._most_loading, self._room = arrived, 2 * threads, room
        self._retry = QTimer(parent, singleShot=True, interval=_RETRY_MS)
        self._retry.timeout.connect(self._load_more)
        self.reset(None)

    def reset(self, loader: Loader[T] | None) -> None:
        """Forget everything, including tiles on their way."""
        self._loader = loader
        self._tiles: OrderedDict[Tile, T] = OrderedDict()
        self._changed: dict[Tile, Box] = {}
        self._loading: set[Tile] = set()
        self._failed: set[Tile] = set()
        self._wanted: Sequence[Tile] = ()

    def __len__(self) -> int:
        return len(self._tiles)

    @property
    def settled(self) -> bool:
        """Whether every wanted tile is here and up to date."""
        return not self._loading

    def get(self, tile: Tile) -> T | None:
        return self._tiles.get(tile)

    def want(self, tiles: Sequence[Tile]) -> None:
        """Load these in order, in place of whatever was wanted before."""
        self._wanted = tiles
        for tile in tiles:
            if tile in self._tiles:
                self._tiles.move_to_end(tile)
        self._load_more()

    def outdate(self, *changed: Box, reach: int = 0) -> None:
        """Make again the tiles within `reach` of their own pixels of these boxes, each tile once."""
        around = Box.spanning(changed)
        for tile in {*self._tiles, *self._loading}:
            own, margin = tile.box, round(reach * tile.downsample) + 1
            if meet(own, around, margin):
                for part in (box.padded(margin).intersection(own) for box in changed if meet(own, box, margin)):
                    self._changed[tile] = Box.spanning([part, self._changed.get(tile, part)])
        self._load_more()

    def covering(self, tiles: Sequence[Tile], reach: int) -> Iterator[tuple[Tile, T, Box]]:
        """The best that is here for these tiles, each with the slide pixels that it is to fill."""
        for tile in tiles:
            for source, box in stand_ins(tile, self._tiles.__contains__, reach):
                yield source, self._tiles[source], box

    def _load_more(self) -> None:
        for tile in self._wanted:
            if self._loader is None or len(self._loading) >= self._most_loading:
                return
            is_resting = tile in self._failed and self._retry.isActive()
            if (tile not in self._tiles or tile in self._changed) and not (tile in self._loading or is_resting):
                self._loading.add(tile)
                changed = self._changed.pop(tile, tile.box)
                self.background.run(
                    partial(in_turn, self._loader, tile, self._tiles.get(tile), changed),
                    partial(self._keep, self._loading, tile, changed),
                    partial(self._give_up, self._loading, tile),
                )

    def _keep(self, loading: set[Tile], tile: Tile, changed: Box, content: T) -> None:
        if loading is not self._loading:
            return
        loading.remove(tile)
        if tile in self._failed:
            self._failed.clear()
        changed = changed if tile in self._tiles else tile.box
        self._tiles[tile] = content
        while len(self._tiles) > max(self._room, 2 * len(self._wanted)):
            oldest, _ = self._tiles.popitem(last=False)
            if oldest not in loading:
                self._changed.pop(oldest, None)
        self._load_more()
        self._arrived(changed)

    def _give_up(self, loading: set[Tile], tile: Tile, error: Exception) -> None:
        if loading is not self._loading:
            return
        loading.remove(tile)
        self._tiles.pop(tile, None)
        is_first = not self._failed
        self._failed.add(tile)
        self._retry.start()
        self._load_more()
        if is_first:
            self.background.failed.emit(error)


def draw_tile(painter: QPainter, tile: Tile, image: QImage, box: Box) -> None:
    """Draw the part of a tile's image that lies in a box of slide pixels."""
    scale, corner = 1 / tile.downsample, tile.box
    source = QRectF((box.x - corner.x) * scale, (box.y - corner.y) * scale, box.width * scale, box.height * scale)
    painter.drawImage(QRectF(*box), image, source)
