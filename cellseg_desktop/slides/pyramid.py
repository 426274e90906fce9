"""A picture at any scale, from whichever levels a file stores."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import lru_cache, partial
from math import ceil, inf

import numpy as np

from cellseg_desktop.errors import CellsegError
from cellseg_desktop.geometry import Box
from cellseg_desktop.slides.colour import conversion_to_srgb
from cellseg_desktop.slides.disk_cache import DiskCache
from cellseg_desktop.slides.files import Once
from cellseg_desktop.slides.raster import Patch, Raster, halve
from cellseg_desktop.slides.source import LARGE_PIXELS, Pixels, Source, StoredLevel

_OVERVIEW_STEP = 8
_ENLARGEMENT = 1.06  # a level this much too coarse is still used: it has a quarter of the pixels to decode
_DAMAGE_STRIPES = np.array([(150, 60, 70), (110, 110, 110)], np.uint8)


class Pyramid:
    """No raster refers back to this object, so a decoded picture is freed as soon as its slide is dropped."""

    def __init__(self, source: Source, disk: DiskCache) -> None:
        self._disk, self._orientation = disk, source.orientation
        self._to_srgb = Once(lambda: conversion_to_srgb(source.icc_profile))
        self._stored_box = Box(0, 0, source.levels[0].width, source.levels[0].height)
        downsamples = [level.downsample or self._downsample_of(level) for level in source.levels]
        self.stored = [self._raster_of(*pair) for pair in zip(source.levels, downsamples, strict=True)]
        self.box = self.stored[0].box
        rasters: list[Raster] = []
        for level, raster, next_stored in zip(source.levels, self.stored, [*downsamples[1:], inf], strict=True):
            rasters += self._halvings(level, raster, next_stored)
        self.at = lru_cache(32)(partial(_raster_at, rasters))

    def _downsample_of(self, level: StoredLevel) -> float:
        """Scanners reduce by a whole factor and then round the size."""
        full, reduced = max((self._stored_box.width, level.width), (self._stored_box.height, level.height))
        ratio = full / reduced
        for factor in (2 ** round(np.log2(ratio)), round(ratio)):
            if abs(full / factor - reduced) < 1.5:
                return float(factor)
        return ratio

    def _halvings(self, level: StoredLevel, raster: Raster, next_stored: float) -> list[Raster]:
        rasters, kept = [raster], raster
        while raster.downsample * 2 * _ENLARGEMENT < next_stored and raster.box.area > 1:
            half = self._half_of(level) if len(rasters) == 1 else None
            raster = self._raster_of(half, raster.downsample * 2) if half else raster.halved()
            if kept.box.area > LARGE_PIXELS and raster.downsample >= kept.downsample * _OVERVIEW_STEP:
                raster = kept = self._disk.copy_of(partial(copy, raster), "overview")
            rasters.append(raster)
        return rasters

    def _half_of(self, level: StoredLevel) -> StoredLevel | None:
        """The level at half scale, tile for tile, which keeps full-scale tiles out of the cache."""
        whole = Box(0, 0, level.width, level.height)
        sides = list(zip(level.tile_size, whole[2:], strict=True))
        if any(tile % 2 and tile < side for tile, side in sides):
            return None
        if self._orientation != 1 and (level.width | level.height) % 2:
            return None  # once flipped, the odd pixel would shift all the others
        if not level.decode_half and (level.is_unwieldy or all(tile >= side for tile, side in sides)):
            return None
        decode = level.decode_half or (lambda tile: halve(level.decode(tile)))
        return replace(
            level,
            width=ceil(level.width / 2),
            height=ceil(level.height / 2),
            tile_size=(ceil(level.tile_size[0] / 2), ceil(level.tile_size[1] / 2)),
            decode=lambda tile: decode(tile.scaled(2).intersection(whole)),
        )

    def _raster_of(self, level: StoredLevel, downsample: float) -> Raster:
        as_stored = partial(
            Raster, level.width, level.height, downsample, self._maker(level, downsample), level.tile_size
        )
        raster = self._disk.copy_of(as_stored, "tiles") if level.is_unwieldy else as_stored()
        return raster if self._orientation == 1 else raster.upright(self._orientation, self._stored_box)

    def _maker(self, level: StoredLevel, downsample: float) -> Callable[[Box], Patch]:
        to_srgb, stored_box = self._to_srgb, self._stored_box

        def make(tile: Box) -> Patch:
            try:
                pixels = level.decode(tile)[: tile.height, : tile.width]
                if pixels.shape != (tile.height, tile.width, 3):
                    raise ValueError("the tile is too small")
            except (CellsegError, MemoryError):
                raise
            except Exception:  # each codec fails on bad bytes in its own way
                return Patch(_stripes(tile), frozenset([tile.scaled(downsample).intersection(stored_box)]))
            return Patch(to_srgb()(pixels))

        return make


def _raster_at(rasters: list[Raster], downsample: float) -> Raster:
    usable = [raster for raster in rasters if raster.downsample <= downsample * _ENLARGEMENT]
    nearest = usable[-1] if usable else rasters[0]
    if nearest.downsample == downsample:
        return nearest
    width, height = (max(1, ceil(side / downsample - 1e-6)) for side in rasters[0].box[2:])
    return nearest.resampled(downsample, width, height)


def _stripes(tile: Box) -> Pixels:
    """What stands in for damage. It is dark, so that it is never taken for blank glass."""
    diagonals = _DAMAGE_STRIPES[(np.arange(tile.width + tile.height) + tile.x + tile.y) // 16 % 2]
    return np.lib.stride_tricks.as_strided(diagonals, (tile.height, tile.width, 3), (3, 3, 1), writeable=False)
