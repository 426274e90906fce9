"""What the user may choose about an import."""

from dataclasses import dataclass
from enum import StrEnum

ANNOTATION_SUFFIXES = (".geojson", ".json", ".xml", ".annotations", ".roi", ".zip", ".png", ".tif", ".tiff")


class ShapesAs(StrEnum):
    """What becomes of shapes that the file calls neither cells nor regions."""

    AUTO = "auto"  # by their size
    CELLS = "cells"
    REGIONS = "regions"


@dataclass(frozen=True)
class ImportChoices:
    shapes_as: ShapesAs = ShapesAs.AUTO
    image: str | None = None  # in a file about several
    replace_edits: bool = False  # the file wins over a person's cells and regions, not only over predictions
