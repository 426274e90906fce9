"""Counting many slides into one folder of reviews."""

import threading
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from cellseg_desktop.analysis.counts import Counts, count_classes
from cellseg_desktop.errors import FileError
from cellseg_desktop.geometry import Box
from cellseg_desktop.jobs.count import Count, Settings
from cellseg_desktop.jobs.progress import Outcome, Progress
from cellseg_desktop.jobs.scales import Estimator, state_pixel_size, stored_estimate
from cellseg_desktop.review import Review
from cellseg_desktop.review.locate import review_path_in
from cellseg_desktop.slides import PixelSize, Slide, is_slide_folder, open_slide, slides_in

# Small pictures overlap, so that no core waits while one is opened or saved. Larger ones take turns, to bound memory.
_LARGE_PIXELS = 50_000_000
_MAX_OPEN = 8
_OUTLINE_MEMORY = 64 << 20


class Result(NamedTuple):
    slide: Path
    outcome: Outcome
    review: Path | None = None
    counts: Counts | None = None
    pixel_size: PixelSize | None = None


def gather_slides(inputs: Iterable[Path]) -> tuple[list[Path], list[FileError]]:
    """The files named and the slides in the folders named, each once, and what is wrong with those folders."""
    slides: dict[Path, Path] = {}
    faults = []
    for path in inputs:
        try:
            found = slides_in(path) if path.is_dir() and not is_slide_folder(path) else [path]
            if not found:
                raise FileError(path, "this folder holds no slides")
        except FileError as fault:
            faults.append(fault)
            continue
        for slide in found:
            slides.setdefault(slide.resolve(), slide)
    return list(slides.values()), faults


class Batch:
    """`finish(review, slide)` follows each count that succeeds or is skipped. Callbacks come from several threads."""

    def __init__(
        self,
        slides: Sequence[Path],
        out: Path,
        settings: Settings,
        *,
        um_per_px: float | None = None,
        scene: int | None = None,
        finish: Callable[[Review, Slide], object] = lambda review, slide: None,
        on_progress: Callable[[Path, Progress], object] = lambda slide, progress: None,
    ) -> None:
        self._slides, self._out, self._settings, self._um_per_px = slides, out, settings, um_per_px
        self._scene, self._finish, self._on_progress = scene, finish, on_progress
        self._cancelled: Future[None] = Future()
        self._large, self._estimating = threading.Lock(), threading.Lock()
        self._estimates: dict[Box, float | None] = {}
        self._by_size: dict[Box, dict[Path, float | None]] | None = None

    def run(self) -> Generator[Result, None, None]:
        """A result for each slide, in order. Closing the iterator cancels the rest, and keeps what is done."""
        threads = self._settings.threads
        with ThreadPoolExecutor(threads) as pool, ThreadPoolExecutor(min(threads + 2, _MAX_OPEN)) as drivers:
            try:
                results: list[Future[Result]] = []
                last_with_stem: dict[str, Future[Result]] = {}
                for path in self._slides:
                    stem = path.stem.casefold()
                    results.append(drivers.submit(self._result_of, path, pool, last_with_stem.get(stem)))
                    last_with_stem[stem] = results[-1]
                yield from (result.result() for result in results)
            finally:
                self._cancelled.set_result(None)

    def _result_of(self, path: Path, pool: ThreadPoolExecutor, namesake: Future | None) -> Result:
        if namesake:
            namesake.result()  # it has the first choice of a name for its review
        if self._cancelled.done():
            return Result(path, Outcome(cancelled=True))
        try:
            with (
                open_slide(path, self._scene) as slide,
                self._large if slide.box.area > _LARGE_PIXELS else nullcontext(),
            ):
                return self._count(slide, pool)
        except Exception as error:
            return Result(path, Outcome(error=error))

    def _count(self, slide: Slide, pool: ThreadPoolExecutor) -> Result:
        with Review.open_or_create(review_path_in(self._out, slide), slide, _OUTLINE_MEMORY) as review:
            state_pixel_size(review, self._um_per_px)
            outcome = Count(
                review,
                slide,
                self._settings,
                pool.submit,
                estimate=partial(self._shared_estimate, slide),
                on_progress=partial(self._on_progress, slide.path),
                cancelled=self._cancelled,
            ).run()
            if outcome.error or outcome.cancelled:
                return Result(slide.path, outcome, review.path)
            if slide.notice:
                outcome = outcome._replace(notes=(slide.notice, *outcome.notes))
            self._finish(review, slide)
            return Result(
                slide.path, outcome, review.path, count_classes(review, self._settings.area), review.pixel_size
            )

    def _shared_estimate(self, slide: Slide, estimator: Estimator) -> float | None:
        """One for all the pictures of a size. One from an earlier run stands, so that finished work stays finished."""
        with self._estimating:
            if self._by_size is None:
                self._by_size = self._uncalibrated_by_size()
            if slide.box not in self._estimates:
                group = self._by_size[slide.box]
                stored = next(filter(None, group.values()), None)
                self._estimates[slide.box] = stored or estimator(list(group))
            return self._estimates[slide.box]

    def _uncalibrated_by_size(self) -> dict[Box, dict[Path, float | None]]:
        """With the estimate that each one's review holds. Bad files are reported when their turn comes."""
        groups: dict[Box, dict[Path, float | None]] = defaultdict(dict)
        for path in self._slides:
            with suppress(FileError):
                if self._cancelled.done():
                    break
                with open_slide(path, self._scene) as slide:
                    if slide.pixel_size:
                        continue
                    group, saved = groups[slide.box], review_path_in(self._out, slide)
                group[path] = None
                if saved.exists():
                    with Review.open(saved, read_only=True, outline_memory=0) as review:
                        group[path] = stored_estimate(review, self._settings.model)
        return groups
