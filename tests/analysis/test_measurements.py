import numpy as np
import pytest
from shapely import affinity

from cellseg_desktop.analysis.measurements import mean_colours, measure, touches_edge
from cellseg_desktop.geometry import Box, Outlines
from cellseg_desktop.geometry.masks import outlines_of_labels, paint_labels
from cellseg_desktop.geometry.shapes import ellipse
from cellseg_desktop.review import Cells
from cellseg_desktop.slides import PixelSize, open_slide
from tests.support.reviews import BLUE, round_cells, square_cells
from tests.support.slides import write_picture


def test_sizes_are_in_microns_only_when_there_is_a_pixel_size():
    cell = round_cells([(90_000, 90_000)], radius=10, nucleus_radius=5)
    pixels, microns = measure(cell, None), measure(cell, PixelSize(0.5, "typed"))
    assert (pixels.unit, microns.unit) == ("px", "µm")
    np.testing.assert_allclose(
        [pixels.diameter, microns.diameter, microns.area, microns.nucleus_ratio],
        [[20], [10], [78.5], [0.25]],
        rtol=0.01,
    )


def test_a_staircase_is_as_round_as_the_smooth_outline_that_it_came_from():
    smooth = Outlines.from_shapes([affinity.rotate(ellipse(10, 25, 70, 55), 30), ellipse(80, 20, 110, 50)])
    _, stairs = outlines_of_labels(paint_labels(smooth, Box(0, 0, 120, 80)))
    for outlines in (smooth, stairs):
        assert measure(Cells.new(outlines, BLUE), None).roundness == pytest.approx([0.5, 1], abs=0.01)


def test_a_tallied_point_has_no_size_and_is_never_cut_by_the_edge():
    point = Cells.tallied([(0, 0)], BLUE)
    sizes = measure(point, None)
    assert np.isnan([sizes.area, sizes.diameter, sizes.roundness, sizes.nucleus_ratio]).all()
    assert not touches_edge(point, Box(0, 0, 50, 50)).any()


def test_the_mean_colour_is_over_the_cells_own_pixels(tmp_path):
    pixels = np.full((40, 60, 3), 255, np.uint8)
    pixels[10:20, 10:15], pixels[10:20, 15:20], pixels[30:, 55:] = (100, 0, 40), (200, 0, 60), (1, 2, 3)
    write_picture(tmp_path / "cells.png", pixels)
    with open_slide(tmp_path / "cells.png") as slide:
        colours = mean_colours(square_cells([(10, 10), (55, 30), (5000, 5000)]), slide)
    np.testing.assert_array_equal(colours, [(150, 0, 50), (1, 2, 3), [np.nan] * 3])
