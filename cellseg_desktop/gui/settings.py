"""What the window remembers between launches."""

import json
from typing import Any

from PySide6.QtCore import QSettings

from cellseg_desktop.paths import data_folder


def recall(key: str, default: Any = None) -> Any:
    stored = _store().value(key)
    return default if stored is None else json.loads(stored)


def remember(key: str, value: Any) -> None:
    """Keep any value that JSON can hold."""
    _store().setValue(key, json.dumps(value))


def _store() -> QSettings:
    return QSettings(str(data_folder() / "window.ini"), QSettings.Format.IniFormat)
