"""One count of one slide: the slow steps run elsewhere, and their results go into the review from here."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import shapely
from shapely.geometry.base import BaseGeometry

from cellseg_desktop.errors import CellsegError, FileError
from cellseg_desktop.geometry import Box
from cellseg_desktop.geometry.mend import mended
from cellseg_desktop.geometry.shapes import as_shape
from cellseg_desktop.jobs import progress, tasks
from cellseg_desktop.jobs.progress import Outcome, Progress
from cellseg_desktop.jobs.scales import Estimator, Scale, working_scale
from cellseg_desktop.jobs.threads import usual_threads
from cellseg_desktop.jobs.tile_queue import TileQueue
from cellseg_desktop.review import Review, Run
from cellseg_desktop.review.runs import SHARE_OF
from cellseg_desktop.segmentation.model_folder import Model
from cellseg_desktop.segmentation.nucleated import denominator_model
from cellseg_desktop.segmentation.tiling import MAX_TILE_SIZE, MIN_TILE_SIZE, USUAL_TILE_SIZE, shared
from cellseg_desktop.slides import Slide

if TYPE_CHECKING:
    from cellseg_desktop.segmentation.finder import Findings

T = TypeVar("T")
Area = Box | BaseGeometry


def never() -> bool:
    return False


@dataclass(frozen=True)
class Settings:
    model: Model
    device: str = "auto"
    tile_size: int = USUAL_TILE_SIZE
    threads: int = field(default_factory=usual_threads)
    area: Area | None = None  # the whole slide by default
    fields: Sequence[Area] | None = None  # in place of `area`: taken whole, in this order
    enough: Callable[[], bool] = never  # asked after each field
    skip_if_done: bool = False

    def __post_init__(self) -> None:
        if not MIN_TILE_SIZE <= self.tile_size <= MAX_TILE_SIZE:
            raise CellsegError(f"the tile size must be from {MIN_TILE_SIZE} to {MAX_TILE_SIZE}, not {self.tile_size}")


class _CancelledError(Exception):
    pass


class Count:
    """`submit(task, slide, *arguments)` returns a future, as an executor's does. Any thread may cancel or refocus.

    `estimate` gives the downsample for a slide with no pixel size, and may use the estimator that it is handed.
    """

    def __init__(
        self,
        review: Review,
        slide: Slide,
        settings: Settings,
        submit: Callable[..., Future],
        *,
        estimate: Callable[[Estimator], float | None],
        on_progress: Callable[[Progress], object],
        cancelled: Future | None = None,
        focus: Callable[[], tuple[float, float] | None] = lambda: None,
    ) -> None:
        self._review, self._slide, self._settings, self._submit = review, slide, settings, submit
        self._estimate, self._on_progress, self._focus = estimate, on_progress, focus
        self._cancelled = cancelled or Future()
        self._outcome = Outcome()

    def run(self) -> Outcome:
        """Count until done, cancelled or failed. A failure is returned, not raised."""
        try:
            self._count()
        except _CancelledError:
            return self._outcome._replace(cancelled=True)
        except Exception as error:
            return self._outcome._replace(error=error)
        return self._outcome

    def _count(self) -> None:
        review, settings, model = self._review, self._settings, self._settings.model
        if review.read_only:
            raise FileError(review.path, str(review.read_only_reason))
        review.relink(self._slide)
        area, fields = self._places()
        self._on_progress(Progress())
        scale = working_scale(review.pixel_size, model, lambda: self._estimate(self._estimator))
        self._outcome = self._outcome._replace(downsample=scale.downsample, scale_estimated=scale.estimated)
        recorded = _recorded(settings, scale)
        if settings.skip_if_done and _holds_count(review, model, recorded, area):
            self._outcome = self._outcome._replace(skipped=True)
            return
        queue = self._plan(fields, scale)
        classes = [(each.name, each.colour, each.counted) for each in model.card.classes]
        run = review.begin_run(model.card.name, model.hash, recorded, classes, area, resume=settings.fields is None)
        complete = False
        try:
            queue.skip(run.tiles)
            self._count_tiles(run, queue, scale)
            complete = True
        finally:
            review.finish_run(run, complete)
        self._note_result(review.runs[-1])

    def _places(self) -> tuple[BaseGeometry, list[BaseGeometry]]:
        """The area that the run promises to cover, and the fields to count."""
        whole, area = as_shape(self._slide.box), self._settings.area
        if self._settings.fields is not None:
            return shapely.Polygon(), [shared(mended(as_shape(each)), whole) for each in self._settings.fields]
        shape = whole if area is None else shared(mended(as_shape(area)), whole)
        if shape.is_empty:
            size = f"{self._slide.width} x {self._slide.height}"
            raise FileError(self._slide.path, f"the area to count is outside its {size} pixels")
        return shape, [shape]

    def _estimator(self, group: Sequence[Path]) -> float | None:
        self._on_progress(Progress(stage=progress.MEASURING))
        return self._result(self._start(tasks.estimate_scale, group))

    def _plan(self, fields: list[BaseGeometry], scale: Scale) -> TileQueue:
        self._on_progress(Progress(stage=progress.FINDING_TISSUE))
        um_per_px = self._settings.model.card.um_per_px / scale.downsample
        tissue = self._submit(tasks.find_tissue, self._slide, um_per_px)
        self._start(tasks.warm_up)
        return TileQueue(fields, self._result(tissue), self._slide.box, scale.downsample, self._settings.tile_size)

    def _count_tiles(self, run: Run, queue: TileQueue, scale: Scale) -> None:
        """Tiles are stored in the order that they were started, so the result does not depend on timing."""
        started: deque[tuple[int, Future[Findings]]] = deque()
        clock = progress.Clock()
        self._on_progress(Progress(queue.done, queue.total, stage=progress.COUNTING))
        try:
            while queue.waiting or started:
                while queue.waiting and len(started) < 2 * self._settings.threads:
                    index = queue.take(self._focus())
                    started.append((index, self._start(tasks.count_area, scale.downsample, queue.tiles[index].tissue)))
                index, future = started.popleft()
                findings = self._result(future)
                cells = queue.store(index, findings, self._review, run)
                self._outcome = self._outcome._replace(cells=self._outcome.cells + cells)
                self._note(findings.device_failure)
                seconds_left = clock.seconds_left(queue.work_left)
                self._on_progress(Progress(queue.done, queue.total, seconds_left, findings.device, progress.COUNTING))
                if queue.ends_field(index) and self._settings.enough():
                    break
        finally:
            for _, future in started:
                future.cancel()

    def _note_result(self, run: Run) -> None:
        if run.damaged and not run.analysed_area:
            raise FileError(self._slide.path, "is damaged: none of the area to count could be read")
        if run.damaged:
            self._note("Part of the file is damaged. It was left out of the count and of the analysed area.")
        if not run.analysed_area:
            self._note("No tissue was found there.")

    def _note(self, sentence: str | None) -> None:
        if sentence and sentence not in self._outcome.notes:
            self._outcome = self._outcome._replace(notes=(*self._outcome.notes, sentence))

    def _start(self, task: Callable[..., T], *arguments: Any) -> Future[T]:
        return self._submit(task, self._slide, self._settings.model, self._settings.device, *arguments)

    def _result(self, future: Future[T]) -> T:
        wait([future, self._cancelled], return_when=FIRST_COMPLETED)
        if self._cancelled.done():
            future.cancel()
            raise _CancelledError
        return future.result()


def _recorded(settings: Settings, scale: Scale) -> dict[str, Any]:
    """What a run keeps of its settings. It is resumed, or skipped, only with the same."""
    card = settings.model.card
    recorded = {"downsample": scale.downsample, "scale_estimated": scale.estimated, "tile_size": settings.tile_size}
    other = denominator_model(card)
    return recorded | ({SHARE_OF: card.classes[0].name, "denominator": other.hash} if other else {})


def _holds_count(review: Review, model: Model, settings: dict[str, Any], area: BaseGeometry) -> bool:
    """Whether a count of this area finished with nothing left unread, and no other model or settings came after."""
    alike = takewhile(lambda run: (run.model_hash, run.settings) == (model.hash, settings), reversed(review.runs))
    return any(run.complete and not run.damaged and run.area.equals(area) for run in alike)
