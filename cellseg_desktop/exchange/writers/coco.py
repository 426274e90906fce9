"""COCO JSON: one annotation for each cell."""

from pathlib import Path
from typing import Any

import numpy as np
import orjson
import shapely

from cellseg_desktop.exchange.progress import OnProgress, watched_chunks
from cellseg_desktop.exchange.shapes import rgb_of
from cellseg_desktop.exchange.writers.rings import closed_rings
from cellseg_desktop.geometry import Box, Outlines
from cellseg_desktop.geometry.masks import paint_labels
from cellseg_desktop.geometry.mend import polygons_in
from cellseg_desktop.review import ReviewView


def write_coco(review: ReviewView, path: Path, on_progress: OnProgress) -> None:
    numbers = {class_id: number for number, class_id in enumerate(review.contents.classes, 1)}
    head = {
        "info": {"description": f"Cells of {review.slide.label}"},
        "images": [
            {
                "id": 1,
                "file_name": review.slide.label,
                "width": review.slide.box.width,
                "height": review.slide.box.height,
            }
        ],
        "categories": [
            {"id": numbers[class_id], "name": each.name, "supercategory": "cell", "color": rgb_of(each.colour)}
            for class_id, each in review.contents.classes.items()
        ],
    }
    with path.open("wb") as file:
        file.write(orjson.dumps(head)[:-1] + b',"annotations":[')
        separator = b"\n"
        for cells in watched_chunks(review, on_progress):
            for index, rings in enumerate(closed_rings(cells.outlines)):
                left, top, right, bottom = cells.bounds[index].tolist() if rings else cells.centres[index].tolist() * 2
                segmentation: Any = [ring[:-1].ravel() for ring in rings]
                if len(rings) > 1 and _has_holes(outline := cells.outlines.take(np.array([index]))):
                    segmentation = _run_lengths(outline, review.slide.box)
                annotation = {
                    "id": cells.ids[index],
                    "image_id": 1,
                    "category_id": numbers[cells.class_ids[index]],
                    "segmentation": segmentation,
                    "area": cells.areas[index],
                    "bbox": [left, top, right - left, bottom - top],
                    "iscrowd": 0,
                }
                file.write(separator + orjson.dumps(annotation, option=orjson.OPT_SERIALIZE_NUMPY))
                separator = b",\n"
        file.write(b"\n]}\n")


def _has_holes(outline: Outlines) -> bool:
    return bool(shapely.get_num_interior_rings(polygons_in(outline.shapes()[0])).any())


def _run_lengths(outline: Outlines, image: Box) -> dict[str, Any]:
    """COCO's polygons cannot have holes; its masks can."""
    box = Box.around(*outline.bounds()[0].tolist()).intersection(image)
    columns, rows = np.nonzero(np.diff(paint_labels(outline, box).T, prepend=0, append=0))
    edges = (columns + box.x) * image.height + rows + box.y
    return {"size": [image.height, image.width], "counts": np.diff(edges, prepend=0, append=image.area).tolist()}
