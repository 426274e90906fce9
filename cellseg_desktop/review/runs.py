"""The record of one count."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from shapely.geometry.base import BaseGeometry

from cellseg_desktop.geometry import Box
from cellseg_desktop.geometry.mend import only_areas
from cellseg_desktop.geometry.shapes import union_of_boxes

SHARE_OF = "share_of"  # in the settings of a count that noted all nucleated cells: the one class that it looked for


@dataclass(frozen=True)
class Run:
    id: int
    model_name: str
    model_hash: str
    settings: Mapping[str, Any] = field(hash=False)
    class_ids: tuple[int, ...]  # the review's class for each of the model's
    area: BaseGeometry  # what was asked for; empty when the places are chosen along the way
    started: str  # ISO 8601
    complete: bool = False
    analysed_area: float = 0  # tissue, in square pixels
    tiles: tuple[Box, ...] = ()  # done so far
    damaged: tuple[Box, ...] = ()

    @property
    def covered(self) -> BaseGeometry:
        """Where its predictions have taken the place of earlier ones."""
        if self.complete and not self.area.is_empty:
            return self.area - union_of_boxes(self.damaged)
        done = union_of_boxes(self.tiles) - union_of_boxes(self.damaged)
        return done if self.area.is_empty else only_areas([done & self.area])[0]

    def repeats(self, other: "Run") -> bool:
        """Whether both ask the same model for the same thing."""
        return (self.model_hash, self.settings, self.area) == (other.model_hash, other.settings, other.area)
