"""What a model returns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from cellseg_desktop.geometry import Outlines


@dataclass(frozen=True, eq=False)
class FoundCells:
    """One row per cell. `class_index` counts along the classes of the model's card."""

    outlines: Outlines
    nuclei: Outlines
    class_index: NDArray[np.integer]
    confidence: NDArray[np.float32]
    unsure: NDArray[np.bool_]

    @classmethod
    def of(cls, outlines: Outlines, class_index: NDArray[np.integer], confidence: NDArray[np.float32]) -> "FoundCells":
        """Cells with no nucleus outlined, none of them flagged as unsure."""
        return cls(outlines, Outlines.blank(len(outlines)), class_index, confidence, np.zeros(len(outlines), bool))

    @classmethod
    def none(cls) -> "FoundCells":
        return cls.of(Outlines.blank(), np.zeros(0, np.int32), np.zeros(0, np.float32))

    @classmethod
    def concatenate(cls, parts: Sequence["FoundCells"]) -> "FoundCells":
        return cls(
            Outlines.concatenate([part.outlines for part in parts]),
            Outlines.concatenate([part.nuclei for part in parts]),
            np.concatenate([part.class_index for part in parts]),
            np.concatenate([part.confidence for part in parts]),
            np.concatenate([part.unsure for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.outlines)

    def take(self, which: NDArray) -> "FoundCells":
        """The cells at these indices, or where this mask is set."""
        return FoundCells(
            self.outlines.take(which),
            self.nuclei.take(which),
            self.class_index[which],
            self.confidence[which],
            self.unsure[which],
        )

    def transformed(self, scale: float, x: float, y: float) -> "FoundCells":
        """Scaled about the origin, then moved."""
        return replace(
            self, outlines=self.outlines.transformed(scale, x, y), nuclei=self.nuclei.transformed(scale, x, y)
        )
