"""COCO JSON: polygons, run-length masks and bare boxes."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import shapely

from cellseg_desktop.exchange.shapes import Picture, Role, Shape, attempt, dots, hex_colour, polygon, rectangle

_MAX_MASK_PIXELS = 1 << 26
_MAX_RUN_BITS = 60


def read_coco(document: dict[str, Any]) -> list[Picture]:
    categories = {str(category["id"]): category for category in document.get("categories") or ()}
    by_image = defaultdict(list)
    for annotation in document["annotations"]:
        by_image[str(annotation["image_id"])].append(annotation)
    return [
        Picture(_shapes(by_image[str(image["id"])], categories), str(image["file_name"]), _size(image))
        for image in document["images"]
    ]


def _size(image: dict[str, Any]) -> tuple[int, int] | None:
    return (int(image["width"]), int(image["height"])) if image.get("width") and image.get("height") else None


def _shapes(annotations: list[dict[str, Any]], categories: dict[str, Any]) -> Iterator[Shape]:
    for annotation in annotations:
        category = categories.get(str(annotation.get("category_id")), {})
        colour = hex_colour(*category["color"][:3]) if isinstance(category.get("color"), list) else ""
        role = Role.CELL if category.get("supercategory") == "cell" else Role.UNSTATED
        yield Shape(attempt(_geometry, annotation), str(category.get("name") or ""), colour, role)


def _geometry(annotation: dict[str, Any]) -> shapely.Geometry:
    segmentation = annotation.get("segmentation")
    if isinstance(segmentation, dict):
        return _mask(segmentation["counts"], *map(int, segmentation["size"]))
    if segmentation:
        parts = segmentation if isinstance(segmentation[0], list) else [segmentation]
        return shapely.MultiPolygon([polygon(np.reshape(part, (-1, 2))) for part in parts if len(part) >= 6])
    x, y, width, height = map(float, annotation["bbox"])
    return rectangle([(x, y), (x + width, y + height)]) if width or height else dots([(x, y)])


def _mask(counts: str | list[int], height: int, width: int) -> shapely.Geometry:
    """Runs go down each column in turn, background first. Only the box around the object is drawn."""
    from cellseg_desktop.exchange.readers.label_image import outline_of_mask

    runs = np.array(_unpacked(counts) if isinstance(counts, str) else counts, np.int64)
    if height <= 0 or (runs < 0).any() or sum(runs.tolist()) > height * width:
        raise ValueError("the runs do not fit the image")
    ends = np.cumsum(runs)[1::2][runs[1::2] > 0]
    (first_column, top), (last_column, bottom) = (
        divmod(ends - runs[1::2][runs[1::2] > 0], height),
        divmod(ends - 1, height),
    )
    x, y, y_end = first_column[0], 0, height
    if (first_column == last_column).all():
        y, y_end = top.min(), bottom.max() + 1
    columns, rows = int(last_column[-1] + 1 - x), int(y_end - y)
    if columns * rows > _MAX_MASK_PIXELS:
        raise ValueError("the mask is too large")
    steps = np.zeros(columns * rows + 1, np.int8)
    steps[(first_column - x) * rows + top - y] += 1
    steps[(last_column - x) * rows + bottom + 1 - y] -= 1
    return outline_of_mask(np.cumsum(steps[:-1], dtype=np.int8).reshape(columns, rows).T > 0, x, y)


def _unpacked(text: str) -> list[int]:
    """Five bits a character, low bits first; from the fourth on, a run is told as its change from two runs back."""
    runs: list[int] = []
    value = shift = 0
    for character in text:
        code = ord(character) - 48
        if not 0 <= code < 64 or shift > _MAX_RUN_BITS:
            raise ValueError("not a run length")
        value, shift = value | (code & 31) << shift, shift + 5
        if not code & 32:
            if code & 16:
                value -= 1 << shift
            runs.append(value + runs[-2] if len(runs) > 2 else value)
            value = shift = 0
    return runs
