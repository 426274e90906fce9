"""The counts in an output folder, as counts.csv and on the terminal."""

import csv
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import shapely

from cellseg_desktop.analysis.count_wording import amount_text, left_out_text, share_columns, share_sentence
from cellseg_desktop.analysis.counts import MM2, ClassCount, Counts, count_classes
from cellseg_desktop.analysis.differential import differential_counts, is_marrow
from cellseg_desktop.analysis.fields import counted_area
from cellseg_desktop.analysis.sheets import as_text
from cellseg_desktop.geometry.shapes import as_shape
from cellseg_desktop.jobs.count import Area
from cellseg_desktop.paths import replacing
from cellseg_desktop.review import Review, Run
from cellseg_desktop.slides import PixelSize
from cellseg_desktop.slides.formats import natural_order

_MAX_PRINTED_SLIDES = 20
_ON_SMEARS = (
    "The percentages of marrow classes leave out cells cut by a picture's edge or outside the fields. "
    "They are preliminary until a person has checked the differential in the window."
)


class Tally(NamedTuple):
    slide: Path
    review: Path
    counts: Counts
    pixel_size: PixelSize | None
    run: Run  # the last
    differential: Counts | None  # for marrow classes: of the whole cells in the fields

    @classmethod
    def of(cls, review: Review, within: Area | None) -> "Tally":
        counts, differential = count_classes(review, within), None
        if is_marrow(review):
            limits = [as_shape(each) for each in (within, counted_area(review)) if each is not None]
            differential = differential_counts(review, shapely.intersection_all(limits) if limits else None)
        return cls(Path(review.slide.absolute), review.path, counts, review.pixel_size, review.runs[-1], differential)

    def percent_row(self, each: ClassCount) -> ClassCount:
        """The count behind a class's percentage."""
        return (self.differential and self.differential.named(each.name)) or each


def earlier_tally(path: Path) -> Tally | None:
    """Of all that was ever asked of a review. None if no model has got anywhere, which is not a count of zero."""
    with Review.open(path, read_only=True, outline_memory=0) as review:
        if not any(run.analysed_area or (run.complete and not run.damaged) for run in review.runs):
            return None
        areas = [run.area for run in review.runs]
        return Tally.of(review, None if shapely.is_empty(areas).any() else shapely.union_all(areas))


def write_counts(path: Path, tallies: Sequence[Tally]) -> None:
    rows = []
    for image, tally, each in _rows(tallies):
        (_, review, counts, size, run, differential), share = tally, tally.percent_row(each)
        area, density, in_mm2 = _number(counts.analysed_area), _number(each.density), counts.area_unit == MM2
        rows.append(
            {
                "image": as_text(image),
                "class": as_text(each.name),
                "count": each.count,
                "percent": _number(share.percent),
                "in_differential": share.count if differential else "",
                "analysed_mm2": area if in_mm2 else "",
                "per_mm2": density if in_mm2 else "",
                "analysed_megapixels": "" if in_mm2 else area,
                "per_megapixel": "" if in_mm2 else density,
                "um_per_px": _number(size.um_per_px if size else None),
                "scale_from": size.origin if size else "estimated",
                "downsample": _number(run.settings.get("downsample")),
                "reviewed": each.reviewed,
                "left_out_by_regions": counts.left_out,
                "partial": int(counts.partial),
                "model": as_text(run.model_name),
                "review": as_text(review.name),
            }
            | {name: _number(value) for name, value in share_columns(differential or counts, each).items()}
        )
    # Excel needs a byte order mark to read names that are not English, but scripts stumble on one.
    encoding = "utf-8" if str(rows).isascii() else "utf-8-sig"
    with replacing(path) as draft, draft.open("w", encoding=encoding, errors="replace", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def print_counts(tallies: Sequence[Tally], skipped: int, others: int) -> None:
    """`skipped` of these were counted already, and counts.csv has `others` besides."""
    from rich.console import Console
    from rich.table import Column, Table

    numbers = (Column(name, justify="right", no_wrap=True) for name in ("Count", "Percent", "Density"))
    table = Table(Column("Image", overflow="fold"), "Class", *numbers, box=None)
    shown, tallies = None, _in_order(tallies)
    for image, tally, each in _rows(tallies[:_MAX_PRINTED_SLIDES]):
        percent = tally.percent_row(each).percent
        table.add_row(
            "" if image == shown else image + " (partly counted)" * tally.counts.partial,
            each.name,
            f"{each.count:,}",
            "" if percent is None else f"{percent:.1f}",
            "" if each.density is None else f"{amount_text(each.density)} per {tally.counts.area_unit}",
        )
        shown = image
    console = Console(markup=False, emoji=False, highlight=False)
    console.print(table)
    if any(tally.differential for tally in tallies):
        console.print(_ON_SMEARS)
    for tally in tallies[:_MAX_PRINTED_SLIDES]:
        for sentence in filter(None, (share_sentence(tally.counts), left_out_text(tally.counts))):
            console.print(f"{tally.slide.name}: {sentence}")
    if more := others + len(tallies[_MAX_PRINTED_SLIDES:]):
        console.print(f"counts.csv has these and {more:,} more.")
    if skipped:
        console.print(f"Already counted, and left as they were: {skipped:,} of {len(tallies):,}.")
    if estimated := sum(tally.pixel_size is None for tally in tallies):
        console.print(f"No pixel size, so the scale was estimated from the cells: {estimated:,} of {len(tallies):,}.")


def _rows(tallies: Sequence[Tally]) -> Iterator[tuple[str, Tally, ClassCount]]:
    """One for each class of each slide. Slides with one name are told apart by their paths."""
    names = Counter(tally.slide.name for tally in tallies)
    for tally in _in_order(tallies):
        image = tally.slide.name if names[tally.slide.name] == 1 else str(tally.slide)
        yield from ((image, tally, each) for each in tally.counts.classes)


def _in_order(tallies: Sequence[Tally]) -> list[Tally]:
    return sorted(tallies, key=lambda tally: (natural_order(tally.slide.name), tally.slide))


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:.7g}"
