from dataclasses import replace

import numpy as np
import pytest
import torch

from cellseg_desktop.training.fields import Augmentation, FieldSource
from cellseg_desktop.training.pasting import cut_out, pasted
from cellseg_desktop.training.red_cells import RED_CELL, with_red_cells
from cellseg_desktop.training.samples import split_by_slide
from tests.support.samples import drawn_sample


def fields_of(sample):
    torch.manual_seed(0)
    return FieldSource([sample], 0.5, Augmentation(size=48), torch.device("cpu")).draw(16)


@pytest.mark.parametrize("um_per_px", [0.5, 0.25, 0.125])
def test_targets_follow_the_picture_through_any_turn_and_zoom(um_per_px):
    zoom = round(0.5 / um_per_px)
    fields = fields_of(drawn_sample(size=96 * zoom, um_per_px=um_per_px, radius=6 * zoom))
    brightness = fields.rgb.mean(-1)
    assert brightness[fields.foreground == 1].mean() < 0.6 * brightness[fields.foreground == 0].mean()
    field, row, column = torch.nonzero(fields.cell_weight, as_tuple=True)
    x, y = (torch.stack([column, row], 1) + fields.offsets[field, :, row, column]).round().long().T
    seen = (torch.minimum(x, y) >= 0) & (torch.maximum(x, y) < 48)
    assert fields.depth[field[seen], y[seen], x[seen]].mean() > 0.8


def test_ignored_pixels_are_neither_cell_nor_background():
    sample = drawn_sample()
    fields = fields_of(replace(sample, ignore=sample.labels > 0))
    assert 0.05 < (fields.known == 0).float().mean() < 0.4
    assert not fields.cell_weight.any()


def test_pictures_of_one_slide_stay_on_one_side_of_the_split():
    samples = [replace(drawn_sample(size=32), slide=str(index % 5)) for index in range(20)]
    training, validation = split_by_slide(samples, 0.2)
    assert (len(training), len(validation)) == (16, 4)
    assert not {sample.slide for sample in training} & {sample.slide for sample in validation}


def test_drawn_red_cells_are_redder_than_the_tissue_and_leave_the_nuclei_their_class():
    sample = drawn_sample(size=256, um_per_px=0.25, radius=12)
    result = with_red_cells(sample, np.random.default_rng(3))
    red = result.classes[result.labels] == RED_CELL
    assert red.any() and np.array_equal(
        result.labels[~red & (result.labels > 0)], sample.labels[~red & (result.labels > 0)]
    )
    assert result.rgb[red, 1].mean() < 0.8 * sample.rgb[sample.labels == 0, 1].mean()


def test_a_pasted_cell_keeps_its_pixels_and_gets_a_label_of_its_own():
    piece, sample = cut_out(drawn_sample(1), 6, 3), drawn_sample(2)
    result = pasted(sample, piece, 14, 14, rim=2)
    assert np.array_equal(result.rgb[result.labels == sample.labels.max() + 1], piece.rgb[piece.labels == 1])
