"""Folders of pictures: with label masks and tables, as SegPC-2021 has them, or sorted by class."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from math import isfinite
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from cellseg_desktop.errors import FileError
from cellseg_desktop.geometry import Box
from cellseg_desktop.slides import open_slide, slides_in
from cellseg_desktop.training.data_sets.items import Item, Marks, blank
from cellseg_desktop.training.data_sets.tables import rows_by_image
from cellseg_desktop.training.samples import read_picture

CELL_TABLE = "cells.csv"
_MASK_SUFFIXES = (".png", ".tif", ".tiff")
_SEGPC_NUCLEUS, _SEGPC_CYTOPLASM = 40, 20
# The public sets' files state no pixel size. These are by the width of their pictures.
_SEGPC_UM_PER_PX, _MUNICH_UM_PER_PX = {2040: 0.034, 2560: 0.044}, {250: 0.095}
_MUNICH_CLASSES = {
    "ART": "artefact",
    "BAS": "basophil",
    "BLA": "blast",
    "EBO": "erythroblast",
    "EOS": "eosinophil",
    "KSC": "artefact",
    "LYT": "lymphocyte",
    "MMZ": "metamyelocyte",
    "MON": "monocyte",
    "MYB": "myelocyte",
    "NGB": "band neutrophil",
    "NGS": "segmented neutrophil",
    "PEB": "erythroblast",
    "PLM": "plasma cell",
    "PMO": "promyelocyte",
}
_MUNICH_LEFT_OUT = {"ABE", "FGC", "HAC", "LYI", "NIF", "OTH"}  # very rare, or no one kind of cell


def labelled_items(folder: Path) -> list[Item]:
    """`images/`, with any of `labels/`, `points.csv` and `classes.csv`."""
    pictures = _by_stem(folder / "images")
    points = rows_by_image(folder / "points.csv", pictures, ["x", "y"], _point)
    classes = rows_by_image(folder / "classes.csv", pictures, ["class"], lambda row: row["class"])
    cells = rows_by_image(folder / CELL_TABLE, pictures, ["id", "class"], _named_cell)
    has_labels = (folder / "labels").is_dir()
    return [
        Item(
            stem,
            path,
            read_marks=partial(_marks, folder, stem, dict(cells.get(stem, ()))) if has_labels else None,
            points=np.array(points[stem]) if stem in points else None,
            central_class=classes.get(stem, [""])[0],
        )
        for stem, path in pictures.items()
        if has_labels or stem in points or stem in classes
    ]


def segpc_items(folder: Path) -> list[Item]:
    """`x/<stem>.bmp`, and a mask `y/<stem>_<number>.bmp` for each plasma cell. Other cells are not marked."""
    masks, items = defaultdict(list), []
    for path in slides_in(folder / "y"):
        masks[path.stem.rpartition("_")[0]].append(path)
    for stem, path in _by_stem(folder / "x").items():
        if stem not in masks:
            raise FileError(folder / "y" / f"{stem}_1{path.suffix}", "is missing")
        um_per_px = _SEGPC_UM_PER_PX.get(_width_of(path))
        items.append(Item(stem, path, um_per_px, partial(_segpc_marks, masks[stem]), every_cell=False))
    return items


def class_folder_items(folder: Path) -> list[Item]:
    """A folder for each class, with one picture for each cell, in it or one level down."""
    folders = _subfolders(folder)
    is_munich = {each.name for each in folders} <= _MUNICH_CLASSES.keys() | _MUNICH_LEFT_OUT
    items = []
    for each in folders:
        paths = [path for part in (each, *_subfolders(each)) for path in slides_in(part)]
        if paths and not (is_munich and each.name in _MUNICH_LEFT_OUT):
            name = _MUNICH_CLASSES[each.name] if is_munich else each.name
            um_per_px = _MUNICH_UM_PER_PX.get(_width_of(paths[0])) if is_munich else None
            items += [Item(path.stem, path, um_per_px, central_class=name) for path in paths]
    return items


def _subfolders(folder: Path) -> list[Path]:
    return sorted(each for each in folder.iterdir() if each.is_dir() and not each.name.startswith("."))


def _by_stem(folder: Path) -> dict[str, Path]:
    pictures: dict[str, Path] = {}
    for path in slides_in(folder):
        if pictures.setdefault(path.stem, path) != path:
            raise FileError(path, f"has the same name as {pictures[path.stem].name}, so they would share their marks")
    if not pictures:
        raise FileError(folder, "holds no pictures")
    return pictures


def _width_of(path: Path) -> int:
    with open_slide(path) as slide:
        return slide.width


def _point(row: Mapping[str, str]) -> tuple[float, float, float]:
    x, y, kind = float(row["x"]), float(row["y"]), row.get("kind", "cell").casefold()
    if not (isfinite(x + y) and kind in ("cell", "unsure")):
        raise ValueError("x and y are numbers, and a kind is “cell” or “unsure”")
    return x + 0.5, y + 0.5, kind == "cell"


def _named_cell(row: Mapping[str, str]) -> tuple[int, str]:
    return int(row["id"]), row["class"].removeprefix("'")  # an export's guard against spreadsheet formulas


def _marks(folder: Path, stem: str, class_names: Mapping[int, str], box: Box) -> Marks:
    stored, nuclei = _mask(_mask_path(folder / "labels", stem), box), _mask_path(folder / "nuclei", stem)
    values = np.unique(np.append(stored[stored > 0], 0))
    labels = np.searchsorted(values, stored).astype(np.int32)
    if values.tolist() == [0, 255] and not class_names:  # black and white: each piece is a cell
        labels = cv2.connectedComponents(labels.astype(np.uint8), connectivity=4)[1].astype(np.int32)
    names = {label: class_names[value] for label, value in enumerate(values.tolist()) if value in class_names}
    return Marks(labels, names, nuclei=_mask(nuclei, box) > 0 if nuclei.is_file() else None)


def _segpc_marks(paths: Sequence[Path], box: Box) -> Marks:
    labels, nuclei = blank(box), blank(box) > 0
    for label, path in enumerate(paths, 1):
        mask = _mask(path, box, cv2.IMREAD_GRAYSCALE)
        cell = (mask == _SEGPC_NUCLEUS) | (mask == _SEGPC_CYTOPLASM)
        if mask.any() and not cell.any():
            raise FileError(path, f"must mark a nucleus with {_SEGPC_NUCLEUS} and cytoplasm with {_SEGPC_CYTOPLASM}")
        labels[cell], nuclei[cell] = label, mask[cell] == _SEGPC_NUCLEUS
    return Marks(labels, nuclei=nuclei)


def _mask_path(folder: Path, stem: str) -> Path:
    paths = [folder / f"{stem}{suffix}" for suffix in _MASK_SUFFIXES]
    return next((path for path in paths if path.is_file()), paths[0])


def _mask(path: Path, box: Box, flags: int = cv2.IMREAD_UNCHANGED) -> NDArray:
    mask = read_picture(path, flags)
    if mask.ndim != 2:
        raise FileError(path, "is in colour; a mask has one channel, with a number for each cell")
    if mask.shape != (box.height, box.width):
        raise FileError(path, f"is {mask.shape[1]} x {mask.shape[0]}, but its picture is {box.width} x {box.height}")
    return mask
