"""Keeping what a model knows while it learns from a few pictures, without the data that it first learned from."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cellseg_desktop.segmentation.model_folder import Card
from cellseg_desktop.segmentation.network import FastNetwork
from cellseg_desktop.segmentation.watershed import Separation
from cellseg_desktop.training.fields import glass_colour
from cellseg_desktop.training.outlines import predict_labels
from cellseg_desktop.training.red_cells import RED_CELL, with_red_cells
from cellseg_desktop.training.samples import Sample, in_parallel

_COPIES, _COPY_SIDE = 48, 512
# The usual optical density of a cell and of its surroundings, in H&E and in a Romanowsky stain.
_USUAL_DENSITIES = {"section": [(0.95, 1.35, 0.62), (0.22, 0.52, 0.28)], "smear": [(0.7, 1.1, 0.4), (0.1, 0.2, 0.15)]}
_RIDGE = 0.002
_GLASS = 240


def without_unmarked_kinds(
    sample: Sample, every_cell: bool, network: FastNetwork, card: Card, separation: Separation
) -> Sample:
    """Ignore the cells that the network finds and the set never marks, lest it learn that they are background.

    A set without classes marks only the model's first class. One that does not mark `every_cell` may skip any.
    """
    if every_cell and (sample.classes is not None or network.layout.classes == 1):
        return sample
    found, cells = predict_labels(network, sample, card.um_per_px, separation)
    areas, marked = (
        np.bincount(ids, minlength=len(cells.outlines) + 1) for ids in (found.ravel(), found[sample.labels > 0])
    )
    skipped = np.append(False, (cells.class_index > 0) | (not every_cell)) & (2 * marked < areas)
    ignore = skipped[found] & (sample.labels == 0)
    return replace(sample, ignore=ignore if sample.ignore is None else ignore | sample.ignore)


def usual_looking_copies(samples: Sequence[Sample], card: Card, seed: int) -> list[Sample]:
    """Parts of the samples in the usual stain of the specimen, some with red cells if the model counts those."""
    with_cells = [sample for sample in samples if sample.labels.any()]
    has_red_cells = [each.name for each in card.classes[RED_CELL:][:1]] == ["red cell"]

    def copy(index: int) -> Sample:
        random = np.random.default_rng([seed, index])
        sample = with_cells[random.integers(len(with_cells))]
        top, left = (random.choice(np.argwhere(sample.labels)) - _COPY_SIDE // 2).clip(0)
        part = _restained(sample.cropped(slice(top, top + _COPY_SIDE), slice(left, left + _COPY_SIDE)), card.specimen)
        return replace(with_red_cells(part, random) if has_red_cells and index % 2 else part, weight=1)

    return in_parallel(copy, range(_COPIES))


def _restained(sample: Sample, specimen: str) -> Sample:
    """By the least mixing of colours that gives the cells and their surroundings the usual ones."""
    inside = sample.labels > 0
    if inside.all() or specimen not in _USUAL_DENSITIES:
        return sample
    density = np.log(glass_colour(sample.rgb) / sample.rgb.clip(4)).astype(np.float32)
    own = np.stack([density[inside].mean(0), density[~inside].mean(0)])
    change = own.T @ np.linalg.solve(own @ own.T + _RIDGE * np.eye(2), _USUAL_DENSITIES[specimen] - own)
    return replace(sample, rgb=(_GLASS * np.exp(-density - density @ change)).clip(0, 255).astype(np.uint8))
