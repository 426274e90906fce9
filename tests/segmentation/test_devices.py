import sys
from types import SimpleNamespace

import numpy as np
import pytest

from cellseg_desktop import count_cells
from cellseg_desktop.errors import CellsegError, FileError
from cellseg_desktop.jobs import tasks
from cellseg_desktop.segmentation import devices
from cellseg_desktop.segmentation.devices import Device, choose_device
from cellseg_desktop.segmentation.model_folder import find_model, load_model
from cellseg_desktop.segmentation.runtime import Network
from tests.support.counting import drawn, lattice
from tests.support.slides import tissue, write_slide

PICTURES = drawn(96, 64, lattice(96, 64))[None]


def test_without_a_gpu_auto_is_the_cpu_and_asking_for_one_is_refused(monkeypatch):
    monkeypatch.setattr(devices, "_gpu_kind", lambda: None)

    assert choose_device("auto").label == "CPU"
    with pytest.raises(CellsegError, match="device cuda"):
        choose_device("cuda")


def test_a_gpu_that_runs_out_of_memory_hands_over_to_the_cpu_and_says_so(monkeypatch):
    def exhausted(batch):
        raise RuntimeError("CUDA out of memory. Tried to allocate 2 GiB")

    model, device = find_model("section"), Device("cuda")
    network = Network(model, "outlines", device)
    monkeypatch.setitem(network._runners, "cuda", exhausted)

    maps = network(PICTURES)[0]

    assert np.array_equal(maps, Network(model, "outlines", Device())(PICTURES)[0])
    assert device.label == "CPU"
    assert "(CUDA out of memory)" in device.failure


def test_a_gpu_that_fails_to_start_leaves_the_whole_count_to_the_cpu(tmp_path, monkeypatch, caplog):
    def no_driver(*_):
        raise RuntimeError("The NVIDIA driver on your system is too old. Please update it")

    monkeypatch.setattr(devices, "_gpu_kind", lambda: "cuda")
    monkeypatch.setattr(tasks, "_finders", {})
    monkeypatch.setitem(sys.modules, "cellseg_desktop.segmentation.gpu", SimpleNamespace(GpuRunner=no_driver))
    path, steps = write_slide(tmp_path / "a.tif", tissue(256, 256), um_per_px=0.5), []

    with count_cells(path, "section", on_progress=steps.append) as review:
        assert review.cell_count
        assert review.runs[0].complete

    assert steps[-1].device == "CPU"
    assert "(The NVIDIA driver on your system is too old), so the count went on with the CPU" in caplog.text


def test_the_half_precision_path_for_gpus_agrees_with_the_graph():
    from cellseg_desktop.segmentation.gpu import GpuRunner

    model = find_model("section")

    halves = GpuRunner(model, "outlines", "cpu")(PICTURES)[0]

    assert halves == pytest.approx(Network(model, "outlines", Device())(PICTURES)[0], abs=0.1, rel=0.02)


@pytest.mark.parametrize("name", ["outlines.onnx", "outlines.safetensors"])
def test_a_model_with_a_file_cut_short_is_named_as_damaged(tmp_path, name):
    for path in find_model("section").folder.iterdir():
        (tmp_path / path.name).write_bytes(path.read_bytes()[: 1000 if path.name == name else None])

    with pytest.raises(FileError, match="is damaged"):
        Network(load_model(tmp_path), "outlines", Device())(PICTURES)
