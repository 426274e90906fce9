"""The pages of several cases together: their groups side by side, and a list of them."""

from collections.abc import Sequence

import numpy as np

from cellseg_desktop.analysis import wording
from cellseg_desktop.analysis.count_wording import NOTHING, amount_text, area_text, cellularity_text, share_sentence
from cellseg_desktop.analysis.groups import Comparison, GroupSummary
from cellseg_desktop.analysis.results import CaseResult
from cellseg_desktop.analysis.wording import number_of
from cellseg_desktop.reports.blocks import Block, Pages, axis_marks, number_column, table_row, text_column
from cellseg_desktop.reports.case_pages import COUNT_COLUMNS, count_rows, method_facts
from cellseg_desktop.reports.cautions import all_cautions, listed
from cellseg_desktop.reports.gathering import Report
from cellseg_desktop.review.classes import PALETTE

_GOLDEN = 0.618  # steps of this size spread dots evenly, however many there are


def add_study(pages: Pages, report: Report) -> None:
    cases = report.cases
    images = [image for case in cases for image in case.images]
    groups = list(dict.fromkeys(group.name for each in report.comparisons for group in each.groups))
    states = {
        "Preliminary": any(case.differential and case.differential.preliminary for case in cases),
        "Partly counted": any(case.is_partial for case in cases),
    }
    subject = f"{number_of(len(cases), 'case')}, {number_of(len(images), 'image')}"
    pages.add("title", text="Study report", subject=subject, stamps=[name for name, holds in states.items() if holds])
    reviewers = list(dict.fromkeys(name for case in cases for name in case.reviewers))
    pages.facts(
        {"Groups": listed(groups) or "none", "Reviewer": listed(reviewers, 4) or NOTHING, **method_facts(cases)}
    )
    pages.cautions(all_cautions(report))
    if report.comparisons:
        _add_groups(pages, report.comparisons, groups)
    _add_counts(pages, [case for case in cases if not case.differential])
    _add_marrow_areas(pages, cases)
    _add_differentials(pages, cases)
    pages.add("signature")


def _add_groups(pages: Pages, comparisons: Sequence[Comparison], groups: Sequence[str]) -> None:
    colours = {name: PALETTE[index % len(PALETTE)] for index, name in enumerate(groups)}
    pages.heading("Groups")
    most = max(len(each.groups) for each in comparisons)
    pages.add(
        "plots", plots=[_plot(each, colours) for each in comparisons], columns=3 if most <= 3 else 1 + (most <= 5)
    )
    pages.note(
        "Each dot is one animal or case, with its pictures pooled. The bar is the mean, with Student’s 95% interval.",
        "A hollow dot is partly counted, preliminary, or from a mask that no person has accepted.",
        "A ratio is not defined for a case with none of its second class.",
    )
    rows = [
        table_row(
            "" if index else _title(comparison),
            group.name,
            f"{len(group.dots):,}",
            amount_text(group.mean),
            amount_text(group.deviation),
            " to ".join(map(amount_text, group.interval)) if group.interval else NOTHING,
        )
        for comparison in comparisons
        for index, group in enumerate(comparison.groups)
    ]
    columns = (
        text_column("Measure", 3),
        text_column("Group", 2),
        number_column("Cases", 0.7),
        number_column("Mean"),
        number_column("SD"),
    )
    pages.table([*columns, number_column("95% interval", 1.8)], rows)


def _title(comparison: Comparison) -> str:
    return f"{comparison.measure} ({comparison.specimen})" if comparison.specimen else comparison.measure


def _plot(comparison: Comparison, colours: dict[str, str]) -> Block:
    """Heights are shares of the axis. An interval that leaves it is cut off there, and given in the table."""
    highest = max(dot.value for group in comparison.groups for dot in group.dots)
    reach = max((group.interval[1] for group in comparison.groups if group.interval), default=0)
    marks = axis_marks(max(highest, min(reach, 100 if comparison.measure.endswith("%") else 2 * highest)))

    def column(group: GroupSummary) -> Block:
        dots = [
            [(0.5 + index * _GOLDEN) % 1, dot.value / marks[-1], dot.provisional]
            for index, dot in enumerate(sorted(group.dots, key=lambda dot: dot.value))
        ]
        interval = np.clip(np.divide(group.interval, marks[-1]), 0, 1).tolist() if group.interval else None
        mean = group.mean / marks[-1]
        return {"name": group.name, "colour": colours[group.name], "dots": dots, "mean": mean, "interval": interval}

    return {
        "title": _title(comparison),
        "marks": [amount_text(mark) for mark in marks],
        "groups": [column(group) for group in comparison.groups],
    }


def _add_counts(pages: Pages, cases: Sequence[CaseResult]) -> None:
    if cases:
        pages.heading("Counts by case")
        rows = [row for case in cases for row in count_rows([*_names(case), f"{len(case.images):,}"], case.counts)]
        pages.table(
            [text_column("Case", 2.4), text_column("Group", 1.4), number_column("Images", 0.9), *COUNT_COLUMNS], rows
        )
        for case in cases:
            if sentence := share_sentence(case.counts):
                pages.note(f"{case.name}: {sentence}")


def _add_marrow_areas(pages: Pages, cases: Sequence[CaseResult]) -> None:
    rows = [
        table_row(
            *_names(case),
            *(area_text(area, marrow.unit) for area in (marrow.haemopoietic, marrow.fat, marrow.bone)),
            cellularity_text(marrow),
            "accepted" if marrow.accepted else "estimate",
        )
        for case in cases
        if (marrow := case.marrow)
    ]
    if rows:
        pages.heading("Marrow area by case")
        areas = (number_column(name, 1.5) for name in ("Haemopoietic", "Fat", "Bone"))
        pages.table(
            [
                text_column("Case", 2),
                text_column("Group", 1.3),
                *areas,
                number_column("Cellularity"),
                text_column("Mask", 1),
            ],
            rows,
        )


def _add_differentials(pages: Pages, cases: Sequence[CaseResult]) -> None:
    rows = [
        table_row(
            *_names(case),
            f"{each.counted:,}",
            *(wording.percent_text(row) if row else NOTHING for row in (each.blasts, each.plasma_cells)),
            wording.ratio_text(each.ratio) + ("" if each.conventions.with_monocytes else " without monocytes"),
            ("preliminary" if each.preliminary else "checked") + ", partly counted" * each.partial,
        )
        for case in cases
        if (each := case.differential)
    ]
    if rows:
        pages.heading("Differentials by case")
        results = (number_column(name, 1.8) for name in ("Blasts", "Plasma cells", "M:E ratio"))
        pages.table(
            [
                text_column("Case", 2),
                text_column("Group", 1.2),
                number_column("Cells", 0.7),
                *results,
                text_column("State", 1.3),
            ],
            rows,
        )
        pages.note("M:E is with monocytes unless the row says otherwise.", wording.LIMITS)


def _names(case: CaseResult) -> tuple[str, str]:
    return case.name, "; ".join(case.groups)
