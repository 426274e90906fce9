"""Pictures that are outlined in one JSON file, as VIA and COCO have them."""

from functools import partial
from pathlib import Path, PureWindowsPath

import numpy as np

from cellseg_desktop.errors import FileError
from cellseg_desktop.exchange.reading import read_pictures
from cellseg_desktop.exchange.shapes import Picture, Shape
from cellseg_desktop.geometry import Box, Outlines
from cellseg_desktop.geometry.masks import paint_labels
from cellseg_desktop.geometry.mend import all_mended
from cellseg_desktop.training.data_sets.items import Item, Marks


def annotated_items(path: Path) -> list[Item]:
    """A picture with no outlines is left out, since a VIA project also lists those that nobody has worked on."""
    items = []
    for picture in read_pictures(path):
        if shapes := [shape for shape in picture.shapes if shape.geometry is not None]:
            found = _picture_path(path, picture.name)
            items.append(Item(found.stem, found, read_marks=partial(_marks, path, picture, shapes)))
    return items


def _picture_path(path: Path, name: str) -> Path:
    if not name:
        raise FileError(path, "names no picture; a training set's JSON is VIA's or COCO's")
    stated, home = PureWindowsPath(name), path.parent
    # COCO keeps annotations/instances_train.json beside train/.
    folders = home, home / "images", home.parent / "images", home.parent / path.stem.rpartition("_")[2]
    for folder in folders:
        for place in (folder / stated.as_posix(), folder / stated.name):
            if place.is_file():
                return place
    raise FileError(path, f"its picture {name} is neither beside it nor in images/")


def _marks(path: Path, picture: Picture, shapes: list[Shape], box: Box) -> Marks:
    if picture.size and picture.size != (box.width, box.height):
        width, height = picture.size
        raise FileError(path, f"gives {picture.name} as {width} x {height}, but it is {box.width} x {box.height}")
    outlines = Outlines.from_shapes(all_mended(np.array([shape.geometry for shape in shapes], object)))
    names = {label: shape.class_name for label, shape in enumerate(shapes, 1) if shape.class_name}
    return Marks(paint_labels(outlines, box), names)
