"""Drawn Romanowsky smears at 0.19 µm/px, with known cells."""

import cv2
import numpy as np

from cellseg_desktop.training.samples import Sample

UM_PER_PX = 0.19
GLASS, RED_CELL, CYTOPLASM, CHROMATIN = (236, 230, 228), (208, 165, 170), (150, 140, 205), (80, 35, 135)


def drawn_smear(cells, width=256, height=256, red_cells=12, seed=0):
    """A sample with red cells, and a nucleated cell for each (x, y, radius, nucleus radius)."""
    random = np.random.default_rng(seed)
    rgb = np.full((height, width, 3), GLASS, np.uint8)
    labels, nuclei = np.zeros((height, width), np.int32), np.zeros((height, width), np.uint8)
    for x, y in random.integers(0, (width, height), (red_cells, 2)).tolist():
        cv2.circle(rgb, (x, y), 18, RED_CELL, -1)
        cv2.circle(rgb, (x, y), 7, (222, 198, 198), -1)
    for label, (x, y, radius, nucleus) in enumerate(cells, start=1):
        cv2.circle(rgb, (x, y), radius, CYTOPLASM, -1)
        cv2.circle(rgb, (x, y), radius, (120, 110, 190), 1)
        cv2.circle(rgb, (x, y), nucleus, CHROMATIN, -1)
        cv2.circle(labels, (x, y), radius, label, -1)
        cv2.circle(nuclei, (x, y), nucleus, 1, -1)
    grain = cv2.GaussianBlur(random.normal(0, 50, (height, width)), (0, 0), 1.5) * (0.1 + 0.3 * (labels > 0) + nuclei)
    rgb = cv2.GaussianBlur((rgb + grain[..., None]).clip(0, 255).astype(np.uint8), (0, 0), 0.9)
    return Sample("drawn", rgb, labels, UM_PER_PX, nuclei=nuclei > 0)
