"""The pixels of a PNG or TIFF label image, a block at a time."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL.PngImagePlugin import PngImageFile

from cellseg_desktop.errors import FileError
from cellseg_desktop.geometry import Box

MAX_SIDE = 1_000_000
MAX_PIXELS_AT_ONCE = 1 << 28
_BLOCK_SIDE = 2048

Blocks = Iterator[tuple[Box, NDArray]]


def open_png(path: Path) -> tuple[Box, Blocks]:
    with PngImageFile(path) as image:
        whole = Box(0, 0, *image.size)
        _check_size(path, whole, whole.area)
        pixels = np.asarray(image)
    return whole, _blocks_of(pixels, whole)


def open_tiff(path: Path) -> tuple[Box, Blocks]:
    with tifffile.TiffFile(path) as tiff:
        page, series = tiff.pages.first, tiff.series[0]
        whole = Box(0, 0, page.imagewidth, page.imagelength)
        if series.size != page.size or page.imagedepth > 1 or page.shaped[0] > 1:
            raise FileError(path, "holds several planes; save the one with the labels on its own")
        _check_size(path, whole, 0 if page.is_memmappable else int(np.prod(page.chunks)))
        if not page.is_memmappable and len(page.dataoffsets) < np.prod(page.chunked):
            raise FileError(path, "is damaged: it holds fewer pixels than it claims")
        if page.is_memmappable:
            return whole, _blocks_of(tifffile.memmap(path, page=0, mode="r"), whole)
    return whole, _decoded_blocks(path, whole)


def _check_size(path: Path, whole: Box, pixels_at_once: int) -> None:
    if max(whole.width, whole.height) > MAX_SIDE:
        raise FileError(path, f"claims {whole.width} x {whole.height} pixels; the limit is {MAX_SIDE:,} a side")
    if pixels_at_once > MAX_PIXELS_AT_ONCE:
        raise FileError(path, f"holds over {MAX_PIXELS_AT_ONCE:,} pixels in one piece; save it as a tiled TIFF")


def _blocks_of(pixels: NDArray, whole: Box) -> Blocks:
    for square in whole.grid(_BLOCK_SIDE):
        box = square.intersection(whole)
        yield box, np.asarray(pixels[box.slices_in(whole)])


def _decoded_blocks(path: Path, whole: Box) -> Blocks:
    """Tiles or strips, put together into blocks so that few cells are cut."""
    with tifffile.TiffFile(path) as tiff:
        page = tiff.pages.first
        height, width = page.chunks[:2]
        rows, columns = page.chunked[:2]
        across = max(1, _BLOCK_SIDE // width)
        down = max(1, _BLOCK_SIDE**2 // (across * width * height))
        blank: set[bytes] = set()
        for row in range(0, rows, down):
            for column in range(0, columns, across):
                box = Box(column * width, row * height, across * width, down * height).intersection(whole)
                block_rows, block_columns = range(row, min(row + down, rows)), range(columns)[column : column + across]
                indices = [r * columns + c for r in block_rows for c in block_columns]
                if (block := _decoded(page, indices, box, blank)) is not None:
                    yield box, block


def _decoded(page: Any, indices: list[int], box: Box, blank: set[bytes]) -> NDArray | None:
    """None where the block is all background. `blank` remembers the bytes of empty tiles, as most of a slide's are."""
    block = None
    offsets, lengths = ([each[index] for index in indices] for each in (page.dataoffsets, page.databytecounts))
    for data, index in page.parent.filehandle.read_segments(offsets, lengths, indices=indices):
        if data is None or data in blank:
            continue
        pixels, (_, _, y, x, _), _ = page.decode(data, index, jpegtables=page.jpegtables)
        if not pixels.any():
            blank.add(data)
            continue
        if block is None:
            block = np.zeros((box.height, box.width, page.samplesperpixel), page.dtype)
        part = Box(x, y, pixels.shape[2], pixels.shape[1]).intersection(box)
        block[part.slices_in(box)] = pixels[0, : part.height, : part.width]
    return block
