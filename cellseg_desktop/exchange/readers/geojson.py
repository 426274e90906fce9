"""GeoJSON, as every version of QuPath has written it."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np
import shapely

from cellseg_desktop.exchange.shapes import (
    IGNORED_CLASS,
    MALFORMED,
    Role,
    Shape,
    attempt,
    dots,
    hex_colour,
    line,
    polygon,
    vertices_of,
)

_ROLES = {
    "cell": Role.CELL,
    "detection": Role.CELL,
    "PathCellObject": Role.CELL,
    "PathDetectionObject": Role.CELL,
    "tile": Role.REGION,
    "tmaCore": Role.REGION,
    "tma_core": Role.REGION,
    "PathTileObject": Role.REGION,
    "TMACoreObject": Role.REGION,
}


def read_geojson(batches: Iterable[list[Any]]) -> Iterator[Shape]:
    for batch in batches:
        features = list(_features(batch))
        outlines = _geometries([feature.get("geometry") for feature in features])
        nuclei = _geometries([feature.get("nucleusGeometry") for feature in features])
        for feature, outline, nucleus in zip(features, outlines, nuclei, strict=True):
            try:
                yield _shape(feature, outline, nucleus)
            except MALFORMED:
                yield Shape(None)


def _features(items: list[Any]) -> Iterator[dict[str, Any]]:
    """Each feature, out of any collection or hierarchy; a bare geometry is given one."""
    for item in items:
        if not isinstance(item, dict):
            yield {}
        elif "geometry" in item:
            properties = item.get("properties")
            children = properties.get("childObjects") if isinstance(properties, dict) else None
            if not children or properties.get("objectType") != "root":  # type: ignore[union-attr]
                yield item
            if children:
                yield from _features(children)
        elif "features" in item:
            yield from _features(item["features"])
        else:
            yield {"geometry": item}


def _shape(feature: dict[str, Any], outline: shapely.Geometry | None, nucleus: shapely.Geometry | None) -> Shape:
    properties = feature.get("properties") or {}
    identifier = feature.get("id") if isinstance(feature.get("id"), str) else None
    kind = properties.get("objectType") or properties.get("object_type") or identifier
    role = Role.CELL if nucleus is not None else _ROLES.get(kind or "", Role.UNSTATED)
    class_name, colour = _class_of(properties.get("classification"))
    shape = Shape(outline, class_name, colour, role, nucleus, str(properties.get("name") or ""), identifier)
    if role is not Role.CELL:
        metadata = properties.get("metadata")
        shape.details = metadata if isinstance(metadata, dict) else {}
        shape.included = class_name != IGNORED_CLASS and shape.details.get("counting") != "excluded"
        if "counting" in shape.details or not shape.included:
            shape.role = Role.REGION
    return shape


def _class_of(classification: Any) -> tuple[str, str]:
    if not isinstance(classification, dict):
        return str(classification or ""), ""
    name = classification.get("name") or ": ".join(classification.get("names") or ())
    colour = classification.get("color", classification.get("colorRGB"))
    return str(name), _colour(tuple(colour) if isinstance(colour, list) else colour)


@lru_cache(256)
def _colour(colour: Any) -> str:
    if isinstance(colour, int):
        return hex_colour(colour >> 16, colour >> 8, colour)
    return hex_colour(*map(int, colour[:3])) if isinstance(colour, tuple) and len(colour) >= 3 else ""


def _geometries(sources: list[Any]) -> list[shapely.Geometry | None]:
    """Polygons of one ring, which nearly all cells are, are built together: several times faster than one by one."""
    built = np.full(len(sources), None)
    with suppress(*MALFORMED):
        plain = [i for i, each in enumerate(sources) if each and each["type"] == "Polygon"]
        plain = [i for i in plain if len(sources[i]["coordinates"]) == 1 and len(sources[i]["coordinates"][0]) > 3]
        rings = [sources[i]["coordinates"][0] for i in plain]
        points = list(chain.from_iterable(rings))
        if set(map(len, points)) == {2}:
            vertices = vertices_of(np.fromiter(chain.from_iterable(points), float, 2 * len(points)).reshape(-1, 2))
            owners = np.repeat(np.arange(len(rings)), [len(ring) for ring in rings])
            built[plain] = shapely.polygons(shapely.linearrings(vertices, indices=owners))
    return [
        attempt(_geometry, source) if source and done is None else done
        for done, source in zip(built.tolist(), sources, strict=True)
    ]


def _geometry(source: dict[str, Any]) -> shapely.Geometry:
    coordinates: Any = source.get("coordinates")
    match source["type"]:
        case "Point":
            return dots([coordinates])
        case "MultiPoint":
            return dots(coordinates)
        case "LineString":
            return line(coordinates)
        case "MultiLineString":
            return shapely.MultiLineString([line(part) for part in coordinates])
        case "Polygon":
            return _with_holes(coordinates)
        case "MultiPolygon":
            return shapely.MultiPolygon([_with_holes(part) for part in coordinates])
        case "GeometryCollection":
            return shapely.GeometryCollection([_geometry(part) for part in source["geometries"]])
    raise ValueError("not a geometry")


def _with_holes(rings: list[Any]) -> shapely.Polygon:
    return shapely.Polygon(polygon(rings[0]).exterior, [vertices_of(hole) for hole in rings[1:]])
