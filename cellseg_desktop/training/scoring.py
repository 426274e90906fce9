"""Scores of counted cells against a data set's marks: outlines, points and classes."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

from cellseg_desktop.geometry import Box, Outlines
from cellseg_desktop.geometry.masks import outlines_of_labels, paint_labels
from cellseg_desktop.review.classes import name_key
from cellseg_desktop.training.agreement import matched_pairs
from cellseg_desktop.training.data_sets.items import Item, Marks
from cellseg_desktop.training.metrics import Comparison, compare_labels, outline_scores

POINT_REACH, BORDER = 3, 2  # pixels
NO_CELL = "artefact"  # the answer for a single-cell picture in which none was found


class PointTally(NamedTuple):
    marked: int
    doubtful: int  # points
    hits: int
    found: int
    excusable: int  # found cells with no point that lie on a doubtful one, or on the border


class PictureScore(NamedTuple):
    outlines: Comparison | None
    points: PointTally | None
    answers: list[tuple[str, str]]  # the true class and the given one


class Evaluation(NamedTuple):
    scores: dict[str, float]
    confusion: dict[str, dict[str, int]]  # true class -> given class -> cells


def score_picture(
    item: Item, marks: Marks, box: Box, found: Outlines, names: NDArray, left_out: Collection[str]
) -> PictureScore:
    """`found` is in the pixels of `box`, with its class `names`. Cells of the `left_out` classes count on no side."""
    kept = ~np.isin(names, list(left_out))
    found, names, outlines, answers = found.take(kept), names[kept], None, []
    if item.read_marks:
        others = [label for label, name in marks.class_names.items() if name_key(name) in left_out]
        marked = marks.labels * ~np.isin(marks.labels, others)
        outlines = _compared(marked, paint_labels(found, box), marks.ignore)
        if marks.class_names and not left_out:
            labels, reference = outlines_of_labels(marked)
            pairs = zip(*matched_pairs(reference, found), strict=True)
            answers = [(marks.class_names.get(labels[row], ""), names[column]) for row, column in pairs]
    if item.central_class:
        answers.append((item.central_class, _central_name(found, names, box)))
    points = None if item.points is None else _tally(item.points, found, box)
    return PictureScore(outlines, points, [(name_key(true), str(given)) for true, given in answers if true])


def evaluation_of(pictures: Sequence[PictureScore]) -> Evaluation:
    comparisons = [picture.outlines for picture in pictures if picture.outlines]
    tallies = [picture.points for picture in pictures if picture.points]
    answers = Counter(answer for picture in pictures for answer in picture.answers)
    scores = outline_scores(comparisons) if comparisons else {}
    scores |= _point_scores(tallies) if tallies else {}
    confusion: dict[str, dict[str, int]] = {}
    for (true, given), cells in sorted(answers.items()):
        confusion.setdefault(true, {})[given] = cells
    return Evaluation(scores | (_class_scores(confusion) if confusion else {}), confusion)


def _compared(marked: NDArray, found: NDArray, ignore: NDArray | None) -> Comparison:
    """A picture with cells on one side only earns nothing, not even for its background."""
    comparison = compare_labels(marked, found, ignore)
    if bool(comparison.found) != bool(len(comparison.best_ious)):
        return comparison._replace(scores=dict.fromkeys(comparison.scores, 0.0))
    return comparison


def _tally(points: NDArray, found: Outlines, box: Box) -> PointTally:
    """Each cell takes at most one point, and as many take one as can."""
    shapes, sure = found.shapes(), points[:, 2] > 0
    spots, cells = shapely.STRtree(shapes).query(shapely.points(points[:, :2]), "dwithin", POINT_REACH)
    links = sure[spots]
    reach = csr_array((np.ones(links.sum()), (cells[links], spots[links])), (len(shapes), len(points)))
    paired = maximum_bipartite_matching(reach, "column") >= 0
    bounds, inner = found.bounds(), box.padded(-BORDER).bounds
    on_border = (bounds[:, :2] < inner[:2]).any(1) | (bounds[:, 2:] > inner[2:]).any(1)
    excusable = on_border | np.isin(np.arange(len(shapes)), cells[~links])
    return PointTally(sure.sum(), (~sure).sum(), paired.sum(), len(shapes), (excusable & ~paired).sum())


def _point_scores(tallies: Sequence[PointTally]) -> dict[str, float]:
    """Cells are excused only in a set that has doubtful points: its marker left such cells out on purpose."""
    marked, doubtful, hits, found, excusable = np.transpose(tallies)
    found = found - excusable * doubtful.any()
    return {
        "point_f1": float(2 * hits.sum() / max(1, found.sum() + marked.sum())),
        "point_precision": float(hits.sum() / max(1, found.sum())),
        "point_recall": float(hits.sum() / max(1, marked.sum())),
        "count_mae": float(np.abs(found - marked).mean()),
        "count_bias": float((found - marked).sum() / max(1, marked.sum())),
    }


def _central_name(found: Outlines, names: NDArray, box: Box) -> str:
    distances = shapely.distance(found.shapes(), shapely.Point(box.centre))
    return names[distances.argmin()] if distances.min(initial=np.inf) < box.width / 8 else NO_CELL


def _class_scores(confusion: dict[str, dict[str, int]]) -> dict[str, float]:
    right = {name: row.get(name, 0) for name, row in confusion.items()}
    marked = {name: sum(row.values()) for name, row in confusion.items()}
    given = {name: sum(row.get(name, 0) for row in confusion.values()) for name in confusion}
    recalls = {f"recall {name}": right[name] / marked[name] for name in confusion}
    return {
        "accuracy": sum(right.values()) / sum(marked.values()),
        "mean_recall": sum(recalls.values()) / len(recalls),
        **recalls,
        **{f"precision {name}": right[name] / max(1, given[name]) for name in confusion},
    }
