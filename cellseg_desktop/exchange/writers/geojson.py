"""GeoJSON that QuPath opens."""

from collections.abc import Iterator
from math import isfinite
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from shapely.geometry import mapping

from cellseg_desktop.exchange.progress import OnProgress, watched_chunks
from cellseg_desktop.exchange.shapes import IGNORED_CLASS, rgb_of
from cellseg_desktop.exchange.writers.rings import closed_rings
from cellseg_desktop.geometry import Outlines
from cellseg_desktop.review import Cells, Region, ReviewView, State

_GREY = "#b4b4b4"


def write_geojson(review: ReviewView, path: Path, on_progress: OnProgress) -> None:
    with path.open("wb") as file:
        file.write(b'{"type":"FeatureCollection","features":[\n')
        separator = b""
        for features in _feature_batches(review, on_progress):
            lines = (orjson.dumps(feature, option=orjson.OPT_SERIALIZE_NUMPY) for feature in features)
            file.write(separator + b",\n".join(lines))
            separator = b",\n"
        file.write(b"\n]}\n")


def _feature_batches(review: ReviewView, on_progress: OnProgress) -> Iterator[Iterator[dict[str, Any]]]:
    if review.regions:
        yield (_region_feature(region, review) for region in review.regions)
    for cells in watched_chunks(review, on_progress):
        yield _cell_features(cells, review)


def _region_feature(region: Region, review: ReviewView) -> dict[str, Any]:
    properties: dict[str, Any] = {"objectType": "annotation", "name": region.name}
    if class_name := region.class_name or ("" if region.included else IGNORED_CLASS):
        properties["classification"] = {"name": class_name, "color": rgb_of(region.notes.get("colour", _GREY))}
    own = {"counting": "included" if region.included else "excluded", "kind": region.kind, "role": region.role}
    properties["metadata"] = region.notes.get("metadata", {}) | own
    identifier = review.region_uuid(region)
    return {"type": "Feature", "id": identifier, "geometry": mapping(region.shape), "properties": properties}


def _cell_features(cells: Cells, review: ReviewView) -> Iterator[dict[str, Any]]:
    classes = {key: {"name": each.name, "color": rgb_of(each.colour)} for key, each in review.contents.classes.items()}
    states = {state.value: {"state": state.name.lower()} for state in State}
    columns = zip(
        review.uuids_of(cells),
        _geometries(cells.outlines),
        _geometries(cells.nuclei),
        cells.class_ids.tolist(),
        cells.confidence.astype(float).round(3).tolist(),
        cells.state.tolist(),
        strict=True,
    )
    for index, (identifier, outline, nucleus, class_id, confidence, state) in enumerate(columns):
        geometry = outline or {"type": "Point", "coordinates": cells.centres[index].tolist()}
        feature = {"type": "Feature", "id": identifier, "geometry": geometry}
        if nucleus:
            feature["nucleusGeometry"] = nucleus
        feature["properties"] = {
            "objectType": "cell" if outline else "detection",
            "classification": classes[class_id],
            "measurements": {"Confidence": confidence} if isfinite(confidence) else {},
            "metadata": states[state],
        }
        yield feature


def _geometries(outlines: Outlines) -> list[dict[str, Any] | None]:
    geometries = [{"type": "Polygon", "coordinates": rings} if rings else None for rings in closed_rings(outlines)]
    complex_ones = np.flatnonzero(np.diff(outlines.first_ring) > 1)
    for index, shape in zip(complex_ones, outlines.take(complex_ones).shapes(), strict=True):
        geometries[index] = mapping(shape)
    return geometries
