"""A folder of images, and how far the work on each has come."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Any

from cellseg_desktop.analysis.cases import case_key
from cellseg_desktop.analysis.counts import count_classes
from cellseg_desktop.analysis.differential import differential_of, is_marrow
from cellseg_desktop.review import Review
from cellseg_desktop.review.classes import name_key
from cellseg_desktop.review.edits import CASE_DETAILS, PIXEL_SIZE, set_details, set_pixel_size
from cellseg_desktop.review.locate import find_review
from cellseg_desktop.review.sharing import SharedReviews
from cellseg_desktop.slides import PixelSize, open_slide, parse_um_per_px

DETAILS = dict(
    zip((*CASE_DETAILS, PIXEL_SIZE), ("Case id", "Group", "Specimen", "Reviewer", "Comment", "µm/px"), strict=True)
)


class Stage(StrEnum):
    UNREAD = ""
    NEW = "New"
    PARTLY_COUNTED = "Partly counted"
    COUNTED = "Counted"
    REVIEWED = "Reviewed"
    UNREADABLE = "Cannot be read"


@dataclass(frozen=True)
class Entry:
    path: Path
    stage: Stage = Stage.UNREAD
    problem: str = ""
    fingerprint: str = ""
    pixel_size: PixelSize | None = None
    review: Path | None = None
    named_by_review: bool = False  # a copy of a picture leads to the original's review
    details: Mapping[str, Any] = field(default_factory=dict)
    model_name: str = ""
    left_out: int = 0  # cells that the regions keep from counting
    class_names: Mapping[str, str] = field(default_factory=dict)  # by `name_key`, as the counts are
    class_counts: Mapping[str, int] = field(default_factory=dict)

    @cached_property
    def case(self) -> tuple[str, str] | None:
        return case_key(self.details)

    @cached_property
    def total(self) -> int | None:
        """None is not zero: nobody has counted."""
        is_counted = self.stage in (Stage.PARTLY_COUNTED, Stage.COUNTED, Stage.REVIEWED)
        return sum(self.class_counts.values()) if is_counted else None

    def text_of(self, detail: str) -> str:
        if detail == PIXEL_SIZE:
            return f"{self.pixel_size.um_per_px:.6g}" if self.pixel_size else ""
        return str(self.details.get(detail) or "")


class Overview:
    """What follows from all the images together. Of the copies of one picture, only one counts."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self.originals: dict[Path, Path] = {}  # of each copy
        self.cases: dict[tuple[str, str], list[Entry]] = defaultdict(list)
        self.class_names: dict[str, str] = {}
        self.stages: Counter[Stage] = Counter()
        first: dict[str, Entry] = {}
        # A copy is usually named after its original, and so has the longer name.
        for entry in sorted(entries, key=lambda entry: (not entry.named_by_review, len(entry.path.name))):
            if entry.fingerprint and (original := first.setdefault(entry.fingerprint, entry)) is not entry:
                self.originals[entry.path] = original.path
                continue
            self.stages[entry.stage] += 1
            self.class_names.update(entry.class_names)
            if entry.case:
                self.cases[entry.case].append(entry)


def read_entry(path: Path, lab_folder: Path | None) -> Entry:
    """Nothing is written."""
    with open_slide(path) as slide:
        entry = Entry(path, Stage.NEW, "", slide.fingerprint, slide.pixel_size, find_review(slide, lab_folder))
    if entry.review is None:
        return entry
    with Review.open(entry.review, read_only=True, outline_memory=0) as review:
        return _with_review(entry, review)


def detail_from_text(detail: str, text: str) -> Any:
    """The value to store for what a person typed. None removes the detail."""
    if detail == PIXEL_SIZE and text.strip():
        return set_pixel_size(PixelSize(parse_um_per_px(text), "typed")).details[PIXEL_SIZE]
    return text.strip() or None


def write_details(path: Path, details: Mapping[str, Any], reviews: SharedReviews, lab_folder: Path | None) -> None:
    """An image gets a review only when there is something to keep in it."""
    with open_slide(path) as slide:
        if any(details.values()) or find_review(slide, lab_folder):
            with reviews.of(slide, lab_folder) as review:
                review.apply(
                    set_details(**{key: new for key, new in details.items() if review.details.get(key) != new})
                )


def _with_review(entry: Entry, review: Review) -> Entry:
    counts = count_classes(review)
    partial, reviewed = counts.partial, 0 < counts.total == counts.reviewed
    if counts.total and is_marrow(review):
        differential = differential_of(review)
        partial, reviewed = differential.partial, not differential.preliminary
    if not (counts.begun or counts.total):
        stage = Stage.NEW
    else:
        stage = Stage.PARTLY_COUNTED if partial else Stage.REVIEWED if reviewed else Stage.COUNTED
    return replace(
        entry,
        stage=stage,
        pixel_size=review.pixel_size,
        named_by_review=review.slide.name == entry.path.name,
        details={key: review.details.get(key) for key in CASE_DETAILS},
        model_name=review.runs[-1].model_name if review.runs else "",
        left_out=counts.left_out,
        class_names={name_key(each.name): each.name for each in counts.classes},
        class_counts={name_key(each.name): each.count for each in counts.classes},
    )
