"""The choices behind a differential. A review keeps them, so that its report is the same on any computer."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

from cellseg_desktop.analysis.ranges import USUAL_RANGES
from cellseg_desktop.analysis.schemes import SCHEMES, USUAL_SCHEME, Scheme
from cellseg_desktop.errors import FileError
from cellseg_desktop.paths import data_folder, replacing
from cellseg_desktop.review import Edit, ReviewView

FULL_COUNT, SHORT_COUNT = 500, 300
_DETAIL = "differential"


@dataclass(frozen=True)
class Conventions:
    scheme: str = USUAL_SCHEME
    ranges: str = USUAL_RANGES
    target: int = FULL_COUNT
    with_monocytes: bool = True  # in the M of the M:E ratio
    blasts_are_myeloid: bool = True

    def load_scheme(self) -> Scheme:
        """The usual scheme stands in for one that is not on this computer."""
        return SCHEMES.load(self.scheme) or SCHEMES.read(SCHEMES.paths()[USUAL_SCHEME])


def conventions_of(reviews: Sequence[ReviewView]) -> Conventions:
    """Those chosen for these reviews, or else the lab's usual ones."""
    stored = next(filter(None, (review.details.get(_DETAIL) for review in reviews)), None)
    return _from_json(stored or _usual())


def set_conventions(conventions: Conventions) -> Edit:
    return Edit("Change the differential’s conventions", details={_DETAIL: asdict(conventions)})


def make_usual(conventions: Conventions) -> None:
    """Use these wherever none were chosen. What the blasts are is a finding in one case, so it is left out."""
    with replacing(_usual_path()) as draft:
        draft.write_text(json.dumps(asdict(replace(conventions, blasts_are_myeloid=True))), "utf-8")


def _usual() -> Any:
    path = _usual_path()
    try:
        return json.loads(path.read_bytes()) if path.exists() else {}
    except (OSError, ValueError) as error:
        raise FileError(path, f"cannot be read; delete it to go back to the usual conventions: {error}") from error


def _usual_path() -> Path:
    return data_folder() / "differential.json"


def _from_json(stored: Any) -> Conventions:
    given = stored if isinstance(stored, Mapping) else {}
    known = (each.name for each in fields(Conventions) if type(given.get(each.name)) is type(each.default))
    return Conventions(**{name: given[name] for name in known})
