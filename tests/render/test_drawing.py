import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from cellseg_desktop.geometry import Box
from cellseg_desktop.render.cell_codes import CellLook
from cellseg_desktop.render.cells import cells_seen_in, class_colours, codes_of
from cellseg_desktop.render.figure import overlay_picture
from cellseg_desktop.render.scale_bar import scale_bar
from cellseg_desktop.render.tiles import Tile, stand_ins, tiles_over
from cellseg_desktop.review import NEW, Cells, Edit, Region
from cellseg_desktop.slides import open_slide
from tests.support.reviews import BLUE, RED, draw, new_review, round_cells
from tests.support.slides import write_picture


@pytest.fixture
def review(tmp_path):
    with new_review(tmp_path / "slide.cellseg") as review:
        yield review


def codes(review, box, downsample):
    return codes_of(review, cells_seen_in(review, box, downsample), box, downsample)


@pytest.mark.parametrize("downsample", [0.5, 1, 4, 16])
def test_tiles_join_without_seams(review, downsample):
    draw(review, round_cells([(x, y) for x in range(0, 400, 64) for y in range(0, 400, 64)], 11, nucleus_radius=5))
    draw(review, round_cells([(600, 128)], 150, RED))
    draw(review, Cells.tallied([(31, 95)], RED))
    whole = Box(0, 0, 512, 512).scaled(1 / downsample)
    joined = np.zeros((whole.height, whole.width), np.uint16)
    for part in whole.grid(whole.width // 4):
        joined[part.slices_in(whole)] = codes(review, part, downsample)
    assert joined.any()
    assert np.array_equal(joined, codes(review, whole, downsample))


def test_a_hidden_class_never_covers_a_shown_one_from_afar(review):
    draw(review, round_cells([(100, 100), (110, 110)], 4, [BLUE, RED]))
    review.set_visible(RED, False)
    picture = CellLook(class_colours(review), fill=1).coloured(codes(review, Box(0, 0, 4, 4), 64))
    assert picture[1, 1].tolist() == [0x00, 0x72, 0xB2, 255]


def test_a_figure_is_bounded_and_shows_cells_regions_and_a_scale_bar(tmp_path):
    write_picture(path := tmp_path / "slide.png", np.full((1000, 2000, 3), 200, np.uint8))
    with open_slide(path) as slide, new_review(tmp_path / "slide.cellseg", slide) as review:
        draw(review, round_cells([(1000, 500)], 40, RED))
        review.apply(Edit("Add", regions=(Region(NEW, "Area", shapely.box(1400, 200, 1800, 600)),)))
        picture = overlay_picture(slide, review, longest_side=1000, fill=1)
        close_up = overlay_picture(slide, review, Box(950, 450, 100, 100), 400, enlarge=True, fill=0)
    assert picture.shape == (500, 1000, 3)
    assert picture[250, 500].tolist() == [0xD5, 0x5E, 0x00]
    assert picture[200, 700].tolist() == [0x00, 0xB3, 0x68]
    assert (picture[450:].max(axis=2) == 0).sum(axis=1).max() == 250  # 500 px, at half size
    assert (close_up[200, 200].tolist(), close_up[200, 40].tolist()) == ([200] * 3, [0xD5, 0x5E, 0x00])


@given(st.floats(0.01, 5000), st.floats(0.05, 20))
def test_the_scale_bar_is_as_long_as_it_says(downsample, um_per_px):
    bar = scale_bar(downsample, um_per_px, 160)
    number, unit = bar.text.split()
    assert float(number) * {"µm": 1, "mm": 1000}[unit] == pytest.approx(bar.width * downsample * um_per_px)
    assert 60 < bar.width <= 160.001


@given(st.builds(Box, *[st.integers(0, 3000)] * 2, *[st.integers(1, 1000)] * 2), st.integers(-2, 6))
def test_the_tiles_over_a_box_cover_it_once(box, level):
    assert sum(tile.box.intersection(box).area for tile in tiles_over(box, level)) == box.area


def test_a_missing_tile_is_filled_from_finer_and_coarser_ones():
    tile = Tile(1, 3, 2)
    child, grandparent = tile.children()[0], tile.ancestor(2)
    assert list(stand_ins(tile, {grandparent}.__contains__, 3)) == [(grandparent, tile.box)]
    assert [source for source, _ in stand_ins(tile, {child, grandparent}.__contains__, 3)] == [
        child,
        *[grandparent] * 3,
    ]
    assert list(stand_ins(tile, {grandparent}.__contains__, 1)) == []
