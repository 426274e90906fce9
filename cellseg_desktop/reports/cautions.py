"""What a reader must know before trusting a report's numbers. Files are named, but never their folders."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from cellseg_desktop.analysis.results import CaseResult, ImageResult
from cellseg_desktop.analysis.wording import number_of
from cellseg_desktop.reports.gathering import Report
from cellseg_desktop.review.classes import name_key

_MOST_NAMED = 12


def file_cautions(report: Report) -> Iterator[str]:
    for failure in report.failures:
        yield f"Left out: {Path(failure.path).name} {failure.cause}."
    if report.repeats:
        pairs = [f"{path.name} (as in {kept.name})" for path, kept in report.repeats]
        yield f"Left out, so that no picture counts twice: {listed(pairs)}."
    yield from _about("Left out, since not counted or not readable", [path.name for path in report.uncounted])
    absent = [path.name for path in report.absent]
    yield from _about("Only part of a case is reported. Not included, though of the same case", absent)


def count_cautions(cases: Sequence[CaseResult]) -> Iterator[str]:
    images = [image for case in cases for image in case.images]
    partial = [image.name for case in cases if case.is_partial for image in case.images if image.counts.partial]
    yield from _about("Partly counted, so the numbers cover only the area counted so far", partial)
    yield from _about("Damaged, and left out of the analysed area", [_damage(each) for each in images if each.damaged])
    yield from _about("Not counted yet", [image.name for image in images if image.is_uncounted])
    mixed = [case.name for case in cases if case.counts.area_unit is None and not case.differential]
    yield from _about("No pooled density, since only some of the pictures have a pixel size", mixed)
    half_masked = [case.name for case in cases if case.marrow and not all(image.marrow for image in case.images)]
    yield from _about("The marrow area covers only the pictures that have a mask", half_masked)


def group_cautions(report: Report) -> Iterator[str]:
    cases = report.cases
    torn = [case.name for case in cases if len(case.groups) > 1]
    yield from _about("In no comparison, since pictures with this case id are in different groups", torn)
    if not report.comparisons:
        return
    grouped = [case for case in cases if len(case.groups) == 1]
    yield from _about("In no group", [case.name for case in cases if not case.groups])
    nameless = [case.name for case in grouped if not case.case_id]
    yield from _about("No case id, so each of these pictures is taken for an animal or case of its own", nameless)
    if len({case.counts.area_unit for case in grouped if case.counts.analysed_area and not case.differential}) > 1:
        yield "Cases with and without a pixel size are compared apart: per mm², and per megapixel."
    counted = [case for case in grouped if case.listed]
    if len({image.models[-1] for case in counted for image in case.images if image.models}) > 1:
        yield "The cases were counted with different models or versions, which alone can make groups differ."
    yield from _about("Only some cases have these classes, so the means leave out the rest", _uneven_classes(counted))


def _uneven_classes(cases: Sequence[CaseResult]) -> list[str]:
    """A case without a class has no dot for it, since nobody may have looked for such cells."""
    smears = [{row.name for row in case.differential.rows if row.counted} for case in cases if case.differential]
    sections = [{each.name for each in case.counts.classes} for case in cases if not case.differential]
    uneven: set[str] = set()
    for kind in filter(None, (smears, sections)):
        shared = set.intersection(*(set(map(name_key, names)) for names in kind))
        uneven.update(name for names in kind for name in names if name_key(name) not in shared)
    return sorted(uneven)


def all_cautions(report: Report) -> list[str]:
    cases = report.cases
    preliminary = [case.name for case in cases if case.differential and case.differential.preliminary]
    limited = [
        f"{image.name} ({number_of(image.counts.left_out, 'cell')})"
        for case in cases
        for image in case.images
        if image.counts.left_out
    ]
    return [
        *file_cautions(report),
        *_about("Preliminary until a person has confirmed the cells and looked over the fields", preliminary),
        *count_cautions(cases),
        *_about("Left out by included and excluded regions", limited),
        *group_cautions(report),
    ]


def listed(names: Sequence[str], most: int = _MOST_NAMED) -> str:
    return "; ".join(names[:most]) + (f"; and {len(names) - most:,} more" if len(names) > most else "")


def _about(caution: str, names: Sequence[str]) -> list[str]:
    return [f"{caution}: {listed(names)}."] if names else []


def _damage(image: ImageResult) -> str:
    places = [f"{box.width} × {box.height} px at x {box.x}, y {box.y}" for box in image.damaged]
    return f"{number_of(len(places), 'area')} of {image.name} ({listed(places, 3)})"
