"""What `cellseg count` does and prints."""

import sys
from collections.abc import Callable, Container, Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from cellseg_desktop.cli.count_order import OVERLAY, Counted, Order
from cellseg_desktop.cli.count_table import Tally, earlier_tally, print_counts, write_counts
from cellseg_desktop.cli.messages import complain
from cellseg_desktop.cli.outputs import check_replaceable
from cellseg_desktop.errors import CellsegError, FileError
from cellseg_desktop.jobs.batch import gather_slides
from cellseg_desktop.jobs.cluster import connect
from cellseg_desktop.jobs.count import Settings
from cellseg_desktop.jobs.progress import Progress
from cellseg_desktop.reports.exports import EXPORT_FORMATS
from cellseg_desktop.review.locate import reviews_in_folder
from cellseg_desktop.segmentation.devices import choose_device


def count_into(
    out: Path,
    inputs: Sequence[Path],
    settings: Settings,
    um_per_px: float | None,
    scene: int | None,
    formats: Sequence[str],
    scheduler: str | None,
) -> bool:
    """Count, export and report. Returns whether every input was counted."""
    for name in formats:
        if name not in (*EXPORT_FORMATS, OVERLAY):
            raise CellsegError(f"--export {name}: choose from {', '.join([*EXPORT_FORMATS, OVERLAY])}")
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FileError(out, f"cannot be used as the output folder: {error.strerror}") from error
    check_replaceable(table := out / "counts.csv")
    slides, faults = gather_slides(inputs)
    for fault in faults:
        complain(str(fault))
    done: list[Counted] = []
    with _workers(settings, scheduler) as (settings, submit), _progress_bars(len(slides)) as (show, tick_off):
        order = Order(out, slides, settings, um_per_px, scene, formats)
        with closing(order.count(submit, show, tick_off)) as results:
            for counted in results:
                done.append(counted)
                for remark in counted.remarks:
                    complain(remark)
    if tallies := {each.tally.review: each.tally for each in done if each.tally}:
        earlier = list(_earlier_tallies(out, tallies))
        write_counts(table, [*earlier, *tallies.values()])
        print_counts(list(tallies.values()), sum(each.skipped for each in done), len(earlier))
    return not faults and all(each.tally for each in done)


@contextmanager
def _workers(settings: Settings, scheduler: str | None) -> Iterator[tuple[Settings, Callable[..., Future] | None]]:
    if scheduler is None:
        choose_device(settings.device)  # a missing GPU is one failure, not one for each slide
        yield settings, None
    else:
        with connect(scheduler) as cluster:
            yield replace(settings, threads=cluster.threads), cluster.submit


def _earlier_tallies(out: Path, known: Container[Path]) -> Iterator[Tally]:
    for path in reviews_in_folder(out):
        try:
            if path not in known and (tally := earlier_tally(path)):
                yield tally
        except FileError as error:
            complain(f"{error}; it is not in counts.csv")


@contextmanager
def _progress_bars(slides: int) -> Iterator[tuple[Callable[[Path, Progress], None], Callable[[Path], None]]]:
    """Functions that show a slide's progress, and that tick it off. Only a terminal gets bars."""
    if not sys.stderr.isatty():
        yield lambda slide, progress: None, lambda slide: None
        return
    from rich import progress as rich
    from rich.console import Console

    columns = rich.TextColumn("{task.description}", markup=False), rich.BarColumn(), rich.MofNCompleteColumn()
    with rich.Progress(*columns, rich.TimeRemainingColumn(), console=Console(stderr=True), transient=True) as bars:
        overall, rows = bars.add_task("Slides", total=slides, visible=slides > 1), {}

        def show(slide: Path, now: Progress) -> None:
            if slide not in rows:
                rows[slide] = bars.add_task("", total=None)
            text = f"{slide.name}: {now.stage}" + (f" on the {now.device}" if now.device else "")
            bars.update(rows[slide], description=text, completed=now.done, total=now.total or None)

        def tick_off(slide: Path) -> None:
            bars.advance(overall)
            if slide in rows:
                bars.remove_task(rows.pop(slide))

        yield show, tick_off
