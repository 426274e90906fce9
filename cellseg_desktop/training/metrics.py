"""How well found cells agree with marked ones."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

MATCH_IOU = 0.5  # above it, a cell can match only one other


class Comparison(NamedTuple):
    """Of one picture."""

    scores: dict[str, float]
    best_ious: NDArray  # for each marked cell
    found: int


def compare_labels(marked: NDArray, found: NDArray, ignore: NDArray | None = None) -> Comparison:
    """Compare two label images, leaving out the ignored pixels and the found cells that lie mostly on them."""
    if ignore is not None:
        excused = 2 * np.bincount(found[ignore], minlength=found.max() + 1) > np.bincount(found.ravel())
        marked, found = marked[~ignore], (found * ~excused[found])[~ignore]
    (marked, marked_areas), (found, found_areas) = _renumbered(marked), _renumbered(found)
    both, either = (marked > 0) & (found > 0), (marked > 0) | (found > 0)
    pairs, shared = np.unique((marked[both] - 1) * len(found_areas) + found[both] - 1, return_counts=True)
    rows, columns = np.divmod(pairs, max(1, len(found_areas)))
    union = marked_areas[rows] + found_areas[columns] - shared
    iou = shared / union
    by_fit = np.lexsort((-iou, rows))
    best = by_fit[np.unique(rows[by_fit], return_index=True)[1]]
    best_ious = np.zeros(len(marked_areas))
    best_ious[rows[best]] = iou[best]
    hits = iou[iou > MATCH_IOU]
    unpaired = np.delete(marked_areas, rows[best]).sum() + np.delete(found_areas, columns[best]).sum()
    mean_count = (len(marked_areas) + len(found_areas)) / 2
    ratios = {
        "f1": (len(hits), mean_count),
        "precision": (len(hits), len(found_areas)),
        "recall": (len(hits), len(marked_areas)),
        "pq": (hits.sum(), mean_count),
        "aji": (shared[best].sum(), union[best].sum() + unpaired),
        "pixel_iou": (both.sum(), either.sum()),
        "pixel_accuracy": (both.sum() + (~either).sum(), either.size),
        "dice": (2 * both.sum(), both.sum() + either.sum()),
    }
    # Finding nothing where nothing is marked is a perfect answer.
    scores = {name: float(part / whole if whole else mean_count == 0) for name, (part, whole) in ratios.items()}
    return Comparison(scores, best_ious, len(found_areas))


def outline_scores(pictures: Sequence[Comparison]) -> dict[str, float]:
    """Means over pictures, except `best_iou`, a mean over marked cells, and `count_bias`, a ratio of totals."""
    best_ious = np.concatenate([picture.best_ious for picture in pictures])
    errors = np.array([picture.found - len(picture.best_ious) for picture in pictures])
    return {name: float(np.mean([picture.scores[name] for picture in pictures])) for name in pictures[0].scores} | {
        "best_iou": float(best_ious.sum() / max(1, len(best_ious))),
        "count_mae": float(np.abs(errors).mean()),
        "count_bias": float(errors.sum() / max(1, len(best_ious))),
    }


def _renumbered(labels: NDArray) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Flat labels that run from 1 without gaps, and their areas."""
    areas = np.bincount(labels.ravel(), minlength=1)
    areas[0] = 0
    return np.cumsum(areas > 0)[labels.ravel()], areas[areas > 0]
