"""ImageJ ROIs: one .roi file, or the ROI Manager's .zip."""

import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import numpy as np
import shapely
from numpy.typing import NDArray
from roifile import ROI_SUBTYPE, ROI_TYPE, ImagejRoi

from cellseg_desktop.errors import FileError
from cellseg_desktop.exchange.shapes import (
    MALFORMED,
    Role,
    Shape,
    attempt,
    bezier,
    dots,
    ellipse_within,
    hex_colour,
    line,
    polygon,
    rectangle,
    vertices_of,
)

MAX_ROI_BYTES = 16 << 20
MAX_UNPACKED_BYTES = 2 << 30
# ImageJ measures areas from a pixel's corner, but lines and points from its centre.
PIXEL_CENTRE = 0.5
MOVE_TO, LINE_TO, CLOSE = 0, 1, 4
_POINTS_OF_STEP = {MOVE_TO: 1, LINE_TO: 1, 2: 2, 3: 3, CLOSE: 0}
_LINES = (ROI_TYPE.LINE, ROI_TYPE.FREELINE, ROI_TYPE.POLYLINE, ROI_TYPE.ANGLE)


def read_roi(path: Path) -> Iterator[Shape]:
    _check_sizes(path, [path.stat().st_size])
    yield _shape(path.read_bytes())


def read_roi_set(path: Path) -> Iterator[Shape]:
    try:
        with ZipFile(path) as archive:
            members = [
                member
                for member in archive.infolist()
                if member.filename.lower().endswith(".roi") and not member.filename.startswith("__MACOSX/")
            ]
            if archive.infolist() and not members:
                raise FileError(path, "is a zip file without ImageJ ROIs; unpack it and import the file inside")
            _check_sizes(path, [member.file_size for member in members])
            for member in members:
                with archive.open(member) as file:
                    yield _shape(file.read(MAX_ROI_BYTES))
    except (BadZipFile, EOFError, RuntimeError, zlib.error) as error:
        raise FileError(path, f"cannot be unpacked: {error}") from error


def _check_sizes(path: Path, sizes: list[int]) -> None:
    if max(sizes, default=0) > MAX_ROI_BYTES or sum(sizes) > MAX_UNPACKED_BYTES:
        limits = f"{MAX_ROI_BYTES >> 20} MB for one ROI and {MAX_UNPACKED_BYTES >> 30} GB in all"
        raise FileError(path, f"is past the limits of {limits}")


def _shape(data: bytes) -> Shape:
    try:
        roi = ImagejRoi.frombytes(data)
    except (*MALFORMED, struct.error):
        return Shape(None)
    properties = dict(entry.partition(": ")[::2] for entry in roi.props.splitlines())
    role = {"cell": Role.CELL, "region": Role.REGION}.get(properties.get("object", ""), Role.UNSTATED)
    colour = hex_colour(*roi.stroke_color[1:]) if any(roi.stroke_color) else ""
    included = properties.get("counting") != "excluded"
    shape = Shape(attempt(_geometry, roi), properties.pop("class", ""), colour, role, name=roi.name, included=included)
    shape.details = {"role": properties["role"]} if "role" in properties else None
    return shape


def _geometry(roi: ImagejRoi) -> shapely.Geometry:
    if roi.subtype in (ROI_SUBTYPE.TEXT, ROI_SUBTYPE.IMAGE):
        raise ValueError("not an outline")
    if roi.multi_coordinates is not None:
        first, *others = (ring for ring in _rings(roi.multi_coordinates) if len(ring) > 2)
        # Java fills a path by the even-odd rule, and so does this.
        return shapely.make_valid(shapely.Polygon(first, others), method="linework")
    if roi.roitype in (ROI_TYPE.RECT, ROI_TYPE.OVAL):
        corners = [(roi.left, roi.top), (roi.right, roi.bottom)]
        exact = [(roi.xd, roi.yd), (roi.xd + roi.widthd, roi.yd + roi.heightd)]
        return (rectangle if roi.roitype == ROI_TYPE.RECT else ellipse_within)(exact if roi.subpixelrect else corners)
    points = np.asarray(roi.coordinates())
    if roi.roitype == ROI_TYPE.POINT:
        return dots(points + PIXEL_CENTRE)
    return line(points + PIXEL_CENTRE) if roi.roitype in _LINES else polygon(points)


def _rings(steps: NDArray[np.float32]) -> list[list[NDArray]]:
    """The rings of a Java path. roifile does not follow curves, which ovals joined with OR are made of."""
    rings: list[list[NDArray]] = []
    at = 0
    while at < len(steps):
        step = int(steps[at])
        degree = _POINTS_OF_STEP[step]
        points = vertices_of(steps[at + 1 : at + 1 + 2 * degree].reshape(degree, 2))
        at += 1 + 2 * degree
        if step == MOVE_TO:
            rings.append([])
        rings[-1].extend(bezier([rings[-1][-1], *points]) if degree > 1 else points)
    return rings
