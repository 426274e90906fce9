"""Ordinary pictures: PNG, JPEG, BMP, WebP and JPEG 2000."""

import mmap
import warnings
from dataclasses import replace
from functools import partial
from io import BytesIO
from pathlib import Path

import imagecodecs
import numpy as np
from PIL import ExifTags, Image

from cellseg_desktop.geometry import Box
from cellseg_desktop.slides import colour, jpeg
from cellseg_desktop.slides.faults import (
    BEST_PICTURE_RATIO,
    CUT_SHORT,
    MAX_WHOLE_PIXELS,
    UnusableError,
    check_holds,
    check_limit,
    check_size,
    pick_scene,
)
from cellseg_desktop.slides.files import OpenFiles, SharedFile
from cellseg_desktop.slides.picture_bands import BAND_ROWS, banded_level, rgb_on_white
from cellseg_desktop.slides.pixel_size import UM_PER_UNIT, spacing_of_resolution
from cellseg_desktop.slides.source import LARGE_PIXELS, Pixels, Source, StoredLevel

Image.MAX_IMAGE_PIXELS = None  # our own limit is checked instead
_LAST_MARKER = {"JPEG": jpeg.END, "MPO": jpeg.END, "JPEG2000": jpeg.END, "PNG": b"IEND"}
_DECODED_AT_OPEN = 1_000_000
_PLAIN_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")


def is_small_picture(path: Path, pixels: int) -> bool:
    """A quick guess from its header, for planning work. A file that cannot be read takes no time either."""
    try:
        if path.suffix.lower() not in _PLAIN_SUFFIXES or path.stat().st_size > 8 * pixels:
            return False
        with warnings.catch_warnings(action="ignore"), Image.open(path) as image:
            return image.width * image.height <= pixels
    except Exception:  # each parser fails on bad bytes in its own way
        return not path.is_dir()


def read_source(path: Path, scene: int | None, files: OpenFiles) -> Source:
    file = files.shared(path)
    with path.open("rb") as stream, Image.open(stream) as image:
        check_size(*image.size)
        _check_holds(image, file)
        _check_whole(image, stream.fileno(), stream.tell(), file.size)
        # Asked for its EXIF data, Pillow would decode a whole PNG.
        exif = Image.Image.getexif(image)
        if (level := banded_level(image, file)) is None:
            level = whole_level(image, file)
            if image.width * image.height <= _DECODED_AT_OPEN:
                level = _decoded(level)
        dpi, orientation = image.info.get("dpi"), exif.get(ExifTags.Base.Orientation, 1)
        tags = (ExifTags.Base.Make, ExifTags.Base.Model, ExifTags.Base.Software, ExifTags.Base.DateTime)
        is_grey = Image.getmodebase(image.mode) == "L" and image.mode != "P"
        return Source(
            format=str(image.format),
            main_file=path,
            levels=[level],
            spacing=spacing_of_resolution(float(dpi[0]), float(dpi[1]), UM_PER_UNIT["inch"]) if dpi else None,
            orientation=orientation if orientation in range(1, 9) else 1,
            icc_profile=image.info.get("icc_profile"),
            scene=pick_scene(scene, [1]),
            notice=colour.notice_of_channels(1) if is_grey else "",
            properties={tag.name: str(exif[tag]).strip("\0 ") for tag in tags if tag in exif},
        )


def whole_level(image: Image.Image, file: SharedFile, frame: int = 0) -> StoredLevel:
    size = image.size
    check_limit(size[0] * size[1], MAX_WHOLE_PIXELS, "pixels in one piece (save larger pictures as tiled TIFF)")
    _check_holds(image, file)
    if image.format not in ("JPEG", "MPO") or image.mode == "CMYK":
        return StoredLevel(*size, size, lambda _: _decode(file.read(0, file.size), frame))

    def decode_jpeg(_: Box, half: bool) -> Pixels:
        data = file.read(0, file.size)
        try:
            return jpeg.decode_jpeg(data, size, half=half)
        except ValueError as error:
            if "Corrupt" in str(error) and "extraneous" not in str(error):
                raise
            # Cameras pad and mislabel their files in harmless ways.
            return jpeg.decode_jpeg(data, size, half=half, strict=False)

    return StoredLevel(*size, size, partial(decode_jpeg, half=False), partial(decode_jpeg, half=True))


def _decoded(level: StoredLevel) -> StoredLevel:
    """Damage in a small picture is found at once, and the pixels are kept for the read that usually follows."""
    whole = Box(0, 0, level.width, level.height)
    if level.decode_half:
        half = level.decode_half(whole)
        return replace(level, decode_half=lambda _: half)
    pixels = level.decode(whole)
    return replace(level, decode=lambda tile: pixels[tile.slices_in(whole)])


def _check_holds(image: Image.Image, file: SharedFile) -> None:
    if image.width * image.height > LARGE_PIXELS:
        bits = 1 if image.mode in ("1", "P") else 8 * len(image.getbands())  # the fewest that a pixel can take
        check_holds(image.width * image.height * bits // 8, file.size, BEST_PICTURE_RATIO)


def _check_whole(image: Image.Image, descriptor: int, header_end: int, size: int) -> None:
    """Refuse a file that was cut short, without decoding it."""
    kind = str(image.format)
    if kind in _LAST_MARKER:
        with mmap.mmap(descriptor, 0, access=mmap.ACCESS_READ) as data:
            if data.rfind(_LAST_MARKER[kind], size - 64 if kind == "JPEG2000" else header_end) < 0:
                raise UnusableError(CUT_SHORT)
    for codec, _, offset, arguments in getattr(image, "tile", ()):
        if kind == "BMP" and codec == "raw" and offset + arguments[1] * image.height > size:
            raise UnusableError(CUT_SHORT)


def _decode(data: bytes, frame: int) -> Pixels:
    with Image.open(BytesIO(data)) as image:
        image.seek(frame)
        is_plain_png = image.format == "PNG" and image.mode == "RGB" and not image.has_transparency_data
        if is_plain_png or image.mode.startswith(("I", "F")):
            # libpng is twice as quick as Pillow, and keeps all 16 bits.
            samples = imagecodecs.png_decode(data) if is_plain_png else np.asarray(image)
            values = (
                samples if samples.dtype == np.uint8 else colour.to_bytes(samples, *colour.value_range(samples, 16))
            )
            return values if is_plain_png else colour.grey_as_rgb(values)
        image.load()
        pixels = np.empty((image.height, image.width, 3), np.uint8)
        for top in range(0, image.height, BAND_ROWS):  # so that no conversion copies the whole picture
            bottom = min(top + BAND_ROWS, image.height)
            pixels[top:bottom] = rgb_on_white(image.crop((0, top, image.width, bottom)))
        return pixels
