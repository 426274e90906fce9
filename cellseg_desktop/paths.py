"""Where the product's own files live, and how a file is replaced safely."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import platformdirs

from cellseg_desktop.errors import FileError

_PACKAGE = Path(__file__).parent
# The wheel holds resources/ inside the package; a checkout has it alongside.
RESOURCES = _PACKAGE / "resources" if (_PACKAGE / "resources").is_dir() else _PACKAGE.parent / "resources"
HOME_VARIABLE = "CELLSEG_HOME"


def data_folder() -> Path:
    """The user's own settings, models and reviews."""
    return _user_folder("data", platformdirs.user_data_path("cellseg-desktop", appauthor=False))


def cache_folder() -> Path:
    """Files that can be made again."""
    return _user_folder("cache", platformdirs.user_cache_path("cellseg-desktop", appauthor=False))


def _user_folder(name: str, usual: Path) -> Path:
    folder = Path(os.environ[HOME_VARIABLE], name) if HOME_VARIABLE in os.environ else usual
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft path that takes the place of `path` on success, so that a file appears whole or not at all."""
    draft = path.with_name(f".{uuid4().hex[:12]}{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        draft.replace(path)
    except OSError as error:
        raise FileError(path, f"cannot be written: {error.strerror or error}") from error
    finally:
        if draft.exists():
            draft.unlink()
