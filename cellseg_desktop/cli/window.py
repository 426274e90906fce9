import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from cellseg_desktop.cli.count import count
from cellseg_desktop.errors import CellsegError, FileError


def open_window(path: Annotated[Path | None, typer.Argument(metavar="[PATH]")] = None) -> None:
    """Open the window, on a slide, a review or a folder."""
    if not _has_display():
        if path and not path.exists():
            raise FileError(path, "the file does not exist")
        raise CellsegError("there is no display to open the window on; see `cellseg --help` for what works without")
    from cellseg_desktop.gui.app import run

    raise typer.Exit(run(path))


def sample() -> None:
    """Count the sample picture: in the window or, with no display, into the user's data folder."""
    if _has_display():
        from cellseg_desktop.gui.app import run

        raise typer.Exit(run(count_sample=True))
    from cellseg_desktop.cli.count_order import OVERLAY, OVERLAY_ENDING
    from cellseg_desktop.paths import data_folder
    from cellseg_desktop.slides.sample import sample_path

    out = data_folder() / "sample"
    count([sample_path()], "section", out, export=[OVERLAY])
    print(f"There is no display, so the cells are drawn in {out / (sample_path().stem + OVERLAY_ENDING)}")


def _has_display() -> bool:
    if sys.platform in ("win32", "darwin"):
        return True
    return any(os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))
