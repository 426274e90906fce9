"""A few places on a slide that show what its cells are like."""

import cv2
import numpy as np

from cellseg_desktop.geometry import Box
from cellseg_desktop.segmentation.scaled import ScaledSlide
from cellseg_desktop.segmentation.tissue import overview, stained
from cellseg_desktop.slides import Slide

TYPICAL_UM_PER_PX = 0.25  # a 40x objective: what is assumed where only a rough size matters
_ZONES = 4


def spots_with_cells(slide: Slide, count: int) -> list[tuple[float, float]]:
    """Up to `count` points that are rich in nuclei and far apart, best first; none on blank glass."""
    um_per_px = slide.pixel_size.um_per_px if slide.pixel_size else TYPICAL_UM_PER_PX
    picture, downsample, _ = overview(slide, um_per_px)
    tissue = stained(picture, um_per_px * downsample)
    # Nuclei are dark in red and green but much less so in blue, unlike ink, dust and the edge of a coverslip.
    red, green, blue = cv2.split(picture)
    violet = cv2.subtract(blue, cv2.addWeighted(red, 0.5, green, 0.5, 0)) // 2 + (255 - green) // 8 + 1
    richness = cv2.blur(violet * tissue, (7, 7))
    x, y, width, height = cv2.boundingRect(tissue)
    spots = []
    for rows in np.array_split(np.arange(y, y + height), _ZONES):
        for columns in np.array_split(np.arange(x, x + width), _ZONES):
            if len(rows) and len(columns):
                _, best, _, (column, row) = cv2.minMaxLoc(
                    richness[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
                )
                spots.append((best, (columns[column] + 0.5) * downsample, (rows[row] + 0.5) * downsample))
    return [(float(x), float(y)) for best, x, y in sorted(spots, reverse=True)[:count] if best > 0]


def patch_around(spot: tuple[float, float], side: int, view: ScaledSlide) -> Box:
    """A square of the view about a point of the slide, moved or cut so that it lies inside."""
    x, y = (
        max(0, min(round(centre / view.downsample) - side // 2, limit - side))
        for centre, limit in zip(spot, (view.box.width, view.box.height), strict=True)
    )
    return Box(x, y, side, side).intersection(view.box)
