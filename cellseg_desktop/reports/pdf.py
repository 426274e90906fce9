"""A report as an archival PDF. Typst sets the text, in any script that a font on this computer has."""

import json
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import typst

from cellseg_desktop.exchange.progress import OnProgress, unwatched
from cellseg_desktop.paths import RESOURCES
from cellseg_desktop.reports.blocks import Pages
from cellseg_desktop.reports.case_pages import add_case
from cellseg_desktop.reports.cautions import file_cautions
from cellseg_desktop.reports.gathering import RESEARCH_USE, Report
from cellseg_desktop.reports.pictures import pictures_of
from cellseg_desktop.reports.printable import printable
from cellseg_desktop.reports.study_pages import add_study

PAPERS = {"A4": "a4", "Letter": "us-letter"}
MOST_CASES_IN_FULL = 10


def compose(report: Report, on_progress: OnProgress = unwatched) -> Pages:
    """One case in full; or a summary of several, followed by each in full if they are few."""
    pages, cases = Pages(), report.cases
    pages.add("imprint", made=f"{report.made:%Y-%m-%d %H:%M}", software=report.software, warning=RESEARCH_USE)
    if len(cases) > 1:
        add_study(pages, report)
    for case in cases if len(cases) <= MOST_CASES_IN_FULL else ():
        cautions = list(file_cautions(report)) if len(cases) == 1 else []
        add_case(pages, case, pictures_of(report, case, on_progress), cautions)
    return pages


def typeset(pages: Pages, paper: str) -> bytes:
    """A letter that no font has is printed as its Unicode number, and the report says so."""
    blocks = _with_text(pages.blocks, {})
    try:
        return _compiled(blocks, pages.files, paper)
    except typst.TypstError:
        letters = {letter for letter in json.dumps(blocks, ensure_ascii=False) if not letter.isascii()}
        if not (missing := {ord(each): f"[U+{ord(each):04X}]" for each in letters if not _can_print(each)}):
            raise
    caution = "This computer has no font for some letters, so their Unicode numbers are printed in square brackets."
    imprint, title, *rest = _with_text(blocks, missing)
    return _compiled([imprint, title, {"kind": "cautions", "lines": [caution]}, *rest], pages.files, paper)


def _with_text(content: Any, replacements: dict[int, str]) -> Any:
    """The same content, with all its text made printable."""
    if isinstance(content, str):
        return printable(content).translate(replacements)
    if isinstance(content, dict):
        return {key: _with_text(value, replacements) for key, value in content.items()}
    return [_with_text(each, replacements) for each in content] if isinstance(content, list | tuple) else content


def _compiled(blocks: list[Any], pictures: dict[str, bytes], paper: str) -> bytes:
    content = json.dumps({"paper": PAPERS[paper], "blocks": blocks}).encode()
    return _pdf_of({"main.typ": (RESOURCES / "report.typ").read_bytes(), "report.json": content, **pictures})


def _can_print(letter: str) -> bool:
    try:
        _pdf_of({"main.typ": b'#read("letter.txt")', "letter.txt": letter.encode()})
    except typst.TypstError:
        return False
    return True


def _pdf_of(files: dict[str, bytes]) -> bytes:
    with TemporaryDirectory() as folder:
        for name, content in files.items():
            Path(folder, name).write_bytes(content)
        # PDF/A forbids the empty box that stands for a missing letter, so Typst raises instead of printing one.
        return typst.compile(Path(folder, "main.typ"), font_paths=_fonts(), pdf_standards=["a-2b"], pdf_tags=False)


@cache
def _fonts() -> typst.Fonts:
    return typst.Fonts()
