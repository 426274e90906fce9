"""Arrays as Qt images, in the formats that Qt draws without converting.

Qt's own conversions would hold Python's lock, and with it the next frame.
"""

import numpy as np
from numpy.typing import NDArray
from PySide6.QtGui import QImage

_ARGB_SHIFTS = np.array([16, 8, 0, 24], np.uint32)
_ROWS = 64


def image_of(picture: NDArray[np.uint8]) -> QImage:
    """From RGB. The image has its own copy of the pixels."""
    import cv2

    height, width, _ = picture.shape
    image = QImage(width, height, QImage.Format.Format_RGB32)
    cv2.cvtColor(picture, cv2.COLOR_RGB2BGRA, np.ndarray((height, width, 4), np.uint8, image.bits()))
    return image


def image_of_codes(codes: NDArray, palette: NDArray[np.uint8], outdated: QImage | None = None) -> QImage:
    """The palette has a row of premultiplied RGBA for each code. An earlier image of these codes is drawn over.

    Fresh memory costs several times more than the colouring, which is also why that goes a few rows at a time.
    """
    height, width = codes.shape
    image = QImage(width, height, QImage.Format.Format_ARGB32_Premultiplied) if outdated is None else outdated
    colours = (palette << _ARGB_SHIFTS).sum(axis=1, dtype=np.uint32)
    pixels = np.ndarray(codes.shape, np.uint32, image.bits())
    for top in range(0, height, _ROWS):
        colours.take(codes[top : top + _ROWS], out=pixels[top : top + _ROWS], mode="clip")
    return image
