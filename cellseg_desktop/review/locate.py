"""Where a slide's review is kept, and how it is found again."""

import os
from collections.abc import Iterator
from contextlib import closing, suppress
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

from cellseg_desktop.errors import FileError
from cellseg_desktop.paths import data_folder, replacing
from cellseg_desktop.review.file import SUFFIX, ReviewFile, SaveError
from cellseg_desktop.review.review import Review
from cellseg_desktop.review.tables import read_slide_link

if TYPE_CHECKING:
    from cellseg_desktop.slides import Slide


class LostReviewError(FileError):
    """The slide had a review, which is not where it was. Ask for it, or `forget` it to start afresh."""


def review_for(slide: "Slide", lab_folder: Path | None = None) -> Review:
    """The slide's review, or a new one in the first of these that can be written: its folder, the lab's, the user's."""
    if path := find_review(slide, lab_folder):
        return remember(Review.open_or_create(path, slide))
    if lost := _remembered(slide.fingerprint):
        raise LostReviewError(lost, f"was the review of {slide.name}, but it is not there now")
    *preferred, last_resort = _folders(slide, lab_folder)
    for folder in preferred:
        with suppress(SaveError):
            if os.access(folder, os.W_OK):
                return remember(Review.open_or_create(review_path_in(folder, slide), slide))
    return remember(Review.open_or_create(review_path_in(last_resort, slide), slide))


def find_review(slide: "Slide", lab_folder: Path | None = None) -> Path | None:
    """The review that the slide already has. One beside it comes first, so that a copied folder uses its own."""
    beside, *others = _folders(slide, lab_folder)
    remembered = _remembered(slide.fingerprint)
    candidates = [*_names_in(beside, slide), *([remembered] if remembered else [])]
    candidates += [path for folder in others for path in _names_in(folder, slide)]
    return next((path for path in candidates if _is_review_of(path, slide)), None)


def review_path_in(folder: Path, slide: "Slide") -> Path:
    """The slide's review in a folder, or a free name for one. Two slides with one stem get different names."""
    names = list(_names_in(folder, slide))
    own = (path for path in names if _is_review_of(path, slide))
    return next(own, None) or next((path for path in names if not path.exists()), names[-1])


def remember(review: Review) -> Review:
    """Note where a review is, so that its slide leads back to it."""
    # A full disk must not keep the user from a review that did open.
    with suppress(FileError):
        if _remembered(review.slide.fingerprint) != review.path.absolute():
            with replacing(_note_path(review.slide.fingerprint)) as note:
                note.write_bytes(os.fsencode(review.path.absolute()))
    return review


def forget(slide: "Slide") -> None:
    _note_path(slide.fingerprint).unlink(missing_ok=True)


def _folders(slide: "Slide", lab_folder: Path | None) -> list[Path]:
    return [Path(slide.path).absolute().parent, *([lab_folder] if lab_folder else []), data_folder() / "reviews"]


def _names_in(folder: Path, slide: "Slide") -> Iterator[Path]:
    path = Path(slide.path)
    for name in (path.stem, path.name, f"{path.stem}-{_digest(slide.fingerprint)[:10]}"):
        yield folder / f"{name}{SUFFIX}"


def _is_review_of(path: Path, slide: "Slide") -> bool:
    """A file that cannot be read may be this slide's review, so its error is raised rather than passed over."""
    if not os.access(path, os.F_OK):
        return False
    with closing(ReviewFile(path, read_only=True)) as file:
        return read_slide_link(file).fingerprint == slide.fingerprint


def _remembered(fingerprint: str) -> Path | None:
    note = _note_path(fingerprint)
    return Path(os.fsdecode(note.read_bytes())) if note.exists() else None


def _note_path(fingerprint: str) -> Path:
    """One small file for each slide, so that two windows never write the same one."""
    return data_folder() / "known-reviews" / _digest(fingerprint)


def _digest(fingerprint: str) -> str:
    return sha256(fingerprint.encode()).hexdigest()[:32]
