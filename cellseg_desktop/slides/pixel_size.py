"""How many microns a pixel covers, and how that is known."""

import re
from dataclasses import dataclass
from typing import Literal

from cellseg_desktop.errors import CellsegError

SMALLEST_UM, LARGEST_UM = 0.01, 100.0
_LARGEST_STORED_UM = 20.0  # 1200 dpi is 21.2 µm: anything coarser is a print resolution
_TYPED = re.compile(
    r"((?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?)\s*(nm|[uµμ]m?|microns?|mpp)?\s*(?:(?:/|per)\s*(?:px|pixel))?", re.I
)
UM_PER_UNIT = {
    **dict.fromkeys(("um", "µm", "μm", "\\u00b5m", "micron", "microns", "micrometer"), 1.0),
    "nm": 1e-3,
    "mm": 1e3,
    "cm": 1e4,
    "m": 1e6,
    "inch": 25400.0,
}


@dataclass(frozen=True)
class PixelSize:
    um_per_px: float
    origin: Literal["file", "typed", "calibrated"]


def parse_um_per_px(text: str) -> float:
    """Read a pixel size as people type it: `0.25`, `0,25`, `0.25 µm/px` or `250 nm`."""
    match = _TYPED.fullmatch(text.strip())
    if not match:
        raise CellsegError(f"{text!r} is not a pixel size; give microns per pixel, such as 0.25")
    um_per_px = float(match[1].replace(",", ".")) / (1000 if (match[2] or "").lower() == "nm" else 1)
    if not SMALLEST_UM <= um_per_px <= LARGEST_UM:
        raise CellsegError(f"a pixel size must be from {SMALLEST_UM:g} to {LARGEST_UM:g} µm, not {text.strip()}")
    return um_per_px


def spacing_of_resolution(x_per_unit: float, y_per_unit: float, um_per_unit: float) -> tuple[float, float] | None:
    return (um_per_unit / x_per_unit, um_per_unit / y_per_unit) if x_per_unit and y_per_unit else None


def pixel_size_of(spacing: tuple[float, float] | None) -> PixelSize | None:
    """The side of a square of the pixel's area, if a microscope could have made it."""
    if spacing is None or not all(SMALLEST_UM <= side <= _LARGEST_STORED_UM for side in spacing):
        return None
    return PixelSize(round((spacing[0] * spacing[1]) ** 0.5, 9), "file")
