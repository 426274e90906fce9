"""From a file to RGB regions and a pixel size."""

from cellseg_desktop.slides.faults import DamagedRegionError, SlideUnavailableError
from cellseg_desktop.slides.formats import SLIDE_SUFFIXES, is_slide_folder, slides_in
from cellseg_desktop.slides.pixel_size import PixelSize, parse_um_per_px
from cellseg_desktop.slides.slide import Level, Slide, open_slide

__all__ = [
    "SLIDE_SUFFIXES",
    "DamagedRegionError",
    "Level",
    "PixelSize",
    "Slide",
    "SlideUnavailableError",
    "is_slide_folder",
    "open_slide",
    "parse_um_per_px",
    "slides_in",
]
