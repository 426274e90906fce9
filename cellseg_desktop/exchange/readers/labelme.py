"""LabelMe JSON."""

from base64 import b64decode
from io import BytesIO
from math import dist
from typing import Any

import numpy as np
import shapely

from cellseg_desktop.exchange.shapes import (
    Picture,
    Shape,
    attempt,
    dots,
    ellipse,
    line,
    polygon,
    rectangle,
    vertices_of,
)

_MAX_MASK_PIXELS = 1 << 26
_BUILDERS = {
    "polygon": polygon,
    "rectangle": rectangle,
    "oriented_rectangle": rectangle,
    "line": line,
    "linestrip": line,
    "point": dots,
    "points": dots,
}


def read_labelme(document: dict[str, Any]) -> Picture:
    shapes = (Shape(attempt(_geometry, shape), str(shape.get("label") or "")) for shape in document["shapes"])
    width, height = document.get("imageWidth"), document.get("imageHeight")
    picture = Picture(shapes, str(document.get("imagePath") or ""))
    picture.size = (int(width), int(height)) if width and height else None
    if any(shape.get("group_id") is not None for shape in document["shapes"]):
        picture.notes.append("Shapes that share a group were kept apart; merge those that are one cell.")
    return picture


def _geometry(shape: dict[str, Any]) -> shapely.Geometry:
    kind, points = shape.get("shape_type") or "polygon", vertices_of(shape["points"])
    if kind == "circle":
        return ellipse(points[0], [dist(*points)] * 2)
    if kind == "mask":
        return _mask(shape["mask"], *points[0].astype(int))
    return _BUILDERS[kind](points)


def _mask(encoded_png: str, x: int, y: int) -> shapely.Geometry:
    from PIL.PngImagePlugin import PngImageFile

    from cellseg_desktop.exchange.readers.label_image import outline_of_mask

    try:
        image = PngImageFile(BytesIO(b64decode(encoded_png)))
        if image.width * image.height > _MAX_MASK_PIXELS:
            raise ValueError("the mask is too large")
        return outline_of_mask(np.asarray(image.convert("L")) > 0, x, y)
    except (OSError, SyntaxError) as error:
        raise ValueError("the mask is not a PNG") from error
