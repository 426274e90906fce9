import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from cellseg_desktop.geometry import Box
from cellseg_desktop.geometry.shapes import as_shape
from cellseg_desktop.segmentation.tiling import ALIGNMENT, aligned, plan_tiles


@given(st.integers(1, 3000), st.integers(1, 3000), st.floats(0.8, 6), st.integers(200, 1500), st.floats(0.1, 1))
def test_tiles_cover_an_area_once_on_the_networks_grid(width, height, downsample, tile_size, radius):
    slide = Box(0, 0, width, height)
    area = shapely.Point(slide.centre).buffer(radius * max(width, height)).intersection(as_shape(slide))

    tiles = plan_tiles(area, area, slide, downsample, tile_size)

    assert sum(tile.area.area for tile in tiles) == pytest.approx(area.area)
    assert shapely.union_all([tile.area for tile in tiles]).area == pytest.approx(area.area)
    for tile in tiles:
        window = aligned(Box.around(*(round(edge / downsample, 4) for edge in tile.area.bounds)))
        assert max(window.width, window.height) < tile_size + ALIGNMENT


def test_a_picture_just_over_one_tile_is_halved_rather_than_left_with_a_sliver():
    slide = Box(0, 0, 1100, 500)

    tiles = plan_tiles(as_shape(slide), as_shape(slide), slide, 1, 1024)

    assert [tile.area.area / 500 for tile in tiles] == [576, 524]
