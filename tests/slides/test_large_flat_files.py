"""The thresholds are lowered here, so that small files take the paths of huge ones."""

import tracemalloc

import numpy as np
import pytest
from PIL import Image

from cellseg_desktop.errors import CellsegError
from cellseg_desktop.geometry import Box
from cellseg_desktop.paths import cache_folder
from cellseg_desktop.slides import disk_cache, files, jpeg, open_slide, picture_bands, pyramid, raster, source
from cellseg_desktop.slides import tiff_segments as segments
from tests.support.slides import damage_tile, tissue, write_picture, write_slide

PIXELS = tissue(1100, 900)
WRITERS = {
    "raw.tif": lambda path, pixels: write_slide(path, pixels, tile=None, compression=None),
    "strips.tif": lambda path, pixels: write_slide(path, pixels, tile=None, rowsperstrip=3, compression="zstd"),
    "deflate.tif": lambda path, pixels: write_slide(path, pixels, tile=None, rowsperstrip=9999, predictor=True),
    "lzw.tif": lambda path, pixels: write_slide(path, pixels, tile=None, rowsperstrip=700, compression="lzw"),
    "tiles.tif": lambda path, pixels: write_slide(path, pixels, compression="zstd"),
    "a.png": lambda path, pixels: write_picture(path, pixels, compress_level=1),
    "a.bmp": write_picture,
}


@pytest.fixture(autouse=True)
def low_thresholds(monkeypatch):
    for module in (source, pyramid, segments, picture_bands, jpeg):
        monkeypatch.setattr(module, "LARGE_PIXELS", 500_000)
    for module in (source, segments):
        monkeypatch.setattr(module, "WIDEST_STRIP", 1000)
    monkeypatch.setattr(segments, "_GIANT_STRIP_PIXELS", 500_000)
    monkeypatch.setattr(files, "_CHUNK", 100_000)
    for cache in ("_tiles", "_strips"):
        monkeypatch.setattr(raster, cache, raster.LRUCache(3 << 20, getsizeof=lambda patch: patch.pixels.nbytes))


def cached_files():
    return {path: path.stat().st_ino for path in cache_folder().glob("slides/*")}


@pytest.mark.parametrize("name", WRITERS)
def test_a_large_flat_file_is_read_exactly_and_its_overview_is_made_once(tmp_path, name):
    path = WRITERS[name](tmp_path / name, PIXELS)
    with open_slide(path) as slide:
        assert not cached_files()
        overview, made = slide.thumbnail(100), cached_files()
        assert np.array_equal(slide.read(slide.box), PIXELS)
    with open_slide(path) as slide:
        assert np.array_equal(slide.thumbnail(100), overview)
    assert made and cached_files() == made
    assert overview.mean() == pytest.approx(PIXELS.mean(), abs=1)


@pytest.mark.parametrize("name", ["raw.tif", "deflate.tif", "a.png"])
def test_memory_stays_well_below_the_size_of_the_picture(tmp_path, name):
    pixels = np.zeros((12_000, 1100, 3), np.uint8)
    with open_slide(WRITERS[name](tmp_path / name, pixels)) as slide:
        tracemalloc.start()
        slide.thumbnail(100)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < pixels.nbytes / 2


def test_a_large_palette_png_keeps_its_colours(tmp_path):
    image = Image.fromarray(PIXELS).convert("P")
    image.save(tmp_path / "a.png", compress_level=1)
    with open_slide(tmp_path / "a.png") as slide:
        assert np.array_equal(slide.read(slide.box), image.convert("RGB"))


def test_a_large_jpeg_is_read_through_the_disk(tmp_path):
    path = write_picture(tmp_path / "a.jpg", PIXELS)
    with open_slide(path) as slide, Image.open(path) as image:
        assert np.array_equal(slide.read(slide.box), image)
    assert cached_files()


def test_damage_is_still_known_when_the_copy_is_read(tmp_path):
    path = write_slide(tmp_path / "a.tif", PIXELS, tile=None, rowsperstrip=100)
    damage_tile(path, 2)
    for _ in range(2):
        with open_slide(path) as slide:
            assert slide.read_marked(slide.box, 1)[1] == [Box(0, 200, 1100, 100)]


@pytest.mark.parametrize("name", ["deflate.tif", "lzw.tif"])
def test_a_damaged_giant_strip_is_reported(tmp_path, name):
    path = WRITERS[name](tmp_path / name, PIXELS)
    with path.open("r+b") as file:
        file.seek(5000)
        file.write(b"\xff" * 5000)
    with open_slide(path) as slide:
        assert slide.read_marked(Box(0, 300, 10, 10), 1)[1]


def test_old_overviews_make_room_for_new_ones(tmp_path, monkeypatch):
    monkeypatch.setattr(disk_cache, "DISK_BYTES", 1)
    with open_slide(write_slide(tmp_path / "old.tif", PIXELS)) as old:
        old.thumbnail(100)
    first = cached_files()
    with open_slide(write_slide(tmp_path / "new.tif", ~PIXELS)) as new:
        new.thumbnail(100)
    assert cached_files() and first.keys().isdisjoint(cached_files())


def test_closing_a_slide_stops_the_making_of_its_overview(tmp_path):
    slide = open_slide(WRITERS["raw.tif"](tmp_path / "raw.tif", PIXELS))
    slide.close()
    with pytest.raises(CellsegError, match="closed"):
        slide.thumbnail(100)
    assert not cached_files()
