"""Running a model's network: its ONNX graph on the CPU, or torch in half precision on a GPU."""

import threading
from collections.abc import Callable

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from cellseg_desktop.errors import FileError
from cellseg_desktop.segmentation.devices import Device
from cellseg_desktop.segmentation.model_folder import Model

Runner = Callable[[NDArray[np.uint8]], list[NDArray[np.float32]]]


class Network:
    """From uint8 RGB (N, H, W, 3) to the network's outputs. Several threads may call it at once."""

    def __init__(self, model: Model, name: str, device: Device) -> None:
        self._model, self._name, self._device = model, name, device
        self._runners: dict[str, Runner] = {}
        self._loading = threading.Lock()

    def __call__(self, batch: NDArray[np.uint8]) -> list[NDArray[np.float32]]:
        batch = np.ascontiguousarray(batch)
        if (kind := self._device.kind) != "cpu":
            try:
                return self._runner(kind)(batch)
            except FileError:
                raise
            except Exception as error:  # drivers and torch raise many kinds
                self._device.fall_back(error)
        return self._runner("cpu")(batch)

    def _runner(self, kind: str) -> Runner:
        with self._loading:
            if kind not in self._runners:
                self._runners[kind] = self._load(kind)
            return self._runners[kind]

    def _load(self, kind: str) -> Runner:
        if kind == "cpu":
            return _CpuRunner(self._model, self._name)
        from cellseg_desktop.segmentation.gpu import GpuRunner

        return GpuRunner(self._model, self._name, kind)


class _CpuRunner:
    """Each call stays on its own thread: one tile per core is faster than every core on one tile."""

    def __init__(self, model: Model, name: str) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # it would plan, and keep, a block for each shape of tile
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(model.graph_path(name), options, ["CPUExecutionProvider"])
        except Exception as error:  # its errors share no other base
            raise FileError(model.folder, f"the network '{name}' is damaged: {error}") from error

    def __call__(self, batch: NDArray[np.uint8]) -> list[NDArray[np.float32]]:
        return list(self._session.run(None, {"rgb": batch}))
