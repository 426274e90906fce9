"""Starting up, and reading slides."""

import shutil
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

import openslide

from benchmarks.speed.figures import GB, MS, TIMES, Figure, Figures, S, across
from benchmarks.speed.timing import cellseg, milliseconds, run, seconds
from benchmarks.speed.work import CAMERA, SOLID, Work
from cellseg_desktop.errors import FileError
from cellseg_desktop.geometry import Box
from cellseg_desktop.slides import open_slide, slides_in

_VIEW, _TILE = Box(2048, 2048, 2048, 1024), 512  # in pixels of the level
_HUGE = 20_000, 12_000
# The product's own start, cut short at the first frame that has something to show.
_LAUNCH = """
import os, sys
from cellseg_desktop.cli.app import main
from cellseg_desktop.gui import app, main_window

def show_until_drawn(window):
    window.setVisible(True)
    def leave_if_drawn(*_):
        if len(window.layers.image.tiles):
            os._exit(0)
    window.view.add_painter(leave_if_drawn, height=1000)
    if not sys.argv[1:]:
        app.Application.processEvents()
        os._exit(0)

main_window.MainWindow.show = show_until_drawn
main()
"""


def starting(work: Work) -> Figures:
    launch, slide = partial(run, sys.executable, "-c", _LAUNCH), shutil.copy(work.giant(), work.fresh())
    yield Figure("`cellseg --help`", seconds(partial(cellseg, "--help"), 5), S, at_most=0.3)
    yield Figure("Launch to a usable window", seconds(launch, 3), S, at_most=1)
    yield Figure("Launch to the giant slide's first picture", seconds(partial(launch, slide), 3), S, at_most=1.5)


def reading(work: Work) -> Figures:
    def against_openslide(downsample: int) -> Figures:
        ours, theirs = (
            min(read(work.giant(), downsample) for _ in range(3)) for read in (_view_ms, _view_ms_with_openslide)
        )
        yield Figure("A view's tiles", ours, MS)
        yield Figure("With OpenSlide", theirs, MS)
        yield Figure("How much faster", theirs / ours, TIMES, at_least=2)

    def picture(size: tuple[int, int]) -> Figures:
        for name, suffix in (("TIFF", ".tif"), ("JPEG", ".jpg"), ("PNG", ".png")):
            path = work.picture(size, suffix=suffix)
            yield Figure(f"`open_slide` and read a {name} at 1:2", seconds(partial(_read_at_half, path)), S)
        yield Figure("`cellseg info`", cellseg("info", path).seconds, S)

    yield from across({f"1:{each}": each for each in (1, 4, 16)}, against_openslide)
    yield from across({"{} x {}".format(*work.size(each)): each for each in ((512, 512), CAMERA, SOLID)}, picture)
    slowest = max(seconds(partial(_first_view, path)) for path in slides_in(work.data / "slides"))
    yield Figure("The slowest of the sample files of each format, to its overview", slowest, S)
    usage = cellseg("crop", work.picture(_HUGE, suffix=".jpg"), work.fresh("a.png"), "--region", "0,0,1000,1000")
    yield Figure("The first `cellseg crop` of a JPEG of {} x {}".format(*work.size(_HUGE)), usage.seconds, S)
    yield Figure("Its peak memory", usage.gigabytes, GB, at_most=1)


def _first_view(path: Path) -> None:
    """Some of the samples are broken on purpose."""
    with suppress(FileError), open_slide(path) as slide:
        slide.thumbnail(1024)


def _read_at_half(path: Path) -> None:
    with open_slide(path) as slide:
        slide.read(slide.box, 2)


def _view_ms(path: Path, downsample: int) -> float:
    """Newly opened, so that no tile is in a cache."""
    with open_slide(path) as slide:
        return milliseconds(lambda: [slide.read_scaled(tile, downsample) for tile in _VIEW.grid(_TILE)])


def _view_ms_with_openslide(path: Path, downsample: int) -> float:
    with openslide.OpenSlide(path) as slide:
        level = slide.get_best_level_for_downsample(downsample * 1.01)
        corners = [(tile.x * downsample, tile.y * downsample) for tile in _VIEW.grid(_TILE)]
        return milliseconds(lambda: [slide.read_region(corner, level, (_TILE, _TILE)) for corner in corners])
