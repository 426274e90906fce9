"""From stored samples to 8-bit sRGB."""

from collections.abc import Callable
from io import BytesIO

import cv2
import numpy as np
from numpy.typing import NDArray

from cellseg_desktop.slides.source import Pixels

_CHANNEL_COLOURS = np.array([(1, 0, 0), (0, 1, 0), (0, 0, 1), (0, 1, 1), (1, 0, 1), (1, 1, 0)], np.float32)


def notice_of_channels(channels: int) -> str:
    """The warning for a picture that is stored as grey channels rather than as colour."""
    shown = "It has no colour." if channels == 1 else f"Its {channels} channels are shown as colours."
    return f"{shown} The models are made for stained brightfield slides and cannot count fluorescence."


def value_range(samples: NDArray, bits: int) -> tuple[float, float]:
    """The values to show as black and white, from samples of the whole picture."""
    values = samples[np.isfinite(samples)]
    low, high = (float(values.min()), float(values.max())) if values.size else (0.0, 1.0)
    if samples.dtype.kind in "ub":
        # Cameras put 10, 12 or 14 bits into 16 without saying so.
        return 0, next(2**used - 1 for used in (*range(8, bits, 2), bits) if high < 2**used or used == bits)
    if low >= 0 and high < 1.5:
        return 0, 1
    return min(low, 0), max(high, low + 1)


def to_bytes(samples: NDArray, low: float, high: float) -> NDArray[np.uint8]:
    if samples.dtype == np.uint8 and (low, high) == (0, 255):
        return samples
    scaled = (samples.astype(np.float32) - low) * (255 / (high - low)) + 0.5
    return np.nan_to_num(scaled, copy=False).clip(0, 255).astype(np.uint8)


def grey_as_rgb(grey: NDArray[np.uint8]) -> Pixels:
    return np.asarray(cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB), np.uint8)


def blend_channels(channels: NDArray[np.uint8]) -> Pixels:
    """Add the channels as red, green, blue, cyan and so on; three of them are plain RGB."""
    colours = np.resize(_CHANNEL_COLOURS, (channels.shape[-1], 3))
    return (channels @ colours).clip(0, 255).astype(np.uint8)


def on_white(pixels: Pixels, alpha: NDArray[np.uint8], *, premultiplied: bool = False) -> Pixels:
    opacity = grey_as_rgb(alpha)
    colour = pixels if premultiplied else cv2.multiply(pixels, opacity, scale=1 / 255)
    return np.asarray(cv2.add(colour, ~opacity), np.uint8)


def cmyk_as_rgb(inks: NDArray[np.uint8]) -> Pixels:
    return np.asarray(cv2.multiply(~inks[..., :3], grey_as_rgb(~inks[..., 3]), scale=1 / 255), np.uint8)


def ycbcr_as_rgb(pixels: Pixels) -> Pixels:
    return np.asarray(cv2.cvtColor(pixels[..., [0, 2, 1]], cv2.COLOR_YCrCb2RGB), np.uint8)


def conversion_to_srgb(icc_profile: bytes | None) -> Callable[[Pixels], Pixels]:
    """A function that applies an RGB profile. One that is unreadable, or is sRGB already, changes nothing."""
    if not icc_profile or icc_profile[16:20] != b"RGB ":
        return np.asarray
    from PIL import Image, ImageCms

    try:
        transform = ImageCms.buildTransform(BytesIO(icc_profile), ImageCms.createProfile("sRGB"), "RGB", "RGB")
    except ImageCms.PyCMSError:
        return np.asarray

    def convert(pixels: Pixels) -> Pixels:
        return np.asarray(transform.apply(Image.fromarray(pixels)))

    chart = np.mgrid[:256:51, :256:51, :256:51].reshape(3, 6, 36).T.astype(np.uint8)
    return convert if np.abs(convert(chart).astype(int) - chart).max() > 2 else np.asarray
