"""What `cellseg count` does and prints."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from cellseg_desktop.cli.count_table import print_counts, write_counts
from cellseg_desktop.cli.messages import complain, explained
from cellseg_desktop.errors import CellsegError, FileError
from cellseg_desktop.jobs.batch import Batch, Result, gather_slides
from cellseg_desktop.jobs.count import Settings
from cellseg_desktop.jobs.progress import Progress
from cellseg_desktop.reports.exports import EXPORT_FORMATS, export_review
from cellseg_desktop.review import Review
from cellseg_desktop.segmentation.devices import choose_device
from cellseg_desktop.slides import Slide

OVERLAY, OVERLAY_ENDING = "overlay", ".overlay.png"


def count_into(
    out: Path,
    inputs: Sequence[Path],
    settings: Settings,
    um_per_px: float | None,
    scene: int | None,
    formats: Sequence[str],
) -> bool:
    """Count, export and report. Returns whether every input was counted."""
    for name in formats:
        if name not in (*EXPORT_FORMATS, OVERLAY):
            raise CellsegError(f"--export {name}: choose from {', '.join([*EXPORT_FORMATS, OVERLAY])}")
    choose_device(settings.device)  # a missing GPU is one failure, not one for each slide
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FileError(out, f"cannot be used as the output folder: {error.strerror}") from error
    slides, faults = gather_slides(inputs)
    for fault in faults:
        complain(str(fault))
    counted = []
    with _progress_bars(len(slides)) as (show, tick_off):
        finish = partial(_export, formats)
        batch = Batch(slides, out, settings, um_per_px=um_per_px, scene=scene, finish=finish, on_progress=show)
        with closing(batch.run()) as results:
            for result in results:
                tick_off(result.slide)
                _tell(result)
                counted += [result] if result.counts else []
    if counted:
        write_counts(out / "counts.csv", counted, settings.model.card.name)
        print_counts(counted)
    return not faults and len(counted) == len(slides)


def _export(formats: Sequence[str], review: Review, slide: Slide) -> None:
    for name in dict.fromkeys(formats):
        if name == OVERLAY:
            from cellseg_desktop.render.figure import overlay_picture, save_picture

            save_picture(overlay_picture(slide, review), review.path.with_suffix(OVERLAY_ENDING))
        else:
            export_review(review, review.path.with_suffix(EXPORT_FORMATS[name].ending), name, slide)


def _tell(result: Result) -> None:
    error = result.outcome.error
    if error:
        complain(str(error) if isinstance(error, FileError) else f"{result.slide}: {explained(error)}")
    for note in result.outcome.notes:
        complain(f"{result.slide}: {note}")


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
