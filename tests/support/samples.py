"""Small drawn training samples, and the maps that a perfect network would give for them."""

import cv2
import numpy as np

from cellseg_desktop.segmentation.maps import OFFSET_UNIT
from cellseg_desktop.training.fields import distance_inside
from cellseg_desktop.training.samples import Sample


def disc_labels(size, discs):
    """A label for each (x, y, radius); where discs overlap, a pixel goes to the nearer centre."""
    rows, columns = np.indices((size, size)) + 0.5
    reach = np.stack([np.hypot(columns - x, rows - y) / radius for x, y, radius in discs])
    return np.where(reach.min(0) < 1, reach.argmin(0) + 1, 0).astype(np.int32)


def drawn_sample(seed=0, size=96, um_per_px=0.5, radius=6):
    random = np.random.default_rng(seed)
    places = np.arange(2 * radius, size - radius, 4 * radius)
    discs = [(x + random.uniform(-4, 4), y + random.uniform(-4, 4), radius) for x in places for y in places]
    labels = disc_labels(size, discs)
    rgb = np.where(labels[..., None] > 0, (70, 40, 125), (232, 170, 205)) + random.normal(0, 4, (size, size, 3))
    return Sample(f"drawn{seed}", rgb.clip(0, 255).astype(np.uint8), labels, um_per_px, slide=f"slide{seed}")


def write_set(folder, samples):
    for kind in ("images", "labels"):
        (folder / kind).mkdir(parents=True)
    for sample in samples:
        cv2.imwrite(folder / "images" / f"{sample.name}.png", sample.rgb[..., ::-1])
        cv2.imwrite(folder / "labels" / f"{sample.name}.png", sample.labels.astype(np.uint16))
    return folder


def perfect_maps(labels):
    maps = np.zeros((4, *labels.shape), np.float32)
    maps[0], maps[1] = np.where(labels > 0, 6, -6), -6
    distance = distance_inside(labels)
    for cell in np.unique(labels[labels > 0]):
        rows, columns = np.nonzero(labels == cell)
        depth = 0.95 * distance[rows, columns] / distance[rows, columns].max()
        offsets = np.array([columns.mean() - columns, rows.mean() - rows]) / OFFSET_UNIT
        maps[1:, rows, columns] = np.log(depth / (1 - depth)), *offsets
    return maps
