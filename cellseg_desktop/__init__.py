"""Find, correct and count every cell on a bone marrow slide."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cellseg_desktop.jobs.api import count_cells
    from cellseg_desktop.review import Review
    from cellseg_desktop.slides import open_slide

__all__ = ["Review", "count_cells", "open_slide"]

# ONNX Runtime reports to its maker unless this is set before it loads; its own switch comes too late for that.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

_HOMES = {"Review": "review", "count_cells": "jobs.api", "open_slide": "slides"}


def __getattr__(name: str) -> object:
    """The public names load on first use, so that `cellseg --help` does not wait for numpy."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
