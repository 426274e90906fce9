"""Options that several commands take."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from cellseg_desktop.errors import CellsegError

if TYPE_CHECKING:
    from cellseg_desktop.geometry import Box


class DeviceName(StrEnum):
    AUTO = "auto"
    CPU = "cpu"
    CUDA = "cuda"
    MPS = "mps"


def _um_per_px(text: str) -> float:
    from cellseg_desktop.slides import parse_um_per_px

    return parse_um_per_px(text)


UmPerPx = Annotated[
    float | None,
    typer.Option(parser=_um_per_px, metavar="F", help="Pixel size in microns, in place of the file's."),
]
Region = Annotated[str | None, typer.Option(metavar="X,Y,W,H", help="A rectangle, in full-resolution pixels.")]
Scene = Annotated[
    int | None, typer.Option(metavar="N", help="Which scene or focal plane, from 0; by default, the largest.")
]
Device = Annotated[DeviceName, typer.Option(help="Where the model runs; auto takes a GPU if there is one.")]


def parse_region(text: str) -> "Box":
    from cellseg_desktop.geometry import Box

    try:
        x, y, width, height = map(int, text.split(","))
    except ValueError:
        raise CellsegError(f"--region {text}: give four whole numbers, as X,Y,W,H") from None
    if width < 1 or height < 1:
        raise CellsegError(f"--region {text}: the width and height must be at least 1")
    return Box(x, y, width, height)
