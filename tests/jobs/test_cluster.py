"""A real scheduler and real workers, each a process of its own that listens on loopback only."""

import json
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import replace

import psutil
import pytest

from cellseg_desktop import Review
from cellseg_desktop.cli.app import run
from cellseg_desktop.errors import FileError
from cellseg_desktop.jobs import cluster
from cellseg_desktop.jobs.batch import Batch
from cellseg_desktop.jobs.count import Settings
from cellseg_desktop.jobs.homes import OutputFolder
from cellseg_desktop.segmentation.model_folder import find_model
from tests.support.slides import tissue, write_slide

distributed = pytest.importorskip("distributed")
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
START_SECONDS, TILE = 120, 128


@pytest.fixture
def dask(tmp_path):
    """The scheduler's address, its process, and the processes of two workers."""
    with ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *map(str, arguments), *LOOPBACK]
            process = stack.enter_context(subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        record = tmp_path / "scheduler.json"
        scheduler = start("scheduler", "--port", 0, "--scheduler-file", record, "--idle-timeout", "200s")
        deadline = time.monotonic() + START_SECONDS
        while not (record.exists() and record.read_text().endswith("}")):
            assert time.monotonic() < deadline and scheduler.poll() is None
            time.sleep(0.1)
        address = json.loads(record.read_text())["address"]
        options = "--nthreads", 1, "--no-nanny", "--death-timeout", START_SECONDS, "--local-directory", tmp_path
        workers = [start("worker", address, *options) for _ in range(2)]
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, START_SECONDS)
        yield address, scheduler, workers


def count(slides, out, *options):
    settings = "--model", "section", "--device", "cpu", "--tile-size", TILE, "--out", out
    return run(["count", *map(str, (*slides, *settings, *options))])


def batch(slides, out, workers, on_progress):
    settings = Settings(find_model("section"), "cpu", TILE, workers.threads)
    results = Batch(slides, OutputFolder(out, slides), settings, on_progress=on_progress).run(workers.submit)
    return [result.outcome for result in results]


def cells_in(path):
    with Review.open(path, read_only=True) as review:
        cells = review.cells_in(review.slide.box)
        return sorted(zip((shape.wkb for shape in cells.shapes()), cells.class_ids.tolist(), strict=True))


def test_a_cluster_finds_the_very_cells_of_a_local_count_whatever_dies(tmp_path, dask, capsys):
    address, scheduler, workers = dask
    wide = write_slide(tmp_path / "wide.tif", tissue(768, 256), um_per_px=0.5)
    slides = [wide, write_slide(tmp_path / "small.tif", tissue(200, 160), um_per_px=0.5)]
    (bad := tmp_path / "bad.png").write_text("not a picture")
    sockets = [each for process in (scheduler, *workers) for each in psutil.Process(process.pid).net_connections()]
    assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}
    assert count(slides, tmp_path / "local") == 0
    expected = cells_in(tmp_path / "local/wide.cellseg")
    assert expected

    assert count([*slides, bad], tmp_path / "whole", "--scheduler", address) == 1
    assert "bad.png" in capsys.readouterr().err
    assert (tmp_path / "whole/counts.csv").read_text() == (tmp_path / "local/counts.csv").read_text()
    assert cells_in(tmp_path / "whole/wide.cellseg") == expected

    def killing(process):
        return lambda _, progress: progress.done == 2 and process.kill()

    with cluster.connect(address) as both:
        assert both.threads == 2
        assert [outcome.error for outcome in batch([wide], tmp_path / "killed", both, killing(workers[0]))] == [None]
        assert workers[0].poll() is not None
        assert cells_in(tmp_path / "killed/wide.cellseg") == expected

        (lost,) = batch([wide], tmp_path / "lost", both, killing(scheduler))
    assert "was lost; finished work is kept" in str(lost.error)
    assert 0 < len(cells_in(tmp_path / "lost/wide.cellseg")) < len(expected)
    assert count([wide], tmp_path / "lost") == 0
    assert len(cells_in(tmp_path / "lost/wide.cellseg")) == pytest.approx(len(expected), abs=1)


def test_a_scheduler_that_does_not_answer_is_named_in_one_line(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"

        assert count([write_slide(tmp_path / "a.tif")], tmp_path / "out", "--scheduler", address) == 1

    (line,) = capsys.readouterr().err.splitlines()
    assert f"{address}: no Dask scheduler" in line


def test_a_worker_finds_the_same_model_elsewhere_and_refuses_any_other(tmp_path):
    model = find_model("section")
    changed = replace(model, card=replace(model.card, um_per_px=3))

    assert cluster._own_copy(tmp_path / "another machine", model.hash) == model
    with pytest.raises(FileError, match="a worker lacks this model"):
        cluster._own_copy(model.folder, changed.hash)
