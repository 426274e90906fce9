"""Where networks run."""

import ctypes
import platform
import sys
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from cellseg_desktop.errors import CellsegError

_LABELS = {"cpu": "CPU", "cuda": "NVIDIA GPU", "mps": "Apple GPU"}


@dataclass
class Device:
    """Shared by a method's networks, so that they all leave a GPU that has failed."""

    kind: str = "cpu"
    failure: str | None = None  # a sentence for the user

    @property
    def label(self) -> str:
        return _LABELS[self.kind]

    def fall_back(self, error: Exception) -> None:
        cause = str(error).strip().partition("\n")[0].partition(". ")[0] or type(error).__name__
        self.kind, self.failure = "cpu", f"The GPU failed ({cause}), so the count went on with the CPU."


def choose_device(wanted: str) -> Device:
    """The device for "auto", "cpu", "cuda" or "mps". Torch is not asked: importing it takes longer than most counts."""
    if wanted == "cpu":
        return Device()
    gpu = _gpu_kind()
    if wanted not in ("auto", gpu):
        raise CellsegError(f"device {wanted}: this computer has no such GPU that PyTorch can use")
    return Device(gpu or "cpu")


def _gpu_kind() -> str | None:
    if sys.platform == "darwin":
        return "mps" if platform.machine() == "arm64" else None
    return "cuda" if _has_nvidia_gpu() and _torch_has_cuda() else None


def _has_nvidia_gpu() -> bool:
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return bool(driver.cuInit(0) == 0)


def _torch_has_cuda() -> bool:
    spec = find_spec("torch")
    return bool(spec and spec.origin and any(Path(spec.origin).with_name("lib").glob("*torch_cuda*")))
