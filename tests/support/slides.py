"""Small slides, written for a test."""

from pathlib import Path

import cv2
import numpy as np
import tifffile
from PIL import Image

from cellseg_desktop.slides.sample import sample_path


def tissue(width=512, height=512):
    """Real stained tissue of any size: the sample picture, mirrored."""
    sample = np.asarray(Image.open(sample_path()).convert("RGB"))
    return np.pad(sample, [(0, max(0, height - 512)), (0, max(0, width - 512)), (0, 0)], "symmetric")[:height, :width]


def write_slide(path, pixels=None, *, um_per_px=None, levels=1, tile=256, compression="zlib", **options) -> Path:
    """A tiled TIFF, lossless by default, whose levels halve. With `tile=None` it is in strips."""
    pixels = tissue() if pixels is None else pixels
    options = {"photometric": "rgb", "metadata": None, "tile": tile and (tile, tile), **options}
    with tifffile.TiffWriter(path) as writer:
        for level in range(levels):
            if um_per_px:
                options |= {"resolution": (1e4 / um_per_px / 2**level,) * 2, "resolutionunit": "centimeter"}
            writer.write(pixels, compression=compression, subfiletype=int(level > 0), **options)
            if level + 1 < levels:
                pixels = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return Path(path)


def write_picture(path, pixels=None, **options) -> Path:
    """A PNG, JPEG or BMP, by the path's suffix."""
    Image.fromarray(tissue() if pixels is None else pixels).save(path, **options)
    return Path(path)


def damage_tile(path, index, level=0):
    """Overwrite one tile of a compressed TIFF; tiles are numbered row by row."""
    with tifffile.TiffFile(path) as tiff:
        offset, length = tiff.pages[level].dataoffsets[index], tiff.pages[level].databytecounts[index]
    with Path(path).open("r+b") as file:
        file.seek(offset)
        file.write(b"\x55" * length)
