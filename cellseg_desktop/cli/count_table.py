"""The counts of a batch, as counts.csv and on the terminal."""

import csv
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from cellseg_desktop.analysis.counts import MM2, ClassCount, Counts
from cellseg_desktop.jobs.batch import Result
from cellseg_desktop.paths import replacing
from cellseg_desktop.reports.cell_table import as_text

_MAX_PRINTED_SLIDES = 20


def write_counts(path: Path, results: Sequence[Result], model: str) -> None:
    rows = []
    for image, result, counts, each in _rows(results):
        size, in_mm2 = result.pixel_size, counts.area_unit == MM2
        area, density = _number(counts.analysed_area), _number(each.density)
        rows.append(
            {
                "image": as_text(image),
                "class": as_text(each.name),
                "count": each.count,
                "percent": _number(each.percent),
                "analysed_mm2": area if in_mm2 else "",
                "per_mm2": density if in_mm2 else "",
                "analysed_megapixels": "" if in_mm2 else area,
                "per_megapixel": "" if in_mm2 else density,
                "um_per_px": _number(size.um_per_px if size else None),
                "scale_from": size.origin if size else "estimated",
                "downsample": _number(result.outcome.downsample),
                "reviewed": each.reviewed,
                "partial": int(counts.partial),
                "model": as_text(model),
                "review": as_text(result.review.name if result.review else ""),
            }
        )
    # Excel needs a byte order mark to read names that are not English, but scripts stumble on one.
    encoding = "utf-8" if str(rows).isascii() else "utf-8-sig"
    with replacing(path) as draft, draft.open("w", encoding=encoding, errors="replace", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def print_counts(results: Sequence[Result]) -> None:
    from rich.console import Console
    from rich.table import Column, Table

    numbers = (Column(name, justify="right", no_wrap=True) for name in ("Count", "Percent", "Density"))
    table = Table(Column("Image", overflow="fold"), "Class", *numbers, box=None)
    shown = None
    for image, _, counts, each in _rows(results[:_MAX_PRINTED_SLIDES]):
        table.add_row(
            "" if image == shown else image + " (partly counted)" * counts.partial,
            each.name,
            f"{each.count:,}",
            "" if each.percent is None else f"{each.percent:.1f}",
            "" if each.density is None else f"{each.density:,.0f} per {counts.area_unit}",
        )
        shown = image
    console = Console(markup=False, emoji=False, highlight=False)
    console.print(table)
    if len(results) > _MAX_PRINTED_SLIDES:
        console.print(f"counts.csv has these and {len(results) - _MAX_PRINTED_SLIDES:,} more.")
    if skipped := sum(result.outcome.skipped for result in results):
        console.print(f"Already counted, and left as they were: {skipped:,} of {len(results):,}.")
    if estimated := sum(result.outcome.scale_estimated for result in results):
        console.print(f"No pixel size, so the scale was estimated from the cells: {estimated:,} of {len(results):,}.")


def _rows(results: Sequence[Result]) -> Iterator[tuple[str, Result, Counts, ClassCount]]:
    """One for each class of each slide. Slides with one name are told apart by their paths."""
    names = Counter(result.slide.name for result in results)
    for result in results:
        image = result.slide.name if names[result.slide.name] == 1 else str(result.slide)
        if counts := result.counts:
            yield from ((image, result, counts, each) for each in counts.classes)


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:.7g}"
