from concurrent.futures import Future, ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
import shapely

from cellseg_desktop import Review, count_cells, open_slide
from cellseg_desktop.analysis.counts import count_classes
from cellseg_desktop.errors import CellsegError, FileError
from cellseg_desktop.geometry import Box
from cellseg_desktop.jobs.count import Count, Settings
from cellseg_desktop.review.edits import confirm_cells, delete_cells
from tests.support.counting import EOSIN, GLASS, blob_model, drawn, lattice, saved
from tests.support.slides import damage_tile, tissue


@pytest.fixture
def blobs(tmp_path, monkeypatch):
    return blob_model(tmp_path / "model", monkeypatch)


@pytest.fixture
def counted(tmp_path, blobs):
    """Counts a picture at 0.5 µm/px into a new review."""
    reviews = []

    def count(picture, um_per_px=0.5, **options):
        path = saved(tmp_path / f"{len(reviews)}.tif", picture, um_per_px)
        reviews.append(count_cells(path, blobs[0], review=path.with_suffix(".cellseg"), **options))
        return reviews[-1]

    yield count
    for review in reviews:
        review.close()


@pytest.fixture
def grid(tmp_path):
    """225 nuclei in 4 x 4 tiles of 128 pixels."""
    path = saved(tmp_path / "grid.tif", drawn(512, 512, lattice(512, 512)), 0.5)
    with open_slide(path) as slide, Review.open_or_create(tmp_path / "grid.cellseg", slide) as review:
        yield review, slide


def run(grid, model, *, on_progress=lambda progress: None, cancelled=None, focus=None, **settings):
    with ThreadPoolExecutor(1) as pool:
        return Count(
            *grid,
            Settings(model, tile_size=128, threads=1, **settings),
            pool.submit,
            estimate=None,
            on_progress=on_progress,
            cancelled=cancelled,
            focus=lambda: focus,
        ).run()


def cancelled_after(tiles):
    cancelled = Future()
    return {"cancelled": cancelled, "on_progress": lambda now: now.done == tiles and cancelled.set_result(None)}


@pytest.mark.parametrize("tile_size", [64, 100, 256, 4096])
def test_cells_exactly_on_seams_and_corners_are_counted_once_and_whole(counted, tile_size):
    cells = counted(drawn(512, 384, lattice(512, 384)), tile_size=tile_size).columns()

    assert sorted(np.round(cells.centres / 32).tolist()) == sorted([x / 32, y / 32] for x, y, _ in lattice(512, 384))
    assert cells.areas == pytest.approx(np.full(len(cells), cells.areas.max()), rel=0.01)


@pytest.mark.parametrize(("tile_size", "radius"), [(128, 40), (128, 90), (1024, 40)])
@pytest.mark.parametrize("offset", [(0, 0), (-3, 70), (12, -8)])
def test_a_giant_nucleus_across_a_seam_is_one_whole_cell(counted, tile_size, radius, offset):
    picture = drawn(2 * tile_size, 384, [(tile_size + offset[0], 128 + offset[1], radius)])

    cells = counted(picture, tile_size=tile_size).columns()

    assert cells.areas.tolist() == [pytest.approx(np.pi * radius**2, rel=0.03)]


def test_the_shipped_model_counts_the_same_with_any_tile_size(tmp_path):
    path = saved(tmp_path / "tissue.tif", tissue(1600, 700), 0.5)

    def count(tile_size):
        with count_cells(path, "section", review=tmp_path / f"{tile_size}.cellseg", tile_size=tile_size) as review:
            return review.cell_count

    whole = count(2048)

    assert whole > 1000
    assert [count(size) for size in (1024, 256)] == pytest.approx([whole, whole], rel=0.003)


@pytest.mark.parametrize("level", [250, 140])
def test_blank_glass_with_noise_has_no_cells_and_is_not_shown_to_the_model(counted, blobs, level):
    noise = np.random.default_rng(0).normal(level, 4, (600, 600, 3)).clip(0, 255).astype(np.uint8)

    counts = count_classes(counted(noise))

    assert (counts.total, counts.analysed_area, counts.partial) == (0, 0, False)
    assert blobs[1].pixels_seen < 0.01 * 600**2


def test_the_analysed_area_is_the_tissue_whatever_the_tile_size(counted):
    picture = drawn(1600, 1200, background=GLASS)
    picture[200:1000, 300:1300] = EOSIN

    small, large = (count_classes(counted(picture, tile_size=size)).analysed_area for size in (200, 2000))

    assert small == pytest.approx(large)
    assert small == pytest.approx(0.4 * 0.5, rel=0.03)


def test_outlines_are_in_slide_pixels_at_any_pixel_size(counted):
    cells = counted(drawn(700, 500, [(333, 222, 25), (690, 490, 20)]), um_per_px=0.17).columns()

    assert cells.centres[np.argmin(cells.centres[:, 0])] == pytest.approx([333, 222], abs=2)
    assert len(cells) == 2


def test_a_region_of_any_shape_takes_the_cells_centred_in_it(counted):
    region = shapely.Point(250, 245).buffer(150).difference(shapely.Point(250, 245).buffer(55))
    nuclei = [cell for cell in lattice(512, 512) if region.boundary.distance(shapely.Point(cell[:2])) > 1]

    review = counted(drawn(512, 512, nuclei), region=region, tile_size=128)

    assert review.cell_count == shapely.contains_xy(region, np.array(nuclei)[:, :2]).sum()
    assert count_classes(review).analysed_area == pytest.approx(region.area * 0.25e-6, rel=1e-3)
    assert count_classes(review).partial


def test_a_region_off_the_slide_and_an_absurd_tile_size_are_refused(counted):
    with pytest.raises(FileError, match="outside its 64 x 64 pixels"):
        counted(drawn(64, 64), region=(100, 0, 10, 10))
    with pytest.raises(CellsegError, match="tile size"):
        counted(drawn(64, 64), tile_size=1)


def test_a_damaged_tile_is_recorded_and_left_out_of_the_analysed_area(tmp_path, blobs):
    path = saved(tmp_path / "damaged.tif", drawn(512, 512, [(x + 16, y + 16, 7) for x, y, _ in lattice(512, 512)]), 0.5)
    damage_tile(path, 5)

    with count_cells(path, blobs[0], tile_size=200) as review:
        assert review.damaged == (Box(128, 128, 128, 128),)
        assert review.cell_count == 225 - 16
        assert count_classes(review).analysed_area == pytest.approx((512**2 - 128**2) * 0.25e-6)


def test_a_file_that_is_all_damage_is_an_error_and_not_a_count_of_zero(tmp_path, blobs):
    path = saved(tmp_path / "damaged.tif", drawn(128, 128), 0.5)
    damage_tile(path, 0)

    with pytest.raises(FileError, match="none of the area to count could be read"):
        count_cells(path, blobs[0])


def test_the_tile_nearest_the_focus_comes_first(grid, blobs):
    outcome = run(grid, blobs[0], focus=(450, 320), **cancelled_after(1))

    assert outcome.cancelled
    assert grid[0].runs[0].tiles == (Box(384, 256, 128, 128),)


def test_a_cancelled_count_keeps_its_tiles_and_the_next_goes_on_from_them(grid, blobs):
    review, (model, method) = grid[0], blobs
    run(grid, model, **cancelled_after(10))
    assert 100 < review.cell_count < 225
    assert count_classes(review).partial
    method.pixels_seen = 0

    run(grid, model)

    assert review.cell_count == 225
    assert not count_classes(review).partial
    assert method.pixels_seen <= 6 * 320**2  # the six tiles that were left, with their margins


def test_a_failure_midway_is_returned_and_the_finished_tiles_stay(grid, blobs):
    def fail_later():
        if blobs[1].pixels_seen > 200_000:
            raise FileError("grid.tif", "its drive is gone")

    blobs[1].before_each = fail_later

    outcome = run(grid, blobs[0])

    assert "its drive is gone" in str(outcome.error)
    assert grid[0].cell_count == outcome.cells > 0
    assert not grid[0].counting


def test_counting_again_keeps_corrections_and_doubles_nothing(grid, blobs):
    review = grid[0]
    run(grid, blobs[0])
    review.apply(delete_cells(review.cell_at(128, 128)))
    review.apply(confirm_cells(review.cell_at(256, 256)))

    run(grid, blobs[0])

    assert (review.cell_count, count_classes(review).reviewed) == (224, 1)


def test_fields_are_taken_whole_and_in_order_until_there_are_enough_cells(grid, blobs):
    review = grid[0]
    fields = [Box(304, 304, 160, 160), Box(240, 304, 160, 160), Box(16, 16, 160, 160), Box(16, 304, 160, 160)]

    outcome = run(grid, blobs[0], fields=fields, enough=lambda: review.cell_count >= 36)

    assert outcome.cells == review.cell_count == 25 + 10 + 25
    assert not review.columns_in(fields[3])


def test_cells_cut_by_any_edge_are_known_when_the_scale_does_not_divide_the_picture(counted, monkeypatch):
    monkeypatch.setattr(np.random, "default_rng", lambda: SimpleNamespace(uniform=lambda *_: (0, 0)))  # no jitter
    cut = [(4, 200, 28), (200, 4, 28), (399, 200, 28), (200, 399, 28)]
    review = counted(drawn(403, 403, [*cut, (200, 200, 28)]), um_per_px=0.125)
    assert (review.cell_count, count_classes(review, whole_cells_only=True).total) == (5, 1)
