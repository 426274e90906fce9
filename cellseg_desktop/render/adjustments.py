"""Changes to how a slide looks. Counting never sees them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Adjustments:
    brightness: float = 0.0  # added, as a share of the full range
    contrast: float = 1.0
    gamma: float = 1.0
    white: tuple[int, int, int] = (255, 255, 255)  # the colour that is shown as white

    def applied_to(self, picture: NDArray[np.uint8]) -> NDArray[np.uint8]:
        import cv2

        if self == Adjustments():
            return picture
        levels = np.clip(np.arange(256)[:, None] / np.maximum(self.white, 1), 0, 1) ** (1 / self.gamma)
        levels = np.clip((levels - 0.5) * self.contrast + 0.5 + self.brightness, 0, 1)
        return np.asarray(cv2.LUT(picture, np.rint(255 * levels).astype(np.uint8)[None]))


def background_colour(picture: NDArray[np.uint8]) -> tuple[int, int, int]:
    """The colour of bare glass: the median of the brightest twentieth of the pixels."""
    pixels = picture.reshape(-1, 3)
    brightness = pixels.sum(axis=1)
    red, green, blue = np.median(pixels[brightness >= np.percentile(brightness, 95)], axis=0)
    return round(red), round(green), round(blue)
