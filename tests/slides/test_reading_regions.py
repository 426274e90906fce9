import gc
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import openslide
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cellseg_desktop.errors import CellsegError
from cellseg_desktop.geometry import Box
from cellseg_desktop.slides import files, jpeg, open_slide
from tests.support.slides import tissue, write_picture, write_slide

PIXELS = tissue(701, 533)


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    folder = tmp_path_factory.mktemp("slides")
    return [
        write_slide(folder / "pyramid.tif", PIXELS, levels=3, compression="jpeg", tile=128),
        write_slide(folder / "strips.tif", PIXELS, tile=None, rowsperstrip=7),
        write_picture(folder / "picture.jpg", PIXELS, quality=95),
    ]


@given(
    st.integers(0, 2),
    st.sampled_from([0.7, 1, 1.002, 1.4, 1.98, 2, 2.2, 4, 7.3]),
    st.builds(Box, st.integers(-40, 400), st.integers(-40, 400), st.integers(1, 300), st.integers(1, 300)),
)
def test_a_pixel_is_the_same_whichever_box_it_is_read_in(paths, which, downsample, box):
    around = Box(-40, -40, 740, 740)
    with open_slide(paths[which]) as one, open_slide(paths[which]) as another:
        part, whole = one.read_scaled(box, downsample), another.read_scaled(around, downsample)
    assert np.array_equal(part, whole[box.slices_in(around)])


@pytest.mark.parametrize("downsample", [0.7, 1.4, 1.98, 2, 2.2, 3, 5.5])
def test_a_reduced_pixel_shows_the_place_that_it_covers(tmp_path, downsample):
    ramps = np.zeros((256, 256, 3), np.uint8)
    ramps[..., 1], ramps[..., 0] = np.mgrid[:256, :256]
    with open_slide(write_slide(tmp_path / "ramps.tif", ramps, tile=64)) as slide:
        reduced = slide.read_scaled(Box(5, 5, 35, 35), downsample)
    centres = (np.arange(5, 40) + 0.5) * downsample - 0.5
    errors = np.array([reduced[0, :, 0] - centres, reduced[:, 0, 1] - centres])
    assert np.abs(errors).max() < 1.6  # each halving rounds up by half a grey level


@pytest.mark.parametrize("which", range(3))
@pytest.mark.parametrize("downsample", [1.4, 1.75, 2, 2.2, 3.5])
def test_reducing_is_close_to_an_area_average(paths, which, downsample):
    expected = cv2.resize(PIXELS, None, fx=1 / downsample, fy=1 / downsample, interpolation=cv2.INTER_AREA)
    with open_slide(paths[which]) as slide:
        reduced = slide.read_scaled(Box(0, 0, 140, 140), downsample)
    assert np.abs(reduced.astype(int) - expected[:140, :140]).mean() < 3.5


def test_fine_stripes_turn_grey_rather_than_into_moire(tmp_path):
    stripes = np.zeros((64, 600, 3), np.uint8)
    stripes[:, ::2] = 255
    with open_slide(write_slide(tmp_path / "stripes.tif", stripes)) as slide:
        assert np.ptp(slide.read_scaled(Box(2, 2, 250, 20), 1.98)) < 3
        assert slide.read_scaled(Box(2, 2, 250, 20), 1.85).std() < 50  # 74 without smoothing


def test_outside_the_slide_is_white(paths):
    with open_slide(paths[1]) as slide:
        pixels = slide.read(slide.box.padded(10))
        assert (slide.read_scaled(Box(5000, -900, 30, 20), 1.3) == 255).all()
    assert np.array_equal(pixels, np.pad(PIXELS, [(10, 10), (10, 10), (0, 0)], constant_values=255))


def test_changing_a_result_does_not_change_the_slide(paths):
    with open_slide(paths[1]) as slide:
        slide.read(slide.box)[:] = 0
        assert np.array_equal(slide.read(slide.box), PIXELS)


def test_a_thumbnail_keeps_the_shape_and_is_never_enlarged(paths):
    with open_slide(paths[0]) as slide:
        assert slide.thumbnail(100).shape == (76, 100, 3)
        assert slide.thumbnail(5000).shape == PIXELS.shape


@pytest.mark.parametrize("downsample", [0, -1, float("nan"), float("inf")])
def test_a_senseless_downsample_is_refused(paths, downsample):
    with open_slide(paths[0]) as slide, pytest.raises(CellsegError, match="downsample"):
        slide.read(slide.box, downsample)


def test_every_level_matches_openslide(paths):
    with open_slide(paths[0]) as ours, openslide.OpenSlide(paths[0]) as theirs:
        assert [(level.width, level.height) for level in ours.levels] == list(theirs.level_dimensions)
        for number, level in enumerate(ours.levels):
            expected = theirs.read_region((0, 0), number, (level.width, level.height)).convert("RGB")
            assert np.array_equal(ours.read_scaled(Box(0, 0, level.width, level.height), level.downsample), expected)


def test_overlapping_reads_from_many_threads_decode_each_tile_once(tmp_path, monkeypatch):
    decoded, decode = [], jpeg.decode_jpeg
    monkeypatch.setattr(jpeg, "decode_jpeg", lambda *args, **kwargs: decoded.append(1) or decode(*args, **kwargs))
    path = write_slide(tmp_path / "flat.tif", tissue(1024, 1024), compression="jpeg")
    with open_slide(path) as slide, ThreadPoolExecutor(4) as pool:
        slide.thumbnail(64)
        list(pool.map(lambda box: slide.read_scaled(box.padded(32), 1.98), Box(0, 0, 517, 517).grid(200)))
    assert len(decoded) == 16


def test_a_slow_read_does_not_hold_up_another(tmp_path, monkeypatch):
    both_reading = threading.Barrier(2, timeout=20)

    class SlowFile(files.FileIO):
        def read(self, size):
            if threading.current_thread() is not threading.main_thread():
                both_reading.wait()
            return super().read(size)

    monkeypatch.setattr(files, "FileIO", SlowFile)
    with open_slide(write_slide(tmp_path / "share.tif")) as slide, ThreadPoolExecutor(2) as pool:
        halves = pool.map(slide.read, [Box(0, 0, 256, 256), Box(256, 0, 256, 256)])
        assert np.array_equal(np.hstack(list(halves)), tissue()[:256])


def test_a_dropped_picture_frees_its_memory_at_once(tmp_path):
    path = write_picture(tmp_path / "camera.jpg", tissue(2000, 2000))
    gc.disable()
    tracemalloc.start()
    try:
        with open_slide(path) as slide:
            slide.read(Box(0, 0, 8, 8))
        held = tracemalloc.get_traced_memory()[0]
        del slide
        assert held - tracemalloc.get_traced_memory()[0] >= 2000 * 2000 * 3
    finally:
        tracemalloc.stop()
        gc.enable()
