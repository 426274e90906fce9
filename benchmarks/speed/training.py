"""Training and scoring a model, and learning classes from a few examples."""

from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.speed.driving import count_seconds, open_afresh, shown_window
from benchmarks.speed.figures import GB, Figure, Figures, S, across
from benchmarks.speed.timing import cellseg, seconds
from benchmarks.speed.work import CAMERA, SECTION_UM, SOLID, Work
from cellseg_desktop.analysis.wording import number_of
from cellseg_desktop.gui.learning.classes import ClassLearner
from cellseg_desktop.review.edits import reclassify_cells
from tests.support.window import settle, trigger

_STEPS, _EXAMPLES = 10, 10


def training(work: Work) -> Figures:
    def train(pictures: int) -> Figures:
        data = work.marked(pictures), "--um-per-px", SECTION_UM, "--device", "cpu"
        usage = cellseg("train", *data, "--from", "section", "--steps", _STEPS, "--out", work.fresh("model"))
        yield Figure(f"`cellseg train` for {_STEPS} steps", usage.seconds, S)
        yield Figure("Its peak memory", usage.gigabytes, GB)
        yield Figure("`cellseg evaluate`", cellseg("evaluate", *data, "--model", "section").seconds, S)

    def learn_classes(size: tuple[int, int]) -> Figures:
        open_afresh(window, work, work.picture(size))
        count_seconds(window, partial(window.counter.start, "section"))
        review = window.document.review
        cells, named = review.columns(), review.classes_named(["large"])
        examples = cells.take(np.argsort(cells.areas)[-_EXAMPLES:])
        window.document.apply(replace(reclassify_cells(examples, named[0].id), classes=named))
        taken = seconds(lambda: (trigger(window, "Learn classes"), settle(window)))
        if not window.findChild(ClassLearner).learned:
            raise RuntimeError("nothing was learned")
        yield Figure("Cells", len(cells), "")
        yield Figure("Learn classes, in the window", taken, S)

    yield from across({number_of(each, "marked picture"): each for each in map(work.number, (1, 3, 30))}, train)
    with shown_window() as window:
        sizes = (1024, 1024), CAMERA, SOLID
        yield from across({"{} x {}".format(*work.size(size)): size for size in sizes}, learn_classes)
