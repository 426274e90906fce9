"""One `cellseg count`, carried out on threads or, for many small pictures, in several processes."""

from collections import defaultdict
from collections.abc import Callable, Container, Generator, Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from cellseg_desktop.cli.count_table import Tally
from cellseg_desktop.cli.messages import explained
from cellseg_desktop.cli.outputs import check_replaceable
from cellseg_desktop.errors import FileError
from cellseg_desktop.jobs.batch import Batch, Result
from cellseg_desktop.jobs.count import Settings
from cellseg_desktop.jobs.homes import OutputFolder
from cellseg_desktop.jobs.progress import Progress
from cellseg_desktop.reports.exports import EXPORT_FORMATS, export_review
from cellseg_desktop.review import Review
from cellseg_desktop.segmentation.devices import choose_device
from cellseg_desktop.slides import Slide

OVERLAY, OVERLAY_ENDING = "overlay", ".overlay.png"
# With these, opening and saving a small picture takes as long as counting it.
_QUICK_METHODS, _SMALL_PIXELS = ("section", "unsupervised"), 1_100_000
FEWEST_SPREAD = 64  # pictures, to pay for starting a process
_SHARE, _MOST_PROCESSES = 8, 4


class Counted(NamedTuple):
    slide: Path
    tally: Tally | None  # None after a failure
    skipped: bool
    remarks: list[str]


@dataclass(frozen=True)
class Order:
    out: Path
    slides: Sequence[Path]
    settings: Settings
    um_per_px: float | None
    scene: int | None
    formats: Sequence[str]

    def count(
        self, submit: Callable[..., Future] | None, show: Callable[[Path, Progress], None], end: Callable[[Path], None]
    ) -> Generator[Counted, None, None]:
        """Closing the iterator cancels the rest. `end` hears of each slide as soon as it is done."""
        if submit or not self._is_worth_spreading():
            yield from self._count(self.slides, submit, show, end)
            return
        from cellseg_desktop.jobs.spreading import spread

        processes = min(self.settings.threads, _MOST_PROCESSES)
        settings = replace(self.settings, device="cpu", threads=-(self.settings.threads // -processes))
        with closing(spread(replace(self, settings=settings)._count_share, self._shares(), processes)) as shares:
            for counted in chain.from_iterable(shares):
                end(counted.slide)
                yield counted

    def _is_worth_spreading(self) -> bool:
        from cellseg_desktop.slides.picture import is_small_picture

        return (
            len(self.slides) >= FEWEST_SPREAD
            and self.settings.threads > 1
            and self.settings.model.card.method in _QUICK_METHODS
            and all(is_small_picture(path, _SMALL_PIXELS) for path in self.slides)
            and choose_device(self.settings.device).kind == "cpu"
        )

    def _shares(self) -> Iterator[list[Path]]:
        """Namesakes stay together, since they choose their reviews' names in turn."""
        by_stem = defaultdict(list)
        for path in self.slides:
            by_stem[path.stem.casefold()].append(path)
        groups = list(by_stem.values())
        return ([*chain(*groups[start : start + _SHARE])] for start in range(0, len(groups), _SHARE))

    def _count_share(self, slides: Sequence[Path]) -> list[Counted]:
        return list(self._count(slides, None, lambda slide, progress: None, lambda slide: None))

    def _count(
        self,
        slides: Sequence[Path],
        submit: Callable[..., Future] | None,
        show: Callable[[Path, Progress], None],
        end: Callable[[Path], None],
    ) -> Iterator[Counted]:
        tallies: dict[Path, Tally] = {}

        def finish(review: Review, slide: Slide) -> None:
            _export(self.formats, review, slide, self._places)
            tallies[slide.path] = Tally.of(review, self.settings.area)

        batch = Batch(
            slides,
            self._home,
            self.settings,
            um_per_px=self.um_per_px,
            scene=self.scene,
            finish=finish,
            on_progress=show,
            on_result=lambda result: end(result.slide),
        )
        with closing(batch.run(submit)) as results:
            for result in results:
                yield Counted(result.slide, tallies.get(result.slide), result.outcome.skipped, _remarks(result))

    @cached_property
    def _home(self) -> OutputFolder:
        return OutputFolder(self.out, self.slides, self.scene)

    @cached_property
    def _places(self) -> set[Path]:
        return {slide.resolve() for slide in self.slides}


def _export(formats: Sequence[str], review: Review, slide: Slide, inputs: Container[Path]) -> None:
    for name in dict.fromkeys(formats):
        path = review.path.with_suffix(OVERLAY_ENDING if name == OVERLAY else EXPORT_FORMATS[name].ending)
        if path.resolve() in inputs:
            raise FileError(path, "is one of the slides, so no export replaces it; rename it, or choose another --out")
        if name == OVERLAY:
            from cellseg_desktop.render.figure import overlay_picture, save_picture

            save_picture(overlay_picture(slide, review), path)
        else:
            check_replaceable(path)
            export_review(review, path, name, slide)


def _remarks(result: Result) -> list[str]:
    error, notes = result.outcome.error, [f"{result.slide}: {note}" for note in result.outcome.notes]
    if error:
        return [str(error) if isinstance(error, FileError) else f"{result.slide}: {explained(error)}", *notes]
    return notes
