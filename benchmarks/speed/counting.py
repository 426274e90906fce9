"""`section` against the peer, where its time goes, and how it grows with the slide."""

import pkgutil
import shlex
import subprocess
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from statistics import mean, median
from typing import Any
from unittest.mock import patch

from benchmarks.speed.figures import GB, PERCENT, TIMES, Figure, Figures, S, across
from benchmarks.speed.timing import Usage, cellseg, run, sampled
from benchmarks.speed.work import CAMERA, GIANT, SECTION_UM, SOLID, Work
from cellseg_desktop import count_cells

_STEPS = {
    "reading": "slides.Slide.read_marked",
    "the network": "segmentation.runtime.Network.__call__",
    "the watershed": "segmentation.section.separate_cells",
    "outlines": "segmentation.watershed.trace_cells",
    "seams and saving": "jobs.tile_queue.TileQueue.store",
}
_GPU_USE = "nvidia-smi", "--id=0", "--query-gpu=utilization.gpu", "--format=csv,noheader,nounits"


def count(work: Work, path: Path, *options: object, model: str = "section", device: str = "cpu") -> Usage:
    return cellseg("count", path, "--model", model, "--device", device, "--out", work.fresh(), *options)


def against_bare_peer(work: Work) -> Figures:
    for name, size, bar in (("Solid tissue", SOLID, 20), ("A camera picture", CAMERA, 8)):
        picture = work.picture(size)
        before, peer, after = _runs(work, picture), _peer_seconds(work, picture, "--bare"), _runs(work, picture)
        ours = median(before + after)
        yield Figure("{}, {} x {}".format(name, *work.size(size)), ours, S)
        yield Figure(f"{name}: the peer's network alone", peer, S)
        yield Figure(f"{name}: how much faster", peer / ours, TIMES, at_least=bar)


def against_full_peer(work: Work) -> Figures:
    ours, peer = _median_seconds(work, work.picture(SOLID)), _peer_seconds(work, work.picture(SOLID))
    yield Figure("Solid tissue: the peer's full run", peer, S)
    yield Figure("Solid tissue: how much faster", peer / ours, TIMES)


def on_gpu(work: Work) -> Figures:
    solid = work.picture(SOLID)
    ours, peer = _median_seconds(work, solid, device="cuda"), _peer_seconds(work, solid, "--device", "cuda")
    yield Figure("Solid tissue", ours, S)
    yield Figure("The peer's full run", peer, S)
    yield Figure("How much faster", peer / ours, TIMES, at_least=5)
    giant = work.giant(0.1 * work.scale)
    with sampled(lambda: float(subprocess.check_output(_GPU_USE)), interval=0.5) as use:
        count(work, giant, device="cuda")
    yield Figure("Time that the GPU is busy during a gigapixel of tissue", mean(use), PERCENT)


def split_of_time(work: Work) -> Figures:
    solid = work.picture(SOLID)
    every, one = _median_seconds(work, solid), _median_seconds(work, solid, "--workers", 1)
    yield Figure("Solid tissue, on every core", every, S)
    yield Figure("On one thread", one, S)
    yield Figure("How much faster on every core", one / every, TIMES)
    start = _median_seconds(work, solid, "--region", "0,0,16,16")
    yield Figure("Of each, starting and finding the tissue", start, S)
    yield Figure("How much faster on every core, after that", (one - start) / (every - start), TIMES)
    for step, spent in _cpu_seconds_by_step(work, solid).items():
        yield Figure(f"CPU time in {step}", spent, S)
    blank = count(work, work.giant(0)).seconds
    width, height = work.size(SOLID)
    yield Figure("100,000 x 100,000 px of blank glass", blank, S)
    cheaper = every / (width * height) / (blank / GIANT.area)
    yield Figure("How much cheaper glass is than tissue, per pixel", cheaper, TIMES, at_least=100)


def giant_slides(work: Work, shares: tuple[float, ...] = (0.001, 0.01, 0.1)) -> Figures:
    blank, paces = count(work, work.giant(0)).seconds, []

    def measure(share: float) -> Figures:
        usage = count(work, work.giant(share))
        paces.append((usage.seconds - blank) / (share * GIANT.area / 1e9))
        yield Figure("`cellseg count`", usage.seconds, S)
        yield Figure("Beyond blank glass, per gigapixel of tissue", paces[-1], S)
        yield Figure("Peak memory", usage.gigabytes, GB, at_most=2)

    yield from across({f"{100 * share * work.scale:g}% tissue": share * work.scale for share in shares}, measure)
    yield Figure("Time per gigapixel: the last column against the one before", paces[-1] / paces[-2], TIMES, 1.2)


def _runs(work: Work, path: Path, *options: object, device: str = "cpu") -> list[float]:
    """Three, since the first count after an installation compiles the watershed."""
    return [count(work, path, *options, device=device).seconds for _ in range(3)]


def _median_seconds(work: Work, path: Path, *options: object, device: str = "cpu") -> float:
    return median(_runs(work, path, *options, device=device))


def _peer_seconds(work: Work, path: Path, *options: str) -> float:
    return run(*(word.format(image=path, um_per_px=SECTION_UM) for word in shlex.split(work.peer)), *options).seconds


def _cpu_seconds_by_step(work: Work, path: Path) -> dict[str, float]:
    """Once the imports are paid for."""
    spent: Counter[str] = Counter(dict.fromkeys(_STEPS, 0))

    def timed(step: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: object) -> Any:
            start = time.thread_time()
            result = function(*arguments)
            spent[step] += time.thread_time() - start
            return result

        return call

    def count_here(region: tuple[int, int, int, int] | None = None) -> None:
        count_cells(path, "section", review=work.fresh("a.cellseg"), region=region, device="cpu", workers=1).close()

    count_here((0, 0, 256, 256))
    with ExitStack() as patches:
        for step, name in _STEPS.items():
            target = f"cellseg_desktop.{name}"
            patches.enter_context(patch(target, timed(step, pkgutil.resolve_name(target))))
        start = time.process_time()
        count_here()
    spent["the watershed"] -= spent["outlines"]  # which it calls
    return {**spent, "the rest, without imports": time.process_time() - start - sum(spent.values())}
