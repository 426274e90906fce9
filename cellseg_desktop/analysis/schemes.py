"""A class scheme says what each class is in a differential, and by which other names it goes."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from unicodedata import normalize

from cellseg_desktop.analysis.rule_files import Line, RuleFiles
from cellseg_desktop.errors import CellsegError
from cellseg_desktop.review import CellClass

USUAL_SCHEME = "ICSH 2008"
ANSWERS = {
    **dict.fromkeys(("yes", "y", "true", "1", "x"), True),
    **dict.fromkeys(("no", "n", "false", "0"), False),
}


class Lineage(StrEnum):
    BLAST = "blast"  # a myeloblast, unless the user says otherwise
    MYELOBLAST = "myeloblast"
    LYMPHOBLAST = "lymphoblast"
    GRANULOCYTE = "granulocyte"
    MONOCYTE = "monocyte"
    ERYTHROBLAST = "erythroblast"
    PLASMA_CELL = "plasma cell"
    OTHER = "other"


BLASTS = frozenset((Lineage.BLAST, Lineage.MYELOBLAST, Lineage.LYMPHOBLAST))


@dataclass(frozen=True)
class SchemeClass:
    name: str
    lineage: Lineage
    counted: bool
    place: int  # in the order of the table


@dataclass(frozen=True, eq=False)
class Scheme:
    name: str
    classes: tuple[SchemeClass, ...]
    by_spelling: Mapping[str, SchemeClass]

    def named(self, name: str) -> SchemeClass | None:
        return self.by_spelling.get(spelling_key(name))

    def entry_for(self, cell_class: CellClass) -> SchemeClass | None:
        """A renamed class, translated perhaps, is still known by the name that it had first."""
        return next(filter(None, map(self.named, (cell_class.name, *cell_class.aliases[:1]))), None)

    def counts(self, cell_class: CellClass) -> bool:
        """Whether a class is in the denominator. Either the review or the scheme can leave it out."""
        entry = self.entry_for(cell_class)
        return cell_class.counted and (entry is None or entry.counted)

    def is_marrow(self, classes: Sequence[CellClass]) -> bool:
        """Whether these classes make a differential. One alone would always be 100%."""
        return len({entry for entry in map(self.entry_for, classes) if entry and entry.counted}) > 1


@lru_cache(4096)
def spelling_key(name: str) -> str:
    """What is left of a name without case, punctuation, plurals, the order of words and the word "cell"."""
    words = {word.removesuffix("s") for word in re.findall(r"[^\W_]+", normalize("NFKC", name).casefold())}
    return " ".join(sorted(words - {"cell"} or words)) or name


def _parse(name: str, lines: Sequence[Line]) -> Scheme:
    classes: list[SchemeClass] = []
    by_spelling: dict[str, SchemeClass] = {}
    for line in lines:
        classes.append(entry := _entry(line, len(classes)))
        for spelling in filter(None, (entry.name, *map(str.strip, re.split(r"[|;,]", line.values[3])))):
            if (first := by_spelling.setdefault(spelling_key(spelling), entry)) is not entry:
                raise CellsegError(f"row {line.number}: “{spelling}” already names the class “{first.name}”")
    if not classes:
        raise CellsegError("the table lists no class")
    return Scheme(name, tuple(classes), by_spelling)


def _entry(line: Line, place: int) -> SchemeClass:
    name, lineage, counted, _ = line.values
    lineages = {spelling_key(each): each for each in Lineage}
    if not name:
        raise CellsegError(f"row {line.number}: the class has no name")
    if spelling_key(lineage) not in lineages:
        raise CellsegError(f"row {line.number}: the lineage “{lineage}” must be one of: {', '.join(Lineage)}")
    if counted.casefold() not in ANSWERS:
        raise CellsegError(f"row {line.number}: “counted” must be yes or no, not “{counted}”")
    return SchemeClass(name, lineages[spelling_key(lineage)], ANSWERS[counted.casefold()], place)


CLASS_HEADINGS = ("name", "class name", "cell", "cell type", "cell class")
SCHEMES = RuleFiles(
    "schemes",
    {"class": CLASS_HEADINGS, "lineage": (), "counted": ("in denominator",), "other names": ("synonyms",)},
    _parse,
)
