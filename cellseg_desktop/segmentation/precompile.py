"""Run at set-up, so that a person's first count does not wait for numba."""

import numpy as np

from cellseg_desktop.segmentation.maps import MapLayout
from cellseg_desktop.segmentation.watershed import Separation, separate_cells

if __name__ == "__main__":
    layout = MapLayout(classes=2, nucleus=True)
    separate_cells(np.ones((layout.total, 8, 8), np.float32), layout, Separation())
