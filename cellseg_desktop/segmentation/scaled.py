"""A slide as a model sees it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellseg_desktop.geometry import Box
from cellseg_desktop.slides import DamagedRegionError, Slide


class ScaledSlide(NamedTuple):
    """A slide at `downsample` of its own pixels to each of these."""

    slide: Slide
    downsample: float

    @property
    def box(self) -> Box:
        """Whole pixels only: a last, partial one would be blended with the white beyond the edge."""
        width, height = (max(1, int(side / self.downsample + 1e-6)) for side in (self.slide.width, self.slide.height))
        return Box(0, 0, width, height)

    def read(self, box: Box) -> tuple[NDArray[np.uint8], list[Box]]:
        """The pixels, white where the file is damaged, and those places in slide pixels."""
        try:
            return self.slide.read_scaled(box, self.downsample), []
        except DamagedRegionError as error:
            first_damage = error.box
        picture = np.full((box.height, box.width, 3), 255, np.uint8)
        damaged, waiting = {first_damage}, self._around(first_damage, box)
        while waiting:
            part = waiting.pop()
            try:
                picture[part.slices_in(box)] = self.slide.read_scaled(part, self.downsample)
            except DamagedRegionError as error:
                damaged.add(error.box)
                waiting += self._around(error.box, part)
        return picture, sorted(damaged)

    def _around(self, damage: Box, box: Box) -> list[Box]:
        """The parts of `box` that resampling can fill without touching the damage."""
        hole = damage.scaled(1 / self.downsample).padded(2).intersection(box)
        if not hole.area:
            return []
        parts = (
            Box.around(box.x, box.y, box.right, hole.y),
            Box.around(box.x, hole.bottom, box.right, box.bottom),
            Box.around(box.x, hole.y, hole.x, hole.bottom),
            Box.around(hole.right, hole.y, box.right, hole.bottom),
        )
        return [part for part in parts if part.area]
