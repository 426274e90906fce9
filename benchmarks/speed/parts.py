"""The parts of the benchmark, in the order of docs/performance.md."""

import sys
from collections.abc import Callable
from functools import partial
from itertools import chain
from typing import NamedTuple

from benchmarks.speed import counting, editing, files, folders, gallery, models, reading, tools, training, viewing
from benchmarks.speed.figures import Figure, Figures
from benchmarks.speed.work import Work
from cellseg_desktop.segmentation.devices import choose_device


class Part(NamedTuple):
    title: str
    measure: Callable[[Work], Figures]
    can_run: Callable[[Work], bool] = lambda work: True
    is_slow: bool = False  # it runs only when it is named


def _has_peer(work: Work) -> bool:
    return bool(work.peer)


def _has_peer_and_gpu(work: Work) -> bool:
    return _has_peer(work) and choose_device("auto").kind == "cuda"


def _whole_slide(work: Work) -> Figures:
    return chain(counting.giant_slides(work, (0.1, 1.0)), models.whole_slide_in_window(work))


PARTS = {
    "peer": Part("Against the peer", counting.against_bare_peer, _has_peer),
    "peer-full": Part("Against the peer's full run", counting.against_full_peer, _has_peer, is_slow=True),
    "gpu": Part("On a GPU", counting.on_gpu, _has_peer_and_gpu),
    "split": Part("Where a count's time goes", counting.split_of_time),
    "giant": Part("Counting a 100,000 x 100,000 slide", counting.giant_slides),
    "giant-full": Part("The same slide, full of tissue", _whole_slide, is_slow=True),
    **{name: Part("Each model", partial(models.through_each_front, name)) for name in models.SIZES},
    "differential": Part("A differential", models.differential),
    "batch": Part("A batch of 512 x 512 pictures", folders.batches),
    "start": Part("Starting", reading.starting),
    "reading": Part("Reading slides", reading.reading),
    "panning": Part("Viewing the slide", viewing.bare_slide),
    "cells": Part("Viewing cells", viewing.with_cells),
    "busy": Part("Viewing the most cells during a count", viewing.while_counting),
    "editing": Part("Editing", editing.editing),
    "gallery": Part("The gallery", gallery.gallery),
    "study": Part("The study page", folders.study_page),
    "exchange": Part("Export and import", files.exchange),
    "tools": Part("After a count", tools.tools),
    "reports": Part("Reports", files.reports),
    "training": Part("Training", training.training),
    "kills": Part("Saving", files.kills, is_slow=True),
}


def measure(name: str, work: Work) -> list[Figure]:
    figures = []
    for figure in PARTS[name].measure(work):
        print(f"  {figure.what} ({figure.column}): {figure.text}", file=sys.stderr)
        figures.append(figure)
    return figures
