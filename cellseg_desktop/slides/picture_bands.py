"""BMP and PNG files decoded a band of rows at a time, so that a large one is never whole in memory."""

import struct
import zlib
from collections.abc import Callable, Iterator
from itertools import islice
from threading import Lock
from typing import Any

import numpy as np
from PIL import Image

from cellseg_desktop.geometry import Box
from cellseg_desktop.slides.files import SharedFile, inflate
from cellseg_desktop.slides.source import LARGE_PIXELS, Pixels, StoredLevel

BAND_ROWS = 64


def banded_level(image: Any, file: SharedFile) -> StoredLevel | None:
    """None where Pillow's `image` can only be decoded in one piece, or is small enough for that."""
    if image.format not in ("BMP", "PNG"):
        return None
    codec, _, offset, layout = image.tile[0]
    band_of: Callable[[Box], Image.Image]
    if codec == "raw":
        band_of = _bmp_bands(image, file, offset, layout)
    elif layout == image.mode != "1" and not image.info.get("interlace") and image.width * image.height > LARGE_PIXELS:
        band_of = _PngBands(image, file, offset).band
    else:
        return None

    def decode(tile: Box) -> Pixels:
        band = band_of(tile)
        band.info = image.info
        if band.mode == "P":
            band.putpalette(image.palette)
        return rgb_on_white(band)

    return StoredLevel(image.width, image.height, (image.width, BAND_ROWS), decode, is_sequential=codec != "raw")


def rgb_on_white(image: Image.Image) -> Pixels:
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.asarray(image.convert("RGB"))


def _bmp_bands(image: Image.Image, file: SharedFile, offset: int, layout: Any) -> Callable[[Box], Image.Image]:
    _, row_bytes, direction = layout

    def band(tile: Box) -> Image.Image:
        first_row = tile.y if direction > 0 else image.height - tile.bottom
        data = file.read(offset + first_row * row_bytes, tile.height * row_bytes)
        return Image.frombytes(image.mode, (tile.width, tile.height), data, "raw", *layout)

    return band


class _PngBands:
    """Each row of a PNG depends on the one above, so a step backwards starts again from the top."""

    def __init__(self, image: Image.Image, file: SharedFile, offset: int) -> None:
        self._image, self._file, self._offset = image, file, offset
        self._row_bytes = 1 + image.width * len(image.getbands())
        self._lock, self._next_row = Lock(), 0
        self._bands = self._from_the_top()

    def band(self, tile: Box) -> Image.Image:
        with self._lock:
            if tile.y < self._next_row:
                self._bands, self._next_row = self._from_the_top(), 0
            skipped, self._next_row = (tile.y - self._next_row) // BAND_ROWS, tile.bottom
            # After damage the bands are at an end, so all below it fail too.
            return next(islice(self._bands, skipped, None))

    def _from_the_top(self) -> Iterator[Image.Image]:
        (width, height), mode = self._image.size, self._image.mode
        inflated, pending, row_above = inflate(self._compressed()), bytearray(), bytes(self._row_bytes)
        for top in range(0, height, BAND_ROWS):
            rows = min(BAND_ROWS, height - top)
            while len(pending) < rows * self._row_bytes:
                pending += next(inflated)
            # Pillow undoes the row filters, given the row above as an unfiltered one.
            stream = zlib.compress(row_above + pending[: rows * self._row_bytes], level=0)
            del pending[: rows * self._row_bytes]
            band = Image.frombytes(mode, (width, rows + 1), stream, "zip", mode)
            row_above = b"\0" + band.crop((0, rows, width, rows + 1)).tobytes()
            yield band.crop((0, 1, width, rows + 1))

    def _compressed(self) -> Iterator[bytes]:
        offset = self._offset
        while (header := struct.unpack(">I4s", self._file.read(offset - 8, 8)))[1] == b"IDAT":
            yield from self._file.chunks(offset, header[0])
            offset += header[0] + 12
