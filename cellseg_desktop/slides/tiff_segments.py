"""The stored samples of one TIFF page, from its tiles or strips."""

from collections.abc import Iterator
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tifffile import COMPRESSION, PHOTOMETRIC, PLANARCONFIG, PREDICTOR, TIFF

from cellseg_desktop.geometry import Box
from cellseg_desktop.slides import faults, jpeg
from cellseg_desktop.slides.colour import ycbcr_as_rgb
from cellseg_desktop.slides.faults import UnusableError
from cellseg_desktop.slides.files import Once, OpenFiles, SharedFile
from cellseg_desktop.slides.giant_strips import BEST_RATIOS, unpacked_strips
from cellseg_desktop.slides.source import LARGE_PIXELS, WIDEST_STRIP

_BAND_PIXELS = 1 << 18  # thin strips are read in bands of about this size
_GIANT_STRIP_PIXELS = 1 << 24
_CHROMA_STEP = 46  # where a JPEG 2000 codestream gives its second component's subsampling


class Segments:
    """`page` is a tifffile page or frame, whose file need only be open while this is being made."""

    def __init__(self, page: Any, files: OpenFiles) -> None:
        self.key = key = page.keyframe
        self._files, self._file = files, files.shared(Path(page.parent.filehandle.path))
        self._offsets, self._lengths = page.dataoffsets, page.databytecounts
        self._width = key.tilewidth if key.is_tiled else key.imagewidth
        self._height = key.tilelength if key.is_tiled else min(key.rowsperstrip, key.imagelength)
        self._planes = key.samplesperpixel if key.planarconfig == PLANARCONFIG.SEPARATE else 1
        self._check()
        self._decode, self._tables, self._header = key.decode, page.jpegtables, getattr(page, "jpegheader", None)
        self._dtype = key.dtype.newbyteorder(key.parent.byteorder)
        self._pixel_bytes = key.samplesperpixel // self._planes * self._dtype.itemsize
        self.is_plain_jpeg = (
            key.compression == COMPRESSION.JPEG
            and (key.bitspersample, key.samplesperpixel, self._planes) == (8, 3, 1)
            and key.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR)
        )
        # Other writers use Aperio's code for YCbCr JPEG 2000 on tiles that hold RGB.
        self._is_aperio_ycbcr = key.compression == COMPRESSION.APERIO_JP2000_YCBC and key.parent.is_svs
        self._rows = self._plain_rows()
        if self._rows:
            width = self._width if self._width <= WIDEST_STRIP or key.predictor != PREDICTOR.NONE else 4096
            self.tile_size = width, 2 * ceil(_BAND_PIXELS / width / 2)
        else:
            limit = faults.MAX_TILE_PIXELS if key.is_tiled and not key.jpegheader else faults.MAX_WHOLE_PIXELS
            faults.check_limit(self._width * self._height, limit, "pixels in one tile or strip")
            count = max(1, _BAND_PIXELS // (self._width * self._height)) if self._height < 64 else 1
            self.tile_size = self._width, self._height * (count + count * self._height % 2)
        self.halves_quickly = self.is_plain_jpeg and self._height % 2 == 0

    def samples(self, tile: Box) -> NDArray:
        """(height, width, samples) of one tile of `tile_size`; it may reach past the page's edge."""
        read = self._read_rows if self._rows else self._read_segments
        planes = [read(tile, plane) for plane in range(self._planes)]
        return planes[0] if len(planes) == 1 else np.concatenate(planes, axis=-1)

    def is_absent(self, tile: Box) -> bool:
        """Scanners leave out tiles of blank glass."""
        return not any(self._lengths[index] for index in self._indices(tile, 0))

    def jpeg_pixels(self, tile: Box, half: bool) -> NDArray[np.uint8]:
        size, parts = (self._width, self._height), []
        for _, data in self._encoded(tile, 0):
            if data:
                parts.append(jpeg.decode_jpeg(self._jpeg_stream(data), size, half=half))
            else:
                parts.append(np.full((ceil(size[1] / (1 + half)), ceil(size[0] / (1 + half)), 3), 255, np.uint8))
        return _stacked(parts)

    def _jpeg_stream(self, data: memoryview) -> bytes:
        if self._header:  # NDPI: the run between two restart markers of one huge JPEG
            return b"".join([self._header, data[:-2], jpeg.END])
        colour_space = jpeg.HOLDS_RGB if self.key.photometric == PHOTOMETRIC.RGB else b""
        return b"".join([jpeg.START, colour_space, (self._tables or b"")[2:-2], data[2:]])

    def _indices(self, tile: Box, plane: int) -> list[int]:
        across, down = ceil(self.key.imagewidth / self._width), ceil(self.key.imagelength / self._height)
        rows = range(tile.y // self._height, ceil(tile.bottom / self._height))
        return [(plane * down * self.key.imagedepth + row) * across + tile.x // self._width for row in rows]

    def _encoded(self, tile: Box, plane: int) -> Iterator[tuple[int, memoryview]]:
        indices = self._indices(tile, plane)
        spans = [(self._offsets[index], self._lengths[index]) if self._lengths[index] else (0, 0) for index in indices]
        return zip(indices, self._file.read_spans(spans), strict=True)

    def _read_segments(self, tile: Box, plane: int) -> NDArray:
        parts = []
        for index, data in self._encoded(tile, plane):
            samples, _, shape = self._decode(
                bytes(data) or None, index, jpegtables=self._tables, jpegheader=self._header
            )
            if samples is None:
                parts.append(np.full(shape[1:], -1).astype(self.key.dtype))
            elif self._is_aperio_ycbcr and data[_CHROMA_STEP] == 1:  # if it is subsampled, the codec converts it
                parts.append(ycbcr_as_rgb(samples[0]))
            else:
                parts.append(samples[0])
        return _stacked(parts)

    def _plain_rows(self) -> Once[tuple[SharedFile, Any]] | None:
        """A file of uncompressed strips, and their offsets, where single rows can or must be read."""
        key = self.key
        if key.is_tiled or key.bitspersample != 8 * self._dtype.itemsize or key.fillorder != 1 or 0 in self._lengths:
            return None
        if key.compression == COMPRESSION.NONE and key.predictor == PREDICTOR.NONE:
            if sum(self._lengths) < key.nbytes > self._file.size:
                raise UnusableError(faults.CUT_SHORT)
            return Once(lambda: (self._file, self._offsets))
        if self._width * self._height <= _GIANT_STRIP_PIXELS or key.compression not in BEST_RATIOS:
            return None
        is_large = key.imagewidth * key.imagelength > LARGE_PIXELS
        return Once(self._unpacked) if is_large and key.predictor in (PREDICTOR.NONE, PREDICTOR.HORIZONTAL) else None

    def _unpacked(self) -> tuple[SharedFile, range]:
        strip_bytes = self._width * self._height * self._pixel_bytes
        strips = list(zip(self._offsets, self._lengths, strict=True))
        path = unpacked_strips(self._file, strips, strip_bytes, self.key.compression)
        return self._files.shared(path), range(0, strip_bytes * len(strips), strip_bytes)

    def _read_rows(self, tile: Box, plane: int) -> NDArray:
        assert self._rows
        file, offsets = self._rows()
        first, row_bytes = plane * ceil(self.key.imagelength / self._height), self._width * self._pixel_bytes
        starts = (offsets[first + y // self._height] + y % self._height * row_bytes for y in range(tile.y, tile.bottom))
        rows = file.read_spans((start + tile.x * self._pixel_bytes, tile.width * self._pixel_bytes) for start in starts)
        samples = np.frombuffer(b"".join(rows), self._dtype).reshape(tile.height, tile.width, -1)
        if self.key.predictor == PREDICTOR.HORIZONTAL:
            return samples.cumsum(axis=1, dtype=self.key.dtype)
        return samples.astype(self.key.dtype, copy=False)

    def _check(self) -> None:
        key = self.key
        faults.check_size(key.imagewidth, key.imagelength)
        faults.check_limit(key.samplesperpixel, faults.MAX_SAMPLES, "samples in a pixel")
        if key.dtype is None or key.dtype.kind not in "buif":
            raise UnusableError(f"its {key.bitspersample}-bit samples are of a kind that cannot be read")
        if key.compression != COMPRESSION.NONE and key.compression not in TIFF.DECOMPRESSORS:
            raise UnusableError(f"its compression ({key.compression!r}) cannot be read; save it with LZW or JPEG")
        needed = self._planes * ceil(key.imagewidth / self._width) * ceil(key.imagelength / self._height)
        pixels, ratio = self._width * self._height, BEST_RATIOS.get(key.compression, faults.BEST_PICTURE_RATIO)
        if pixels > _GIANT_STRIP_PIXELS:
            faults.check_holds(
                pixels * key.bitspersample * key.samplesperpixel // self._planes // 8, max(self._lengths), ratio
            )
        if key.parent.is_philips:  # a reduced level may stop short of the slide's last row
            absent = (0,) * min(needed - len(self._lengths), len(self._lengths))
            self._offsets, self._lengths = self._offsets + absent, self._lengths + absent
        if min(len(self._offsets), len(self._lengths)) < needed:
            size = f"{key.imagewidth:,} x {key.imagelength:,}"
            raise UnusableError(f"it claims {size} pixels but lacks the data for them: it is damaged or cut short")
        # Some writers overstate the length of an uncompressed tile.
        longest = key.nbytes if key.compression == COMPRESSION.NONE else self._file.size
        lengths = np.minimum(np.array(self._lengths[:needed], np.uint64), longest)
        if ((np.array(self._offsets[:needed], np.uint64) + lengths)[lengths > 0] > self._file.size).any():
            raise UnusableError(faults.CUT_SHORT)


def _stacked(parts: list[NDArray]) -> NDArray:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
