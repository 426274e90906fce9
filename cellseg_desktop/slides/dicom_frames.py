"""The tiles of a DICOM level: where each frame lies in its file and in the picture, and how it is decoded."""

import struct
from collections.abc import Callable
from functools import partial
from math import ceil
from typing import BinaryIO

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset, dcmread, encaps, uid

from cellseg_desktop.errors import FileError
from cellseg_desktop.geometry import Box
from cellseg_desktop.slides import colour, faults, jpeg
from cellseg_desktop.slides.faults import UnusableError
from cellseg_desktop.slides.files import Once, SharedFile
from cellseg_desktop.slides.raster import halve, white
from cellseg_desktop.slides.source import Pixels, StoredLevel

_PIXEL_DATA = b"\xe0\x7f\x10\x00"
_ITEM_HEADER = 8
_CODECS = {
    **dict.fromkeys(uid.JPEGTransferSyntaxes, "jpeg_decode"),
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, "jpegls_decode"),
    **dict.fromkeys(uid.JPEG2000TransferSyntaxes, "jpeg2k_decode"),
    **dict.fromkeys((uid.UID(f"1.2.840.10008.1.2.4.{code}") for code in (110, 111, 112)), "jpegxl_decode"),
}
_UNCOMPRESSED = (uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian)


class Instance:
    """One DICOM file."""

    def __init__(self, file: SharedFile) -> None:
        self.file = file
        with file.path.open("rb") as stream:
            self.header = header = dcmread(stream, stop_before_pixels=True)
            self.syntax = header.file_meta.TransferSyntaxUID
            self._check_kind()
            self.frame_count = int(header.get("NumberOfFrames") or 1)
            self.first_frame = header.get("ConcatenationFrameOffsetNumber") or 0
            self._shape = header.Rows, header.Columns, header.SamplesPerPixel
            self._dtype = np.dtype(f"<u{header.BitsAllocated // 8}")
            if stream.read(8 if self.syntax == uid.ImplicitVRLittleEndian else 12)[:4] != _PIXEL_DATA:
                raise UnusableError(faults.CUT_SHORT)
            self._edges = self._frame_edges(stream)
        self._value_range = Once(self._measure_range)
        if self._edges[-1] > file.size:
            raise UnusableError(faults.CUT_SHORT)

    def pixels(self, frame: int, half: bool) -> Pixels:
        data, kind = self._encoded(frame), self.header.PhotometricInterpretation
        if self.syntax == uid.JPEGBaseline8Bit and kind != "MONOCHROME1":
            stream = jpeg.START + (jpeg.HOLDS_RGB if kind == "RGB" else b"") + data[2:]
            return jpeg.decode_jpeg(stream, self._shape[:2], half=half)
        values = colour.to_bytes(self._samples(data), *self._value_range())
        if self._shape[2] == 1:
            values = colour.grey_as_rgb(~values if kind == "MONOCHROME1" else values)
        elif kind == "YBR_FULL" and self.syntax not in uid.JPEGTransferSyntaxes:
            values = colour.ycbcr_as_rgb(values)
        return halve(values) if half else values

    def _encoded(self, frame: int) -> bytes:
        data = self.file.read(self._edges[frame], self._edges[frame + 1] - self._edges[frame])
        return data if self.syntax in _UNCOMPRESSED else b"".join(encaps.generate_fragments(data))

    def _measure_range(self) -> tuple[float, float]:
        if self.header.BitsStored <= 8:
            return 0, 2**self.header.BitsStored - 1
        frames = range(0, self.frame_count, ceil(self.frame_count / 16))
        peaks = np.array([self._samples(self._encoded(frame)).max() for frame in frames])
        return colour.value_range(peaks, self.header.BitsStored)

    def _samples(self, data: bytes) -> NDArray:
        if self.syntax in _CODECS:
            return getattr(imagecodecs, _CODECS[self.syntax])(data).reshape(self._shape)
        samples = np.frombuffer(data, self._dtype)
        if self.header.get("PlanarConfiguration"):
            return np.dstack(list(samples.reshape(-1, *self._shape[:2])))
        return samples.reshape(self._shape)

    def _frame_edges(self, stream: BinaryIO) -> list[int] | range:
        """Where each frame starts in the file, and where the last one ends."""
        if self.syntax in _UNCOMPRESSED:
            length = int(np.prod(self._shape)) * self._dtype.itemsize
            return range(stream.tell(), stream.tell() + length * self.frame_count + 1, length)
        table = encaps.parse_basic_offsets(stream)
        table = table or np.frombuffer(self.header.get("ExtendedOffsetTable") or b"", "<u8").tolist()
        starts = [stream.tell() + offset for offset in table]
        if starts:
            stream.seek(starts[-1])
        _, fragments = encaps.parse_fragments(stream)
        starts = starts or (fragments[:1] if self.frame_count == 1 else fragments)
        if not fragments or len(starts) < self.frame_count:
            raise UnusableError(faults.CUT_SHORT)
        if len(starts) > self.frame_count:
            raise UnusableError("its frames are split into fragments, with no table of offsets")
        (length,) = struct.unpack("<4xL", self.file.read(fragments[-1], _ITEM_HEADER))
        return [*starts, fragments[-1] + _ITEM_HEADER + length]

    def _check_kind(self) -> None:
        header = self.header
        kind = header.file_meta.MediaStorageSOPClassUID
        if "Image Storage" not in kind.name:
            raise UnusableError(f"it is a DICOM object of the kind '{kind.name}', not a picture of a slide")
        if self.syntax not in (*_CODECS, *_UNCOMPRESSED):
            raise UnusableError(f"its encoding ({self.syntax.name}) cannot be read; convert it to JPEG or JPEG 2000")
        if "Rows" not in header:
            raise UnusableError(faults.CUT_SHORT)
        if header.PhotometricInterpretation == "PALETTE COLOR" or header.SamplesPerPixel not in (1, 3):
            raise UnusableError(f"its kind of colour ({header.PhotometricInterpretation}) cannot be read")
        faults.check_size(*size_of(header))
        faults.check_size(header.Columns, header.Rows)
        faults.check_limit(header.Rows * header.Columns, faults.MAX_TILE_PIXELS, "pixels in one frame")


def size_of(header: Dataset) -> tuple[int, int]:
    return header.get("TotalPixelMatrixColumns", header.Columns), header.get("TotalPixelMatrixRows", header.Rows)


def plane_count(header: Dataset) -> int:
    if "TotalPixelMatrixColumns" not in header:
        return int(header.get("NumberOfFrames") or 1)
    return (header.get("TotalPixelMatrixFocalPlanes") or 1) * (header.get("NumberOfOpticalPaths") or 1)


def stored_level(instances: list[Instance], plane: int) -> StoredLevel:
    """One plane of a picture whose frames are in these files."""
    header = instances[0].header
    frame_at = _listed_frames(instances, plane) if _lists_positions(header) else _ordered_frames(instances, plane)

    def decode(tile: Box, half: bool) -> Pixels:
        if found := frame_at(tile):
            return found[0].pixels(found[1], half)
        return white(tile)

    tile_size = header.Columns, header.Rows
    return StoredLevel(*size_of(header), tile_size, partial(decode, half=False), partial(decode, half=True))


FrameAt = Callable[[Box], tuple[Instance, int] | None]


def _lists_positions(header: Dataset) -> bool:
    is_tiled = "TotalPixelMatrixColumns" in header and "PerFrameFunctionalGroupsSequence" in header
    return is_tiled and header.get("DimensionOrganizationType") != "TILED_FULL"


def _ordered_frames(instances: list[Instance], plane: int) -> FrameAt:
    header = instances[0].header
    (width, height), tile_width, tile_height = size_of(header), header.Columns, header.Rows
    across, down = ceil(width / tile_width), ceil(height / tile_height)
    if sum(instance.frame_count for instance in instances) < across * down * (plane + 1):
        raise UnusableError(f"it claims {width:,} x {height:,} pixels but lacks frames: a file may be missing")

    def frame_at(tile: Box) -> tuple[Instance, int]:
        frame = (plane * down + tile.y // tile_height) * across + tile.x // tile_width
        holder = next(each for each in instances if 0 <= frame - each.first_frame < each.frame_count)
        return holder, frame - holder.first_frame

    return frame_at


def _listed_frames(instances: list[Instance], plane: int) -> FrameAt:
    """For a sparse picture. The list is slow to parse, so that waits until the level is read."""

    def parse() -> dict[tuple[int, int], tuple[Instance, int]]:
        planes: dict[tuple[str, float], dict[tuple[int, int], tuple[Instance, int]]] = {}
        for instance in instances:
            header = instance.header
            has_depth = (header.get("TotalPixelMatrixFocalPlanes") or 1) > 1
            for frame, groups in enumerate(header.PerFrameFunctionalGroupsSequence):
                place = groups.PlanePositionSlideSequence[0]
                x, y = place.ColumnPositionInTotalImagePixelMatrix - 1, place.RowPositionInTotalImagePixelMatrix - 1
                if x % header.Columns or y % header.Rows:
                    raise FileError(instance.file.path, "its frames do not lie on a grid, and cannot be read")
                light = (groups.get("OpticalPathIdentificationSequence") or [groups])[0].get(
                    "OpticalPathIdentifier", ""
                )
                depth = float(place.ZOffsetInSlideCoordinateSystem) if has_depth else 0
                planes.setdefault((light, depth), {})[x, y] = instance, frame
        return planes[sorted(planes)[plane]]

    frames = Once(parse)
    return lambda tile: frames().get((tile.x, tile.y))
