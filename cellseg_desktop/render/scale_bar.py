"""A round length to show beside a picture."""

from math import floor, log10
from typing import NamedTuple


class ScaleBar(NamedTuple):
    width: float  # in pixels of the picture
    text: str


def scale_bar(downsample: float, um_per_px: float | None, widest: float) -> ScaleBar:
    """The longest bar of 1, 2 or 5 times a power of ten that fits. Without a pixel size, it is in slide pixels."""
    units_per_pixel = downsample * (um_per_px or 1.0)
    longest = widest * units_per_pixel
    power = 10.0 ** floor(log10(longest))
    length = power * max((step for step in (2, 5) if step * power <= longest), default=1)
    if um_per_px is None:
        text = f"{length:,g} px"
    elif length >= 1000:
        text = f"{length / 1000:g} mm"
    else:
        text = f"{length:g} µm"
    return ScaleBar(length / units_per_pixel, text)
