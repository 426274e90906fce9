"""A user's marked pictures as samples for a given model, split into those to train on and those to score by."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from cellseg_desktop.errors import CellsegError, FileError
from cellseg_desktop.review.classes import name_key
from cellseg_desktop.segmentation.model_folder import Card
from cellseg_desktop.slides import open_slide
from cellseg_desktop.training.data_sets.items import Item
from cellseg_desktop.training.samples import Sample, split_by_slide

HELD_OUT = 0.2
FEWEST_CELLS = 5
_OVERSAMPLING = 2  # sample pixels to a working pixel, at most
_MEASURED_PICTURES = 24


def read_sample(
    item: Item, card: Card, usual_um_per_px: float | None, on_unknown_class: Callable[[str], object] = lambda name: None
) -> Sample:
    """Classes are set only where the marks name some of the card's; any other name is its first class."""
    with open_slide(item.path, item.scene) as slide:
        rgb, marks = slide.read(item.box_in(slide)), item.marks_in(slide)
        um_per_px = item.um_per_px or (slide.pixel_size.um_per_px if slide.pixel_size else usual_um_per_px)
    if um_per_px is None:
        raise FileError(item.path, "states no pixel size; give it with --um-per-px")
    indices = {name_key(each.name): index for index, each in enumerate(card.classes)}
    named = {label: indices[key] for label, name in marks.class_names.items() if (key := name_key(name)) in indices}
    for label in marks.class_names.keys() - named.keys():
        on_unknown_class(marks.class_names[label])
    classes = np.array([named.get(label, 0) for label in range(marks.labels.max() + 1)]) if named else None
    source = item.slide or str(item.path)
    sample = Sample(item.name, rgb, marks.labels, um_per_px, classes, marks.ignore, marks.nuclei, source)
    finest = card.um_per_px / _OVERSAMPLING
    return sample.resampled(finest) if um_per_px < 0.95 * finest else sample


def estimated_um_per_px(items: Sequence[Item], card: Card) -> float | None:
    """For outlined pictures with no pixel size: the one at which their cells have the size that the model knows."""
    unstated = [item for item in items if not item.um_per_px]
    areas: list[NDArray] = [np.zeros(0)]
    for item in unstated[:: len(unstated) // _MEASURED_PICTURES + 1]:
        with open_slide(item.path, item.scene) as slide:
            if not slide.pixel_size:
                areas.append(np.bincount(item.marks_in(slide).labels.ravel())[1:])
    area = np.concatenate(areas)
    if not area.any():
        return None
    return float(card.um_per_px * card.cell_diameter_px / np.average(np.sqrt(area * 4 / np.pi), weights=area))


def cell_count(samples: Sequence[Sample]) -> int:
    return sum(int(np.count_nonzero(np.bincount(sample.labels.ravel())[1:])) for sample in samples)


def split_samples(samples: Sequence[Sample], seed: int) -> tuple[list[Sample], list[Sample]]:
    """By slide where several have cells, else by region, and else across the one region."""
    with_cells = [sample for sample in samples if sample.labels.any()]
    if (cells := cell_count(with_cells)) < FEWEST_CELLS:
        raise CellsegError(f"Learning outlines needs at least {FEWEST_CELLS} marked cells, and there are {cells}.")
    if len(with_cells) == 1:
        training, held_out = _cut_in_two(with_cells[0])
    elif len({sample.slide for sample in with_cells}) == 1:
        training, held_out = split_by_slide([replace(each, slide=each.name) for each in with_cells], HELD_OUT, seed)
    else:
        training, held_out = split_by_slide(with_cells, HELD_OUT, seed)
    held_slides = {each.slide for each in held_out} - {each.slide for each in training}
    for blank in (sample for sample in samples if not sample.labels.any()):
        (held_out if blank.slide in held_slides else training).append(blank)
    return training, held_out


def _cut_in_two(sample: Sample) -> tuple[list[Sample], list[Sample]]:
    """Across its longer side, so that about `HELD_OUT` of its cells lie beyond the cut."""
    axis = int(np.argmax(sample.labels.shape))
    places: NDArray = np.nonzero(sample.labels)[axis]
    cut = max(1, int(np.quantile(places, 1 - HELD_OUT)))
    first, second = ([part if index == axis else slice(None) for index in (0, 1)] for part in np.s_[:cut, cut:])
    before, beyond = sample.cropped(*first), sample.cropped(*second)
    areas = np.bincount(sample.labels.ravel()).clip(1)
    shares = np.append(0, (np.bincount(beyond.labels.ravel(), minlength=len(areas)) / areas)[1:])
    is_held_out = shares >= 0.5
    is_held_out[shares.argmax()] = True
    return [_without(before, is_held_out)], [_without(beyond, ~is_held_out)]


def _without(sample: Sample, by_id: NDArray[np.bool_]) -> Sample:
    """A cell on the cut belongs to one side. Its sliver on the other is neither cell nor background."""
    slivers = by_id[sample.labels] & (sample.labels > 0)
    ignore = slivers if sample.ignore is None else sample.ignore | slivers
    return replace(sample, labels=sample.labels * ~slivers, ignore=ignore)
