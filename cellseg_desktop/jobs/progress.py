"""What a count says about itself."""

import time
from typing import NamedTuple

STARTING, MEASURING, FINDING_TISSUE, COUNTING = "Starting", "Measuring the cells", "Finding the tissue", "Counting"
_SETTLING_SECONDS = 0.5


class Progress(NamedTuple):
    """`done` and `total` are tiles, both 0 before the stage COUNTING. `device` is empty until a tile is done."""

    done: int = 0
    total: int = 0
    seconds_left: float | None = None
    device: str = ""
    stage: str = STARTING


class Outcome(NamedTuple):
    """How a count ended. Whatever it finished is in the review, also after an error."""

    cells: int = 0  # found by this count
    cancelled: bool = False
    error: Exception | None = None
    notes: tuple[str, ...] = ()  # sentences for the user
    downsample: float | None = None  # slide pixels to one of the model's
    scale_estimated: bool = False
    skipped: bool = False  # the review held this very count already


class Clock:
    """Time left, from the pace since the first tile. That one also paid for loading the model."""

    def __init__(self) -> None:
        self._first: tuple[float, float] | None = None

    def seconds_left(self, work_left: float) -> float | None:
        now = time.monotonic()
        since, work_then = self._first = self._first or (now, work_left)
        # Threads finish their first tiles together, which would promise a pace that cannot be kept.
        if now - since < _SETTLING_SECONDS or work_left >= work_then:
            return None
        return work_left * (now - since) / (work_then - work_left)
