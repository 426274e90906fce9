"""Boxes, outlines and masks. Coordinates are (x, y); arrays are indexed [row, column]."""

from cellseg_desktop.geometry.box import Box
from cellseg_desktop.geometry.outlines import Outlines

__all__ = ["Box", "Outlines"]
