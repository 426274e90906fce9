"""Arrays as Qt images, in the formats that Qt draws without converting."""

import numpy as np
from numpy.typing import NDArray
from PySide6.QtGui import QImage


def image_of(picture: NDArray[np.uint8]) -> QImage:
    """From RGB, or from premultiplied RGBA. The image has its own copy of the pixels."""
    height, width, channels = picture.shape
    given, ready = {
        3: (QImage.Format.Format_RGB888, QImage.Format.Format_RGB32),
        4: (QImage.Format.Format_RGBA8888_Premultiplied, QImage.Format.Format_ARGB32_Premultiplied),
    }[channels]
    pixels = np.ascontiguousarray(picture)
    return QImage(pixels.data, width, height, width * channels, given).convertToFormat(ready)
