"""VGG Image Annotator JSON: exports and projects of versions 1 and 2."""

from collections.abc import Iterator
from typing import Any

import shapely

from cellseg_desktop.exchange.shapes import Picture, Shape, attempt, dots, ellipse, line, polygon, rectangle

_CLASS_ATTRIBUTES = ("class", "label", "type", "cell type", "cell_type", "category", "name")


def is_via(document: dict[str, Any]) -> bool:
    return any(isinstance(entry, dict) and "regions" in entry for entry in _entries(document))


def read_via(document: dict[str, Any]) -> list[Picture]:
    return [Picture(_shapes(entry["regions"]), str(entry["filename"])) for entry in _entries(document)]


def _entries(document: dict[str, Any]) -> list[Any]:
    return list(document.get("_via_img_metadata", document).values())


def _shapes(regions: Any) -> Iterator[Shape]:
    for region in regions.values() if isinstance(regions, dict) else regions:
        yield Shape(attempt(_geometry, region), _class_name(region.get("region_attributes") or {}))


def _class_name(attributes: dict[str, Any]) -> str:
    """Attributes are the user's own: take one that is named like a class, or else the first that is filled in."""
    filled = {key.casefold(): value for key, value in attributes.items() if value not in ("", None, {})}
    value = next((filled[key] for key in (*_CLASS_ATTRIBUTES, *filled) if key in filled), "")
    return ", ".join(option for option, ticked in value.items() if ticked) if isinstance(value, dict) else str(value)


def _geometry(region: dict[str, Any]) -> shapely.Geometry:
    shape = region["shape_attributes"]
    match shape["name"]:
        case "polygon" | "polyline" as name:
            points = list(zip(shape["all_points_x"], shape["all_points_y"], strict=True))
            # Annotators often outline with the polyline tool, and end where they began.
            return polygon(points) if name == "polygon" or points[0] == points[-1] else line(points)
        case "rect":
            x, y, width, height = (float(shape[key]) for key in ("x", "y", "width", "height"))
            return rectangle([(x, y), (x + width, y + height)])
        case "circle":
            return ellipse((shape["cx"], shape["cy"]), (shape["r"], shape["r"]))
        case "ellipse":
            return ellipse((shape["cx"], shape["cy"]), (shape["rx"], shape["ry"]), float(shape.get("theta", 0)))
        case "point":
            return dots([(shape["cx"], shape["cy"])])
    raise ValueError("not a shape")
