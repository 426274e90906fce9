"""A picture that is made tile by tile on demand, and the pictures derived from one."""

from collections.abc import Callable
from math import ceil
from threading import Condition
from typing import NamedTuple

import cv2
import numpy as np
from cachetools import LRUCache, cached

from cellseg_desktop.geometry import Box
from cellseg_desktop.slides.source import Pixels

# Shared by every open slide. Strips and large tiles are each needed by many reads, so they have more room.
TILE_BYTES, STRIP_BYTES = 64 << 20, 192 << 20
_WIDEST_TILE = 512
TILE = 256
_SHARP_BELOW = 1.25  # a reduction smaller than this needs no smoothing first


class Patch(NamedTuple):
    pixels: Pixels
    damaged: frozenset[Box] = frozenset()  # in full-resolution pixels; may reach beyond the patch


def _bytes_of(patch: Patch) -> int:
    return max(patch.pixels.nbytes, 4096)


_tiles: LRUCache = LRUCache(TILE_BYTES, _bytes_of)
_strips: LRUCache = LRUCache(STRIP_BYTES, _bytes_of)
_tile_made = Condition()


class Raster:
    def __init__(
        self, width: int, height: int, downsample: float, make: Callable[[Box], Patch], tile_size: tuple[int, int]
    ) -> None:
        self.box, self.downsample, self._tile_size = Box(0, 0, width, height), downsample, tile_size
        # A picture that comes in one piece is too costly to decode twice, so it stays until the slide goes.
        in_one_piece = tile_size[0] >= width and tile_size[1] >= height
        token = object()
        cache = {} if in_one_piece else _strips if tile_size[0] > _WIDEST_TILE else _tiles
        self._tile = cached(cache, key=lambda box: (token, box), condition=_tile_made)(make)

    def read(self, box: Box) -> Patch:
        """A fresh array, white outside the picture."""
        inside = box.intersection(self.box)
        pixels = np.empty((box.height, box.width, 3), np.uint8)
        if inside != box:
            pixels.fill(255)
        damaged: set[Box] = set()
        width, height = self._tile_size
        for y in range(inside.y // height * height, inside.bottom, height) if inside.area else ():
            for x in range(inside.x // width * width, inside.right, width):
                tile = Box(x, y, min(width, self.box.width - x), min(height, self.box.height - y))
                patch, part = self._tile(tile), tile.intersection(inside)
                pixels[part.slices_in(box)] = patch.pixels[part.slices_in(tile)]
                damaged |= patch.damaged
        return Patch(pixels, frozenset(damaged))

    def halved(self) -> "Raster":
        def make(tile: Box) -> Patch:
            pixels, damaged = self.read(tile.scaled(2).intersection(self.box))
            return Patch(halve(pixels), damaged)

        return Raster(ceil(self.box.width / 2), ceil(self.box.height / 2), self.downsample * 2, make, (TILE, TILE))

    def resampled(self, downsample: float, width: int, height: int) -> "Raster":
        """At up to twice this downsample. Tiles lie on a fixed grid, so no pixel depends on the box asked for."""
        step = downsample / self.downsample
        side_weight = (step**2 - 1) / 24  # with linear interpolation, spreads as far as an area average
        kernel = np.array([side_weight, 1 - 2 * side_weight, side_weight], np.float32)

        def make(tile: Box) -> Patch:
            needed = tile.scaled(step).padded(3).intersection(self.box)
            if not needed.area:
                return Patch(white(tile))
            pixels, damaged = self.read(needed)
            smooth = pixels if step < _SHARP_BELOW else cv2.sepFilter2D(pixels, -1, kernel, kernel)
            left, top = (tile.x + 0.5) * step - 0.5 - needed.x, (tile.y + 0.5) * step - 0.5 - needed.y
            warped = cv2.warpAffine(
                smooth,
                np.array([[step, 0, left], [0, step, top]]),
                (tile.width, tile.height),
                flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
                borderMode=cv2.BORDER_REPLICATE,
            )
            return Patch(np.asarray(warped, np.uint8), damaged)

        return Raster(width, height, downsample, make, (TILE, TILE))

    def upright(self, orientation: int, stored_slide: Box) -> "Raster":
        """As a TIFF or EXIF orientation says to show it."""
        swap, flip_x, flip_y = orientation >= 5, orientation in (2, 3, 7, 8), orientation in (3, 4, 6, 7)

        def flipped(box: Box, within: Box) -> Box:
            x, y = within.width - box.right if flip_x else box.x, within.height - box.bottom if flip_y else box.y
            return Box(x, y, box.width, box.height)

        def swapped(box: Box) -> Box:
            return Box(box.y, box.x, box.height, box.width) if swap else box

        def make(tile: Box) -> Patch:
            pixels, damaged = self.read(flipped(swapped(tile), self.box))
            pixels = pixels[:: -1 if flip_y else 1, :: -1 if flip_x else 1]
            return Patch(
                np.ascontiguousarray(pixels.swapaxes(0, 1) if swap else pixels),
                frozenset(swapped(flipped(box, stored_slide)) for box in damaged),
            )

        shown = swapped(self.box)
        return Raster(shown.width, shown.height, self.downsample, make, (TILE, TILE))


def white(box: Box) -> Pixels:
    return np.full((box.height, box.width, 3), 255, np.uint8)


def halve(pixels: Pixels) -> Pixels:
    """The mean of each 2 x 2 pixels; an odd last row or column stands alone."""
    height, width = pixels.shape[:2]
    even = (
        cv2.copyMakeBorder(pixels, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
        if (height | width) % 2
        else pixels
    )
    return np.asarray(cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), np.uint8)
