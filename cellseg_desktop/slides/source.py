"""What a format's reader hands over: the stored levels of one scene, and what the file says about them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cellseg_desktop.geometry import Box

Pixels = NDArray[np.uint8]  # RGB, (height, width, 3)
LARGE_PIXELS = 100_000_000  # more than this is neither held in memory nor decoded again for each overview
WIDEST_STRIP = 16384


@dataclass(frozen=True)
class StoredLevel:
    width: int
    height: int
    tile_size: tuple[int, int]
    # Both take one tile, cut to the level's edge, and raise if it is damaged.
    decode: Callable[[Box], Pixels]
    decode_half: Callable[[Box], Pixels] | None = None  # for a codec that is quicker at half scale
    downsample: float | None = None  # where the ratio of the sizes would be wrong
    is_sequential: bool = False  # only quick from top to bottom

    @property
    def is_unwieldy(self) -> bool:
        """Whether a small read would decode so much that a tiled copy pays."""
        width, height = self.tile_size
        has_bad_tiles = self.is_sequential or width > WIDEST_STRIP or width * height > LARGE_PIXELS // 3
        return has_bad_tiles and self.width * self.height > LARGE_PIXELS


@dataclass(frozen=True)
class Source:
    format: str
    main_file: Path  # whose bytes identify the slide
    levels: list[StoredLevel]  # finest first, as stored: before orientation and colour profile
    spacing: tuple[float, float] | None = None  # microns across and down a pixel
    orientation: int = 1  # as in TIFF and EXIF
    icc_profile: bytes | None = None
    scenes: tuple[str, ...] = ("Image",)
    scene: int = 0
    notice: str = ""
    properties: dict[str, str] = field(default_factory=dict)
