"""From review files to the numbers of a report, one case at a time, so that any number of them fits in memory."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from importlib.metadata import version
from pathlib import Path

from cellseg_desktop.analysis.cases import case_folders, case_key, reviews_of_cases
from cellseg_desktop.analysis.counts import count_classes
from cellseg_desktop.analysis.groups import Comparison, compare_groups
from cellseg_desktop.analysis.results import CaseResult, case_result
from cellseg_desktop.errors import CellsegError, FileError
from cellseg_desktop.exchange.progress import OnProgress, unwatched
from cellseg_desktop.review import Review
from cellseg_desktop.review.file import SUFFIX, ReviewFile
from cellseg_desktop.review.tables import read_details, read_slide_link
from cellseg_desktop.slides.formats import natural_order

RESEARCH_USE = "For research use only. This is not a medical device, and it gives no diagnosis."


@dataclass(frozen=True)
class Report:
    cases: tuple[CaseResult, ...]
    comparisons: tuple[Comparison, ...]
    repeats: tuple[tuple[Path, Path], ...]  # a review that was left out, and the one of the same picture that is in
    failures: tuple[FileError, ...]  # reviews that could not be read
    absent: tuple[Path, ...]  # reviews of these cases that were not asked for
    made: datetime
    software: str
    in_use: Mapping[Path, Review]
    uncounted: tuple[Path, ...] = ()  # pictures of the study that have no count to report

    @contextmanager
    def review_at(self, path: Path) -> Iterator[Review]:
        """For what the numbers do not hold: pictures and single cells."""
        if path in self.in_use:
            yield self.in_use[path]
        else:
            with _opened(path) as review:
                yield review


def reviews_in(paths: Iterable[Path]) -> list[Path]:
    """The files, and the reviews in the folders and below them."""
    found = []
    for path in paths:
        inside = path.rglob(f"*{SUFFIX}") if path.is_dir() else [path]
        if not (reviews := [each for each in inside if each is path or not each.name.startswith(".")]):
            raise FileError(path, f"holds no review ({SUFFIX} file); count its slides first")
        found += reviews
    return found


def gather(paths: Iterable[Path], in_use: Sequence[Review] = (), on_progress: OnProgress = unwatched) -> Report:
    """Reviews that are `in_use` are not opened again. One that cannot be read is noted, and the rest go on."""
    live = {review.path.resolve(): review for review in in_use}
    failures: list[FileError] = []
    asked = {path.resolve() for path in paths}
    members, repeats = _sort_into_cases(asked, live, failures, on_progress)
    cases, done = [], 0
    keys: set[tuple[str, str]] = set()
    folders: list[Path] = []
    for case_paths in members:
        reviews = []
        for path in case_paths:
            on_progress(done := done + 1)
            with _noting(failures):
                reviews.append(live.get(path) or _read_whole(path))
        if reviews:
            cases.append(case_result(reviews))
            if key := case_key(reviews[0].details):
                keys.add(key)
                folders += (folder for review in reviews for folder in case_folders(review))
    if not cases:
        raise failures[0] if failures else CellsegError("There is no review to report on.")
    cases.sort(key=lambda case: (natural_order("".join(case.groups)), natural_order(case.name)))
    return Report(
        tuple(cases),
        compare_groups(cases) if len(cases) > 1 else (),
        tuple(repeats),
        tuple(failures),
        tuple(reviews_of_cases(keys, folders, asked)),
        datetime.now().astimezone(),
        f"CellSeg {version('cellseg-desktop')}",
        {review.path: review for review in in_use},
    )


def _sort_into_cases(
    paths: Iterable[Path], live: Mapping[Path, Review], failures: list[FileError], on_progress: OnProgress
) -> tuple[list[list[Path]], list[tuple[Path, Path]]]:
    """Of several reviews of a picture, the one in use is taken, or else the one with most work, or the latest."""
    by_picture = defaultdict(list)
    for path in sorted(paths):
        on_progress(0)
        with _noting(failures), closing(ReviewFile(path, read_only=True)) as file:
            entry = path in live, path.stat().st_mtime_ns, path, case_key(read_details(file))
            by_picture[read_slide_link(file).fingerprint].append(entry)
    cases, repeats = defaultdict(list), []
    for entries in by_picture.values():
        if len(entries) > 1:
            entries.sort(key=lambda entry: (entry[0], _work_in(entry[2]), *entry[1:3]), reverse=True)
        (*_, kept, key), *others = entries
        cases[key or kept].append(kept)
        repeats += [(path, kept) for *_, path, _ in others]
    return [sorted(members, key=lambda path: natural_order(path.name)) for members in cases.values()], repeats


def _work_in(path: Path) -> tuple[int, int, bool]:
    """So that a fresh count in another folder does not displace a person's corrections, regions or case details."""
    with suppress(FileError), _opened(path) as review:
        counts = count_classes(review)
        return counts.reviewed, len(review.regions), case_key(review.details) is not None
    return -1, 0, False


@contextmanager
def _noting(failures: list[FileError]) -> Iterator[None]:
    try:
        yield
    except FileError as failure:
        failures.append(failure)


def _opened(path: Path) -> Review:
    return Review.open(path, read_only=True, outline_memory=0)


def _read_whole(path: Path) -> Review:
    """Counting needs no open file, and a case may have more pictures than a process may have files open."""
    with _opened(path) as review:
        return review
