"""The pictures of a case: where it was counted, how the outlines look, and some cells of each class."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from math import ceil

import numpy as np

from cellseg_desktop.analysis.fields import counted_area, in_differential
from cellseg_desktop.analysis.results import CaseResult
from cellseg_desktop.errors import FileError
from cellseg_desktop.exchange.progress import OnProgress
from cellseg_desktop.geometry import Box
from cellseg_desktop.geometry.shapes import as_shape
from cellseg_desktop.render.figure import Picture, overlay_picture
from cellseg_desktop.reports.gathering import Report
from cellseg_desktop.review import CellColumns, ReviewView
from cellseg_desktop.review.classes import name_key
from cellseg_desktop.review.regions import counted_part
from cellseg_desktop.slides import Slide

MOST_IMAGES, EXAMPLES = 8, 10
_OVERVIEW_PX, _SMALL_OVERVIEW_PX, _EXAMPLE_PX = 1100, 520, 150
_OVERLAY_PX = 640  # in a larger picture the outlines are too fine to print
_CANDIDATES = 300
_EXAMPLE_WIDTHS, _OVERLAY_WIDTHS = 1.7, 18  # of a large cell
_POINT_UM, _POINT_PX = 14, 56  # taken as the width of a tallied cell


@dataclass
class CasePictures:
    overviews: list[tuple[str, Picture]] = field(default_factory=list)
    overlay: tuple[str, Picture] | None = None
    examples: dict[str, list[Picture]] = field(default_factory=lambda: defaultdict(list))  # by the class's name key
    unread: list[str] = field(default_factory=list)  # slides that were not found


def pictures_of(report: Report, case: CaseResult, on_progress: OnProgress) -> CasePictures:
    """From the first few images. Only a slide's own pixels are read, never its label picture."""
    pictures, shown = CasePictures(), case.images[:MOST_IMAGES]
    side = _OVERVIEW_PX if len(shown) <= 2 else _SMALL_OVERVIEW_PX
    for index, image in enumerate(shown):
        on_progress(0)
        try:
            with report.review_at(image.review_path) as review, review.open_slide() as slide:
                view = review.snapshot()
                overview = overlay_picture(slide, view, None, side, enlarge=True, fill=0, line=0, fade_uncounted=True)
                pictures.overviews.append((image.name, overview))
                _add_cells(pictures, slide, view, later_images=len(shown) - index - 1)
        except FileError:
            pictures.unread.append(image.name)
    return pictures


def _add_cells(pictures: CasePictures, slide: Slide, review: ReviewView, later_images: int) -> None:
    if not (samples := dict(_samples(review))):
        return
    commonest = next(iter(samples.values()))
    width = _width_of(commonest, review)
    if pictures.overlay is None:
        across = round(_OVERLAY_WIDTHS * width)
        box = _box_around(commonest.centres[0], across, across * 2 // 3)
        x, y = np.clip(box[:2], 0, np.maximum(np.subtract(slide.box[2:], box[2:]), 0)).tolist()
        box = box._replace(x=x, y=y).intersection(slide.box)
        pictures.overlay = (
            review.slide.name,
            overlay_picture(slide, review, box, _OVERLAY_PX, enlarge=True, fill=0.2, regions=False),
        )
    for key, cells in samples.items():
        side, examples = ceil(_EXAMPLE_WIDTHS * max(width, _width_of(cells, review))), pictures.examples[key]
        for centre in cells.centres[: ceil((EXAMPLES - len(examples)) / (later_images + 1))]:
            box = _box_around(centre, side, side)
            examples.append(slide.read_marked(box.scaled(1 / (shrink := ceil(side / _EXAMPLE_PX))), shrink)[0])


def _samples(review: ReviewView) -> Iterator[tuple[str, CellColumns]]:
    """Whole, counted cells of each class in a random order that is always the same, the commonest class first."""
    scope = counted_part(review.regions, counted_area(review)) & as_shape(review.slide.box)
    if not scope.area:
        return
    cells, random = review.columns_in(Box.around(*scope.bounds)), np.random.default_rng(0)
    places = {name_key(each.name): np.flatnonzero(cells.class_ids == each.id) for each in review.classes}
    for key, rows in sorted(places.items(), key=lambda pair: -len(pair[1])):
        some = cells.take(random.choice(rows, min(len(rows), _CANDIDATES), replace=False))
        if some := some.take(in_differential(review, some)):
            yield key, some


def _width_of(cells: CellColumns, review: ReviewView) -> float:
    if width := float(np.percentile((cells.bounds[:, 2:] - cells.bounds[:, :2]).max(axis=1), 80)):
        return max(width, 8)
    return _POINT_UM / review.pixel_size.um_per_px if review.pixel_size else _POINT_PX


def _box_around(centre: np.ndarray, width: int, height: int) -> Box:
    x, y = centre.tolist()
    return Box(round(x - width / 2), round(y - height / 2), width, height)
