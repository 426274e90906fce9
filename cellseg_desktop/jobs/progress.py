"""What a count says about itself."""

from typing import NamedTuple

STARTING, MEASURING, FINDING_TISSUE, COUNTING = "Starting", "Measuring the cells", "Finding the tissue", "Counting"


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
