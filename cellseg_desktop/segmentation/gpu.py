"""A network on a GPU."""

import threading

import numpy as np
import torch
from numpy.typing import NDArray

from cellseg_desktop.segmentation.model_folder import Model
from cellseg_desktop.segmentation.weights import load_network


class GpuRunner:
    """Threads take turns on the GPU, and read and separate their tiles meanwhile."""

    def __init__(self, model: Model, name: str, kind: str) -> None:
        self._kind = kind
        self._network = load_network(model, name).to(kind, torch.float16)
        self._turn = threading.Lock()

    def __call__(self, batch: NDArray[np.uint8]) -> list[NDArray[np.float32]]:
        pictures = torch.tensor(batch)
        with self._turn, torch.inference_mode():
            outputs = self._network(pictures.to(self._kind))
            halves = [output.contiguous().cpu() for output in (outputs if isinstance(outputs, tuple) else [outputs])]
        arrays = [half.float().numpy() for half in halves]
        if not all(np.isfinite(array).all() for array in arrays):
            raise FloatingPointError("its half-precision numbers overflowed")
        return arrays
