"""Nucleus masks for Romanowsky-stained cells, made by colour inside known cell outlines."""

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage.filters import threshold_otsu

# Chromatin absorbs green. Eosinophil granules and red cells absorb blue too, and basophilic cytoplasm absorbs red.
CHROMATIN_WEIGHTS = np.array([-0.1, 1.0, -0.55], np.float32)
FLARE = 12  # added to every level, so that noise in the darkest pixels does not dominate the density
LARGEST_NUCLEOLUS_PX = 80
SMALLEST_LOBE = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))


def nuclei_by_colour(image: NDArray[np.uint8], labels: NDArray[np.integer]) -> NDArray[np.bool_]:
    """Where the nuclei of these cells are, in a picture at about 0.2 µm/px."""
    smooth = cv2.GaussianBlur(image.astype(np.float32), (0, 0), 1.0)
    white = np.percentile(smooth[::2, ::2], 97, axis=(0, 1))
    chromatin = np.log((white + FLARE) / (smooth + FLARE)) @ CHROMATIN_WEIGHTS
    dark = np.zeros(labels.shape, bool)
    for cell_id, window in enumerate(ndimage.find_objects(labels), start=1):
        if window is not None:
            inside = labels[window] == cell_id
            values = chromatin[window][inside]
            # Some clear glass in the histogram keeps the cut out of a nucleus that fills its cell.
            cut = threshold_otsu(np.append(values, np.zeros(len(values) // 8)))
            dark[window] |= inside & (chromatin[window] > cut)
    gaps, _ = ndimage.label(~dark)
    dark |= (np.bincount(gaps.ravel()) <= LARGEST_NUCLEOLUS_PX)[gaps]
    return (cv2.morphologyEx(dark.astype(np.uint8), cv2.MORPH_OPEN, SMALLEST_LOBE) > 0) & (labels > 0)
