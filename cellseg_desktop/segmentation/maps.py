"""What the fast network says about each pixel."""

from typing import NamedTuple

FOREGROUND = 0  # logit: the pixel is in a cell
DEPTH = 1  # logit: its distance from the cell's edge, as a share of the cell's greatest
OFFSET_X, OFFSET_Y = 2, 3  # towards the cell's centre, in OFFSET_UNIT pixels
OFFSET_UNIT = 4.0
_SHAPE_MAPS = 4


class MapLayout(NamedTuple):
    """The maps that follow the four above."""

    classes: int = 1
    nucleus: bool = False

    @property
    def class_maps(self) -> slice:
        """One logit for each class after the first, whose logit is 0."""
        return slice(_SHAPE_MAPS, _SHAPE_MAPS + self.classes - 1)

    @property
    def nucleus_map(self) -> int:
        """Logit: the pixel is in its cell's nucleus."""
        return self.class_maps.stop

    @property
    def total(self) -> int:
        return self.class_maps.stop + self.nucleus
