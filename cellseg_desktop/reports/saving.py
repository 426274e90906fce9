"""A report in the format that a file's extension names, written whole or not at all."""

from pathlib import Path

from cellseg_desktop.errors import FileError
from cellseg_desktop.exchange.progress import OnProgress, unwatched
from cellseg_desktop.paths import replacing
from cellseg_desktop.reports import spreadsheets
from cellseg_desktop.reports.gathering import Report
from cellseg_desktop.reports.tables import tables_of

PDF = ".pdf"
_TABLE_WRITERS = {".xlsx": spreadsheets.write_excel, ".csv": spreadsheets.write_csv, ".json": spreadsheets.write_json}


def check_report_name(path: Path) -> None:
    if path.is_dir():
        raise FileError(path, "is a folder; give the name of a file")
    if path.suffix.lower() not in (PDF, *_TABLE_WRITERS):
        raise FileError(path, f"is not a name for a report; end it in {', '.join(_TABLE_WRITERS)} or {PDF}")


def save_report(
    report: Report, path: Path, *, paper: str = "A4", with_cells: bool = False, on_progress: OnProgress = unwatched
) -> None:
    """`paper` is for a PDF, and `with_cells` for the others."""
    check_report_name(path)
    with replacing(path) as draft:
        if path.suffix.lower() == PDF:
            from cellseg_desktop.reports.pdf import compose, typeset

            draft.write_bytes(typeset(compose(report, on_progress), paper))
        else:
            _TABLE_WRITERS[path.suffix.lower()](tables_of(report, with_cells, on_progress), draft)
