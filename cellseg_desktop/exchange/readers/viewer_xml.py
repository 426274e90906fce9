"""The XML of the slide viewers ASAP, Aperio ImageScope and HALO."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError

import numpy as np
import shapely
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from cellseg_desktop.errors import FileError
from cellseg_desktop.exchange.shapes import (
    Role,
    Shape,
    attempt,
    bezier,
    dots,
    ellipse_within,
    hex_colour,
    line,
    polygon,
    rectangle,
    vertices_of,
)

MAX_BYTES = 1 << 30
MAX_DEPTH = 64


def _spline(points: Any) -> shapely.Polygon:
    """The closed centripetal Catmull-Rom curve that ASAP draws through the points."""
    knots = vertices_of(points)
    knots = knots[(knots != np.roll(knots, 1, 0)).any(1)][:, None]
    chords = np.roll(knots, -1, 0) - knots
    spans = np.linalg.norm(chords, axis=2, keepdims=True) ** 0.5
    speeds, spans_before = chords / spans, np.roll(spans, 1, 0)
    tangents = (np.roll(speeds, 1, 0) * spans + speeds * spans_before) / (spans + spans_before)
    ends, end_tangents = np.roll(knots, -1, 0), np.roll(tangents, -1, 0)
    return polygon(bezier([knots, knots + tangents * spans / 3, ends - end_tangents * spans / 3, ends]).reshape(-1, 2))


_BUILDERS: dict[str, Callable[[Any], shapely.Geometry]] = {
    **dict.fromkeys(["0", "polygon"], polygon),
    **dict.fromkeys(["1", "rectangle"], rectangle),
    **dict.fromkeys(["2", "ellipse"], ellipse_within),
    **dict.fromkeys(["3", "4", "ruler", "measurement"], line),
    **dict.fromkeys(["5", "pointset", "pin"], dots),
    "dot": lambda points: dots(points[:1]),
    "spline": _spline,
}


def read_viewer_xml(path: Path) -> Iterator[Shape]:
    if path.stat().st_size > MAX_BYTES:
        raise FileError(path, f"is larger than {MAX_BYTES >> 30} GB, the limit for XML")
    asap_shapes, asap_colours = [], {}
    for element, parents in _closed_elements(path):
        if element.tag == "Region" and len(parents) > 1:
            yield _layer_region(element, layer=parents[1])
        elif element.tag == "Annotation" and parents[0].tag == "ASAP_Annotations":
            asap_shapes.append(_asap_annotation(element))
        elif element.tag == "Group":
            asap_colours[element.get("Name")] = element.get("Color", "")
        else:
            continue
        element.clear()
    # ASAP lists its groups after their members.
    for shape in asap_shapes:
        colour = asap_colours.get(shape.class_name, "").lower()
        shape.colour = colour if re.fullmatch("#[0-9a-f]{6}", colour) else ""
        yield shape


def _closed_elements(path: Path) -> Iterator[tuple[Element, list[Element]]]:
    """Each element below the root once it is complete, with the elements around it."""
    parents: list[Element] = []
    try:
        with path.open("rb") as file:
            for event, element in iterparse(file, ("start", "end")):
                element.tag = element.tag.rpartition("}")[2]
                if event == "end":
                    parents.pop()
                    if parents:
                        yield element, parents
                    continue
                if not parents and element.tag not in ("ASAP_Annotations", "Annotations"):
                    raise FileError(path, "is XML, but not the annotations of ASAP, Aperio ImageScope or HALO")
                parents.append(element)
                if len(parents) > MAX_DEPTH:
                    raise FileError(path, f"nests deeper than {MAX_DEPTH} levels, which is the limit")
    except DefusedXmlException as error:
        raise FileError(path, "declares XML entities, which are not expanded") from error
    except ParseError as error:
        raise FileError(path, f"is not valid XML: {error}") from error


def _asap_annotation(annotation: Element) -> Shape:
    group = annotation.get("PartOfGroup", "None")
    geometry = attempt(_geometry, annotation.get("Type", "polygon"), annotation.findall("Coordinates/*"))
    return Shape(geometry, "" if group == "None" else group, name=annotation.get("Name", ""))


def _layer_region(region: Element, layer: Element) -> Shape:
    geometry = attempt(_geometry, region.get("Type", "0"), region.findall("Vertices/*"))
    shape = Shape(geometry, layer.get("Name", ""), name=region.get("Text", ""))
    if (colour := layer.get("LineColor", "")).isdecimal():
        shape.colour = hex_colour(int(colour), int(colour) >> 8, int(colour) >> 16)
    if region.get("NegativeROA", "0").lower() in ("1", "true"):
        shape.role, shape.included = Role.REGION, False
    return shape


def _geometry(kind: str, vertices: list[Element]) -> shapely.Geometry:
    in_order = sorted(vertices, key=lambda vertex: _number(vertex.get("Order", "0")))
    points = [(_number(vertex.attrib["X"]), _number(vertex.attrib["Y"])) for vertex in in_order]
    return _BUILDERS[kind.lower()](points)


def _number(text: str) -> float:
    """ASAP writes a decimal comma on computers that are set to one."""
    return float(text.replace(",", "."))
