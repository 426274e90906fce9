import subprocess
import sys
import threading
import time

import psutil
import pytest

from cellseg_desktop import Review, count_cells, open_slide
from cellseg_desktop.geometry import Box
from cellseg_desktop.jobs import count_job
from cellseg_desktop.jobs.count_job import CountJob
from cellseg_desktop.jobs.probe import find_cells_in, warm_up
from cellseg_desktop.jobs.worker import shared_worker
from tests.support.slides import tissue, write_slide


@pytest.fixture(scope="module", autouse=True)
def no_worker_left():
    yield
    shared_worker().close()


@pytest.fixture
def opened(tmp_path):
    """A review and its slide, which has eight tiles."""
    path = write_slide(tmp_path / "slide.tif", tissue(3200, 1100), um_per_px=0.5, compression=None)
    with open_slide(path) as slide, Review.open_or_create(tmp_path / "slide.cellseg", slide) as review:
        yield review, slide


def finished(job):
    job.start()
    return job.wait(120)


def test_a_job_finds_what_the_python_api_finds_and_reports_its_progress(opened, tmp_path):
    progress, ended = [], threading.Event()

    outcome = finished(CountJob(*opened, "section", on_progress=progress.append, on_finished=lambda _: ended.set()))

    with count_cells(opened[1], "section", review=tmp_path / "other.cellseg") as expected:
        assert outcome.cells == opened[0].cell_count == expected.cell_count > 0
    assert ended.is_set()
    assert progress[-1].done == progress[-1].total > 1
    assert progress[-1].device


@pytest.mark.parametrize("is_moving", [True, False])
@pytest.mark.parametrize("cores", [2, 3])
def test_two_cores_are_left_free_only_while_the_view_moves(opened, monkeypatch, cores, is_moving):
    submit, sent, at_once = shared_worker().submit, [], []

    def watched(*arguments):
        sent.append(submit(*arguments))
        at_once.append(sum(not each.done() for each in sent))
        return sent[-1]

    monkeypatch.setattr(shared_worker(), "submit", watched)
    monkeypatch.setattr(count_job, "usual_threads", lambda: cores)
    monkeypatch.setattr(count_job, "LONGEST_PAUSE_SECONDS", 0.05)
    monkeypatch.setattr(count_job, "MOVING_SECONDS", 1000 * is_moving)
    job = CountJob(*opened, "section", Box(0, 0, 3200, 100))
    job.set_focus(0, 0)

    assert finished(job).cells > 0
    assert (max(at_once) == 1) == is_moving


def test_cancelling_keeps_what_is_done(opened):
    job = CountJob(*opened, "section", on_progress=lambda now: now.done and job.cancel())

    outcome = finished(job)

    assert outcome.cancelled
    assert opened[0].cell_count == outcome.cells > 0
    assert not opened[0].runs[0].complete


def test_a_killed_worker_ends_the_count_with_a_message_and_the_next_count_goes_on(opened):
    def kill_worker(now):
        if now.done == 1:
            psutil.Process(shared_worker().pid).kill()

    killed = finished(CountJob(*opened, "section", on_progress=kill_worker))
    assert "counting process stopped" in str(killed.error)
    assert killed.cells

    resumed = finished(CountJob(*opened, "section"))

    assert resumed.error is None
    assert opened[0].runs[-1].complete
    assert opened[0].cell_count == pytest.approx(killed.cells + resumed.cells, abs=50)


def test_a_slide_that_vanishes_and_an_unknown_model_end_with_a_message(tmp_path):
    path = write_slide(tmp_path / "gone.tif", tissue(300, 200), um_per_px=0.5)
    with open_slide(path) as slide, Review.open_or_create(tmp_path / "gone.cellseg", slide) as review:
        assert "nonesuch" in str(finished(CountJob(review, slide, "nonesuch")).error)
        slide.close()
        path.unlink()

        assert "gone.tif" in str(finished(CountJob(review, slide, "section")).error)


def test_a_probe_finds_the_cells_of_a_box_without_storing_them(opened):
    review, slide = opened
    box = Box(200, 200, 100, 100)
    warm_up(slide, "section").result(120)

    wary, usual, eager = (find_cells_in(review, slide, "section", box, each).result(60) for each in (0, 0.5, 1))

    assert 0 < len(wary) <= len(usual) <= len(eager)
    assert box.padded(5).holds(usual.outlines.centres()).all()
    assert review.cell_count == 0


def test_the_worker_yields_the_cpu_opens_no_port_and_ends_when_its_parent_is_killed(opened):
    script = (
        "import sys, time; from cellseg_desktop import open_slide; from cellseg_desktop.jobs import probe, worker;"
        "probe.warm_up(open_slide(sys.argv[1]), 'section').result();"
        "print(worker.shared_worker().pid, 'onnxruntime' in sys.modules, flush=True); time.sleep(100)"
    )
    with subprocess.Popen([sys.executable, "-c", script, opened[1].path], stdout=subprocess.PIPE, text=True) as parent:
        try:
            pid, parent_runs_models = parent.stdout.readline().split()
            worker = psutil.Process(int(pid))
            assert parent_runs_models == "False"
            assert worker.nice() > psutil.Process().nice() or worker.nice() == 19
            assert not worker.net_connections("inet")
        finally:
            parent.kill()

    deadline = time.monotonic() + 20
    while _is_alive(worker) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not _is_alive(worker)


def _is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
