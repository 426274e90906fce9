"""One level of a TIFF as RGB, whatever its samples mean."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from tifffile import EXTRASAMPLE, PHOTOMETRIC, TIFF

from cellseg_desktop.geometry import Box
from cellseg_desktop.slides import colour
from cellseg_desktop.slides.faults import MAX_SAMPLES, UnusableError, check_limit
from cellseg_desktop.slides.files import Once, OpenFiles
from cellseg_desktop.slides.raster import white
from cellseg_desktop.slides.source import Pixels, StoredLevel
from cellseg_desktop.slides.tiff_segments import Segments

_COLOUR_SAMPLES = {
    **dict.fromkeys((PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.PALETTE), 1),
    **dict.fromkeys((PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR, PHOTOMETRIC.CIELAB), 3),
    PHOTOMETRIC.SEPARATED: 4,
}


def stored_level(pages: Sequence[Any], files: OpenFiles, sampled: Sequence[Any] = ()) -> StoredLevel:
    """`pages` are the level's channels. Deep samples are scaled by the range in `sampled`, alike at every level."""
    check_limit(len(pages), MAX_SAMPLES, "channels")
    channels = [Segments(page, files) for page in pages]
    first, key = channels[0], channels[0].key
    size = key.imagewidth, key.imagelength
    if first.is_plain_jpeg:
        half = partial(first.jpeg_pixels, half=True) if first.halves_quickly else None
        return StoredLevel(*size, first.tile_size, partial(first.jpeg_pixels, half=False), half)
    if key.samplesperpixel < _COLOUR_SAMPLES.get(key.photometric, MAX_SAMPLES + 1):
        raise UnusableError(f"its kind of colour ({key.photometric!r}) cannot be read; save it as RGB")
    is_indexed = key.photometric == PHOTOMETRIC.PALETTE and len(pages) == 1
    as_rgb = _palette_of(key) if is_indexed else _colouring_of(key, len(pages), _range_of(sampled or pages, files))

    def decode(tile: Box) -> Pixels:
        if first.is_absent(tile):
            return white(tile)
        samples = [channel.samples(tile) for channel in channels]
        return as_rgb(samples[0] if len(samples) == 1 else np.concatenate(samples, axis=-1))

    return StoredLevel(*size, first.tile_size, decode)


def _range_of(pages: Sequence[Any], files: OpenFiles) -> Callable[[], tuple[float, float]]:
    key = pages[0].keyframe
    if key.dtype.kind in "ub" and key.bitspersample < 16:
        return lambda: (0, 2**key.bitspersample - 1)
    channels = [Segments(page, files) for page in pages]
    width, height = channels[0].tile_size
    whole = Box(0, 0, key.imagewidth, key.imagelength)
    corners = {
        (int(whole.width * across) // width * width, int(whole.height * down) // height * height)
        for across in (0.1, 0.5, 0.9)
        for down in (0.1, 0.3, 0.5, 0.7, 0.9)
    }

    def measure() -> tuple[float, float]:
        extremes = [0]
        for channel in channels:
            for tile in (Box(x, y, width, height).intersection(whole) for x, y in corners):
                with suppress(ValueError, RuntimeError):  # damage is reported when the tile itself is read
                    if not channel.is_absent(tile):
                        samples = channel.samples(tile)[..., : _COLOUR_SAMPLES[key.photometric]]
                        values = samples[np.isfinite(samples)]
                        extremes += [values.min(), values.max()]
        return colour.value_range(np.array(extremes, key.dtype), key.bitspersample)

    return Once(measure)


def _palette_of(key: Any) -> Callable[[NDArray], Pixels]:
    if key.colormap is None:
        raise UnusableError("its palette is missing")
    # The standard says 16 bits, but some writers store 8.
    palette = (key.colormap >> (8 if key.colormap.max() > 255 else 0)).T.astype(np.uint8)
    return lambda samples: palette.take(samples[..., 0], axis=0)


def _colouring_of(key: Any, pages: int, value_range: Callable[[], tuple[float, float]]) -> Callable[[NDArray], Pixels]:
    kind, count = key.photometric, _COLOUR_SAMPLES[key.photometric]
    alpha_kind = key.extrasamples[0] if key.extrasamples and pages == 1 else EXTRASAMPLE.UNSPECIFIED
    opaque = 1 if key.dtype.kind == "f" else 2**key.bitspersample - 1
    holds_ycbcr = kind == PHOTOMETRIC.YCBCR and key.compression not in TIFF.IMAGE_COMPRESSIONS  # which convert it

    def as_rgb(samples: NDArray) -> Pixels:
        values = colour.to_bytes(samples, *value_range())
        if count == 1 and values.shape[-1] > 1 and not alpha_kind:
            return colour.blend_channels(values)
        if count == 1:
            pixels = colour.grey_as_rgb(~values[..., 0] if kind == PHOTOMETRIC.MINISWHITE else values[..., 0])
        elif kind == PHOTOMETRIC.SEPARATED:
            pixels = colour.cmyk_as_rgb(values)
        elif kind == PHOTOMETRIC.CIELAB:  # a and b are signed
            lab = values[..., :3] ^ np.array([0, 128, 128], np.uint8)
            pixels = np.asarray(cv2.cvtColor(lab, cv2.COLOR_Lab2RGB), np.uint8)
        else:
            pixels = colour.ycbcr_as_rgb(values) if holds_ycbcr else values[..., :3]
        if not alpha_kind:
            return pixels
        alpha = colour.to_bytes(samples[..., count], 0, opaque)
        return colour.on_white(pixels, alpha, premultiplied=alpha_kind == EXTRASAMPLE.ASSOCALPHA)

    return as_rgb
