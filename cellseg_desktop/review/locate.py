"""Where a slide's review is kept, and how it is found again."""

import os
from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing, suppress
from functools import cached_property
from hashlib import sha256
from itertools import chain
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

from cellseg_desktop.errors import FileError
from cellseg_desktop.paths import data_folder, replacing
from cellseg_desktop.review.file import SUFFIX, ReviewFile, SaveError
from cellseg_desktop.review.review import Review
from cellseg_desktop.review.slide_link import SlideLink
from cellseg_desktop.review.tables import read_slide_link

if TYPE_CHECKING:
    from cellseg_desktop.slides import Slide


class LostReviewError(FileError):
    """The slide had a review, which is not where it was. Ask for it, or `forget` it to start afresh."""


def review_for(slide: "Slide", lab_folder: Path | None = None) -> Review:
    """The slide's review, or a new one in the first of these that can be written: its folder, the lab's, the user's."""
    if path := find_review(slide, lab_folder) or _left_by_renaming(slide):
        return remember(Review.open_or_create(path, slide))
    if lost := _remembered(slide.fingerprint):
        raise LostReviewError(lost, f"was the review of {slide.name}, but it is not there now")
    *preferred, last_resort = _folders(slide, lab_folder)
    for folder in preferred:
        with suppress(SaveError):
            if os.access(folder, os.W_OK):
                return remember(Review.open_or_create(_path_by_name(folder, slide), slide))
    return remember(Review.open_or_create(_path_by_name(last_resort, slide), slide))


def find_review(slide: "Slide", lab_folder: Path | None = None) -> Path | None:
    """The review that the slide already has: the one last used with it, unless a copied folder brought its own."""
    beside, *others = (_names_in(folder, slide) for folder in _folders(slide, lab_folder))
    known = [path] if (path := _remembered(slide.fingerprint)) else []
    first = [*known, *beside] if path and _leads_to(path, slide) else [*beside, *known]
    return _review_among(chain(first, *others), slide)


class ReviewFolder:
    """A folder that the user named for the reviews of any number of slides. Any thread may ask."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._claiming = folder, Lock()

    def path_for(self, slide: "Slide") -> Path:
        """The slide's review, even from under an earlier name, or a free name for one. A copy gets its own."""
        named = _path_by_name(self._folder, slide)
        if not named.exists():
            with self._claiming:
                earlier = self._unclaimed[slide.fingerprint]
                if path := next((each for each in earlier if not _serves_a_copy(each, slide)), None):
                    earlier.remove(path)
                    return path
        return named

    @cached_property
    def _unclaimed(self) -> defaultdict[str, list[Path]]:
        """By fingerprint. The folder is read once, however many slides are new."""
        reviews = defaultdict(list)
        for path in reviews_in_folder(self._folder):
            with suppress(FileError):
                reviews[link_in(path).fingerprint].append(path)
        return reviews


def reviews_in_folder(folder: Path) -> list[Path]:
    """Without hidden files: drafts, and those that macOS leaves on a share."""
    return sorted(folder.glob(f"[!.]*{SUFFIX}"))


def remember(review: Review) -> Review:
    """Note where a review is, so that its slide leads back to it."""
    # A full disk must not keep the user from a review that did open.
    with suppress(FileError):
        if _remembered(review.slide.fingerprint) != review.path.absolute():
            with replacing(_note_path(review.slide.fingerprint)) as note:
                note.write_bytes(os.fsencode(review.path.absolute()))
    return review


def forget(slide: "Slide | SlideLink") -> None:
    _note_path(slide.fingerprint).unlink(missing_ok=True)


def _folders(slide: "Slide", lab_folder: Path | None) -> list[Path]:
    return [Path(slide.path).absolute().parent, *([lab_folder] if lab_folder else []), data_folder() / "reviews"]


def _names_in(folder: Path, slide: "Slide") -> list[Path]:
    path = Path(slide.path)
    names = path.stem, path.name, f"{path.stem}-{_digest(slide.fingerprint)[:10]}"
    return [folder / f"{name}{SUFFIX}" for name in names]


def _path_by_name(folder: Path, slide: "Slide") -> Path:
    """The review that is named after the slide, or a free name. Two slides with one stem get different names."""
    names = _names_in(folder, slide)
    return _review_among(names, slide) or next((path for path in names if not path.exists()), names[-1])


def _serves_a_copy(path: Path, slide: "Slide") -> bool:
    """Whether a review of this picture still leads to another file that holds it."""
    from cellseg_desktop.slides import open_slide

    for place in link_in(path).places(path):
        with suppress(FileError), open_slide(place, slide.scene) as other:
            if other.fingerprint == slide.fingerprint:
                return not place.samefile(slide.path)
    return False


def _review_among(paths: Iterable[Path], slide: "Slide") -> Path | None:
    """If no other is the slide's review, a file that cannot be read may be, so its error is raised."""
    faults = []
    for path in paths:
        try:
            if os.access(path, os.F_OK) and link_in(path).fingerprint == slide.fingerprint:
                return path
        except FileError as fault:
            faults.append(fault)
    if faults:
        raise faults[0]
    return None


def _left_by_renaming(slide: "Slide") -> Path | None:
    """The slide's review among those in its folder that are named after no file there."""
    folder = Path(slide.path).absolute().parent
    with suppress(OSError, FileError):
        # As plain text, since a batch asks this for each of thousands of files.
        names = {name for name in os.listdir(folder) if name[0] != "."}  # noqa: PTH208
        reviews = {name for name in names if name.endswith(SUFFIX)}
        others = names - reviews
        strays = {name.removesuffix(SUFFIX) for name in reviews} - others - {name.rpartition(".")[0] for name in others}
        return _review_among((folder / f"{name}{SUFFIX}" for name in sorted(strays)), slide)
    return None


def _leads_to(path: Path, slide: "Slide") -> bool:
    with suppress(FileError):
        return link_in(path).places(path)[:1] == [Path(slide.path).resolve()]
    return False


def link_in(path: Path) -> SlideLink:
    with closing(ReviewFile(path, read_only=True)) as file:
        return read_slide_link(file)


def _remembered(fingerprint: str) -> Path | None:
    note = _note_path(fingerprint)
    return Path(os.fsdecode(note.read_bytes())) if note.exists() else None


def _note_path(fingerprint: str) -> Path:
    """One small file for each slide, so that two windows never write the same one."""
    return data_folder() / "known-reviews" / _digest(fingerprint)


def _digest(fingerprint: str) -> str:
    return sha256(fingerprint.encode()).hexdigest()[:32]
