"""Eight-bit JPEG at full or half scale, without the GIL."""

from tempfile import TemporaryFile

import numpy as np
import simplejpeg

from cellseg_desktop.paths import cache_folder
from cellseg_desktop.slides.raster import halve
from cellseg_desktop.slides.source import LARGE_PIXELS, Pixels

START, END = b"\xff\xd8", b"\xff\xd9"
# An Adobe segment that says "no colour transform". A JFIF segment, which means YCbCr, overrules it.
HOLDS_RGB = b"\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00\x00"


def decode_jpeg(data: bytes, largest: tuple[int, int], *, half: bool = False, strict: bool = True) -> Pixels:
    """Decode a stream of at most `largest` (width, height). If `strict`, corrupt data raises instead of smearing."""
    height, width, _, _ = simplejpeg.decode_jpeg_header(data, strict=strict)
    if width * height > 4 * largest[0] * largest[1] + 4096:
        raise ValueError("the JPEG stream is larger than its tile")
    if half and max(width, height) < 16:  # the size alone would not tell half scale from 3/8
        return halve(simplejpeg.decode_jpeg(data, strict=strict))
    if half:
        width, height = (width + 1) // 2, (height + 1) // 2
    buffer = None
    if width * height > LARGE_PIXELS:  # backed by a file, which the system can page out
        with TemporaryFile(dir=cache_folder()) as backing:
            buffer = np.memmap(backing, np.uint8, "w+", shape=height * width * 3)
    return simplejpeg.decode_jpeg(data, min_height=height, min_width=width, buffer=buffer, strict=strict)
