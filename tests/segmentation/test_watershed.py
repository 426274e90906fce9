import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter

from cellseg_desktop.geometry import Box
from cellseg_desktop.geometry.masks import paint_labels
from cellseg_desktop.segmentation.maps import MapLayout
from cellseg_desktop.segmentation.watershed import Separation, separate_cells
from tests.support.samples import disc_labels, perfect_maps

TOUCHING = disc_labels(64, [(20, 20, 9), (34, 22, 9), (27, 34, 8)])


def test_touching_cells_come_apart_along_their_seam():
    cells = separate_cells(perfect_maps(TOUCHING), MapLayout(), Separation())
    assert np.array_equal(paint_labels(cells.outlines, Box(0, 0, 64, 64)), TOUCHING)


def test_a_higher_prominence_keeps_touching_cells_together():
    assert len(separate_cells(perfect_maps(TOUCHING), MapLayout(), Separation(prominence=0.99)).outlines) == 1


def test_an_outline_lies_where_the_foreground_crosses_the_threshold_between_pixels():
    maps = perfect_maps(disc_labels(40, [(20.3, 19.6, 7.25)]))
    rows, columns = np.indices((40, 40)) + 0.5
    maps[0] = 2 * (7.25 - np.hypot(columns - 20.3, rows - 19.6))
    outlines = separate_cells(maps, MapLayout(), Separation()).outlines
    assert np.hypot(*(outlines.points - (20.3, 19.6)).T) == pytest.approx(7.25, abs=0.2)
    assert outlines.centres()[0] == pytest.approx((20.3, 19.6), abs=0.05)


def test_each_cell_gets_its_class_and_all_lobes_of_its_nucleus():
    labels = disc_labels(64, [(16, 16, 12), (44, 44, 12)])
    lobes = disc_labels(64, [(39, 44, 3), (49, 44, 3)])
    extra = np.where([labels == 2, lobes > 0], 5, -5)
    cells = separate_cells(np.concatenate([perfect_maps(labels), extra]), MapLayout(2, nucleus=True), Separation())
    assert cells.class_index.tolist() == [0, 1]
    assert np.diff(cells.nuclei.first_ring).tolist() == [0, 2]


def test_specks_and_doubtful_cells_are_dropped():
    labels = disc_labels(64, [(10, 10, 1.2), (30, 30, 6), (50, 50, 6)])
    maps = perfect_maps(labels)
    maps[0][labels == 3] = 0.2
    cells = separate_cells(maps, MapLayout(), Separation(min_confidence=0.6))
    assert cells.outlines.centres().round().tolist() == [[30, 30]]


@given(st.integers(0, 10_000), st.floats(0, 3), st.integers(1, 48), st.integers(1, 48))
def test_any_maps_give_valid_outlines_inside_the_picture(seed, smoothness, height, width):
    maps = gaussian_filter(np.random.default_rng(seed).normal(size=(5, height, width)), (0, smoothness, smoothness))
    cells = separate_cells(maps / np.abs(maps).max() * 5, MapLayout(nucleus=True), Separation(min_area=1))
    shapes = cells.outlines.shapes()
    assert shapely.is_valid(shapes).all()
    assert shapely.is_valid(cells.nuclei.shapes()[cells.nuclei.has_rings()]).all()
    assert shapely.covers(shapely.box(0, 0, width, height), shapes).all()
    assert (cells.outlines.areas() > 0).all()
