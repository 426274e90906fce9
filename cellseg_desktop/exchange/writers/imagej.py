"""A zip of ROIs for ImageJ's ROI Manager."""

from collections.abc import Iterator
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import shapely
from numpy.typing import NDArray
from roifile import ROI_TYPE, ImagejRoi

from cellseg_desktop.exchange.progress import OnProgress, watched_chunks
from cellseg_desktop.exchange.readers.imagej import CLOSE, LINE_TO, MOVE_TO, PIXEL_CENTRE
from cellseg_desktop.exchange.shapes import rgb_of
from cellseg_desktop.exchange.writers.rings import closed_rings
from cellseg_desktop.geometry import Outlines
from cellseg_desktop.review import Kind, ReviewView

_WITHOUT_AREA = {Kind.LINE: ROI_TYPE.POLYLINE, Kind.POINTS: ROI_TYPE.POINT}


def write_roi_set(review: ReviewView, path: Path, on_progress: OnProgress) -> None:
    with ZipFile(path, "w") as archive:
        for file_name, roi in _rois(review, on_progress):
            archive.writestr(f"{file_name}.roi", roi.tobytes())


def _rois(review: ReviewView, on_progress: OnProgress) -> Iterator[tuple[str, ImagejRoi]]:
    for number, region in enumerate(review.regions, 1):
        if region.kind in _WITHOUT_AREA:
            roi = _roi(shapely.get_coordinates(region.shape) - PIXEL_CENTRE, _WITHOUT_AREA[region.kind])
        else:
            roi = _area(closed_rings(Outlines.from_shapes([region.shape]))[0])
        roi.name = _in_basic_plane(region.name)
        roi.props = f"object: region\ncounting: {'included' if region.included else 'excluded'}\nrole: {region.role}\n"
        yield f"region-{number}", roi
    for cells in watched_chunks(review, on_progress):
        for index, rings in enumerate(closed_rings(cells.outlines)):
            roi = _area(rings) if rings else _roi(cells.centres[[index]] - PIXEL_CENTRE, ROI_TYPE.POINT)
            cell_class = review.contents.classes[cells.class_ids[index]]
            class_name = _in_basic_plane(" ".join(cell_class.name.split()))
            roi.name, roi.props = f"{class_name} {cells.ids[index]}", f"object: cell\nclass: {class_name}\n"
            roi.stroke_color = bytes([255, *rgb_of(cell_class.colour)])
            yield f"cell-{cells.ids[index]}", roi


def _roi(points: NDArray, kind: ROI_TYPE) -> ImagejRoi:
    roi = ImagejRoi.frompoints(points, name="")
    roi.roitype = kind
    return roi


def _area(rings: list[NDArray[np.float32]]) -> ImagejRoi:
    """A polygon; or a composite, where there are holes or pieces."""
    roi = _roi(np.concatenate([ring[:-1] for ring in rings]), ROI_TYPE.POLYGON)
    if len(rings) == 1:
        return roi
    steps: list[float] = []
    for ring in rings:
        steps += [MOVE_TO, *np.insert(ring[:-1], 0, LINE_TO, axis=1).ravel()[1:], CLOSE]
    return ImagejRoi(
        roitype=ROI_TYPE.RECT,
        top=roi.top,
        left=roi.left,
        bottom=roi.bottom,
        right=roi.right,
        multi_coordinates=np.array(steps, np.float32),
        shape_roi_size=len(steps),
    )


def _in_basic_plane(text: str) -> str:
    """roifile miscounts characters that take two UTF-16 units, which would damage the ROI."""
    return "".join(character if ord(character) <= 0xFFFF else "?" for character in text)
