"""Which slide a review is of, and where to look for it."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from cellseg_desktop.geometry import Box
from cellseg_desktop.slides.pixel_size import PixelSize

if TYPE_CHECKING:
    from cellseg_desktop.slides import Slide


@dataclass(frozen=True)
class SlideLink:
    fingerprint: str
    name: str
    width: int
    height: int
    um_per_px: float | None  # what the slide's own file says
    scene: int
    absolute: str
    relative: str  # from the review's folder, with forward slashes

    @classmethod
    def to(cls, slide: "Slide", review_path: Path) -> "SlideLink":
        path, folder = Path(slide.path).absolute(), review_path.absolute().parent
        # On Windows, no relative path leads to another drive.
        relative = Path(os.path.relpath(path, folder)).as_posix() if path.drive == folder.drive else path.name
        um_per_px = slide.pixel_size.um_per_px if slide.pixel_size else None
        return cls(
            slide.fingerprint, slide.name, slide.width, slide.height, um_per_px, slide.scene, str(path), relative
        )

    @property
    def label(self) -> str:
        """The name as text that any file can hold: on Linux, a file's name need not be valid UTF-8."""
        return self.name.encode(errors="replace").decode()

    @property
    def box(self) -> Box:
        return Box(0, 0, self.width, self.height)

    @property
    def pixel_size(self) -> PixelSize | None:
        return PixelSize(self.um_per_px, "file") if self.um_per_px else None

    def places(self, review_path: Path) -> list[Path]:
        """The files that may be the slide, likeliest first."""
        folder = review_path.parent
        guesses = folder / self.relative, Path(self.absolute), folder / Path(self.relative).name
        # Unlike Path.exists, this is False for a folder that the user may not enter.
        return list(dict.fromkeys(guess.resolve() for guess in guesses if os.access(guess, os.R_OK)))
