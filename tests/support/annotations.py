"""Small annotation files, in the layouts that other tools write."""

import json

from cellseg_desktop.exchange.reading import read_picture

ASAP = """<?xml version="1.0"?>
<ASAP_Annotations><Annotations>
<Annotation Name="first" Type="Polygon" PartOfGroup="blast"><Coordinates>
<Coordinate Order="0" X="10,5" Y="10"/><Coordinate Order="2" X="30,5" Y="30"/>
<Coordinate Order="1" X="30,5" Y="10"/><Coordinate Order="3" X="10,5" Y="30"/></Coordinates></Annotation>
<Annotation Name="round" Type="Spline" PartOfGroup="None"><Coordinates>
<Coordinate Order="0" X="50" Y="40"/><Coordinate Order="1" X="60" Y="50"/>
<Coordinate Order="2" X="50" Y="60"/><Coordinate Order="3" X="40" Y="50"/></Coordinates></Annotation>
<Annotation Name="dot" Type="Dot" PartOfGroup="None"><Coordinates><Coordinate Order="0" X="5" Y="6"/></Coordinates>
</Annotation></Annotations>
<AnnotationGroups><Group Name="blast" Color="#64FE2E"/></AnnotationGroups></ASAP_Annotations>"""

APERIO = """<Annotations><Annotation Name="marrow" LineColor="255"><Regions>
<Region Type="2" Text="oval" NegativeROA="0"><Vertices><Vertex X="0" Y="0"/><Vertex X="40" Y="20"/></Vertices></Region>
<Region Type="Rectangle" NegativeROA="1"><Vertices><V X="1" Y="40"/><V X="10" Y="1"/></Vertices></Region>
<Region Type="4"><Vertices><Vertex X="0" Y="0"/><Vertex X="30" Y="40"/></Vertices></Region>
</Regions></Annotation></Annotations>"""

COCO = {
    "images": [{"id": 1, "file_name": "in/a.png", "width": 5, "height": 10}, {"id": 2, "file_name": "b.png"}],
    "categories": [{"id": 7, "name": "blast"}],
    "annotations": [
        {"image_id": 1, "category_id": 7, "segmentation": [[0, 0, 4, 0, 4, 2, 0, 2]]},
        {"image_id": 1, "category_id": 7, "segmentation": {"size": [10, 5], "counts": [12, 3, 7, 2, 26]}},
        {"image_id": 1, "category_id": 7, "segmentation": {"size": [10, 5], "counts": "<37Oc0"}},
        {"image_id": 1, "category_id": 7, "segmentation": {"size": [10, 5], "counts": [8, 4, 38]}},
        {"image_id": 2, "category_id": 7, "segmentation": [], "bbox": [1, 2, 3, 4]},
    ],
}

VIA = {
    "a.png12": {
        "filename": "a.png",
        "regions": [
            {
                "shape_attributes": {"name": "ellipse", "cx": 50, "cy": 50, "rx": 20, "ry": 5, "theta": 1.5708},
                "region_attributes": {"comment": "odd", "Class": {"blast": True, "monocyte": False}},
            },
            {"shape_attributes": {"name": "polyline", "all_points_x": [0, 3, 3], "all_points_y": [0, 0, 4]}},
            {"shape_attributes": {"name": "rect", "x": 1, "y": 2, "width": 3, "height": 4}},
        ],
    }
}

LABELME = {
    "imagePath": "a.png",
    "shapes": [
        {"label": "blast", "shape_type": "circle", "points": [[20, 20], [23, 24]]},
        {"label": "blast", "shape_type": "rectangle", "points": [[9, 9], [1, 2]]},
        {"label": "blast", "shape_type": "point", "points": [[3, 4]]},
    ],
}


def square(x, y, side=10):
    return {"type": "Polygon", "coordinates": [[[x, y], [x + side, y], [x + side, y + side], [x, y + side], [x, y]]]}


def feature(geometry, kind="cell", class_name="blast", **members):
    properties = {"objectType": kind}
    if class_name:
        properties["classification"] = {"name": class_name, "color": [1, 2, 3]}
    return {"type": "Feature", "geometry": geometry, "properties": properties, **members}


def collection(*features):
    return {"type": "FeatureCollection", "features": list(features)}


def saved(folder, content, name="annotations"):
    path = folder / name
    content = json.dumps(content) if isinstance(content, dict | list) else content
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def shapes_in(path, image=None):
    return list(read_picture(path, "a.png", image).shapes)
