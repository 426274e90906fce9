"""What can go wrong with a slide, and the limits past which one is refused."""

from os import PathLike

from cellseg_desktop.errors import FileError
from cellseg_desktop.geometry import Box

MAX_SIDE = 1_000_000
MAX_PIXELS = 500_000 * 500_000
MAX_PLANES = 10_000
MAX_XML_DEPTH = 64
MAX_SAMPLES = 256
MAX_TILE_PIXELS = 8192 * 8192
MAX_WHOLE_PIXELS = 1_000_000_000  # of a picture that can only be decoded in one piece
BEST_PICTURE_RATIO = 3000  # beyond what any picture codec makes of a real picture
CUT_SHORT = "the file is cut short (truncated); copy or download it again"


class DamagedRegionError(FileError):
    """Part of the picture cannot be decoded. `box` is that part, in full-resolution pixels."""

    def __init__(self, path: str | PathLike[str], box: Box) -> None:
        super().__init__(path, f"the {box.width} x {box.height} pixels at x={box.x}, y={box.y} are damaged")
        self.args, self.box = (path, box), box


class SlideUnavailableError(FileError):
    """The file can no longer be reached. Reading works again once its drive is back."""


class UnusableError(Exception):
    """A reader's reason for refusing a file; `open_slide` adds the file's name."""


def check_size(width: int, height: int) -> None:
    if min(width, height) < 1:
        raise UnusableError("the picture in it is empty")
    if max(width, height) > MAX_SIDE:
        raise UnusableError(f"it claims to be {width:,} x {height:,} pixels; the limit is {MAX_SIDE:,} a side")
    check_limit(width * height, MAX_PIXELS, "pixels")


def check_limit(claimed: int, limit: int, what: str) -> None:
    if claimed > limit:
        raise UnusableError(f"it claims {claimed:,} {what}; the limit is {limit:,}")


def check_holds(claimed_bytes: int, stored_bytes: int, best_ratio: int) -> None:
    if claimed_bytes > stored_bytes * best_ratio:
        raise UnusableError("it claims far more pixels than its data can hold")


def pick_scene(scene: int | None, areas: list[int]) -> int:
    """The scene that was asked for, or else the first of the largest."""
    if scene is None:
        return areas.index(max(areas))
    if not 0 <= scene < len(areas):
        raise UnusableError(f"it has no scene {scene}; its scenes are numbered 0 to {len(areas) - 1}")
    return scene
