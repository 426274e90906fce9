import time

import psutil
import pytest

from cellseg_desktop import open_slide
from cellseg_desktop.errors import FileError
from cellseg_desktop.jobs import requests
from cellseg_desktop.jobs.requests import Request, perform
from tests.support.counting import drawn, saved


def request_for(path, task=lambda slide: slide):
    with open_slide(path) as slide:
        return Request.of(task, slide)


def held_open(folder):
    return {file.path for file in psutil.Process().open_files() if file.path.startswith(str(folder))}


def test_a_slide_stays_open_between_tasks_and_is_let_go_when_they_stop(tmp_path, monkeypatch):
    request = request_for(saved(tmp_path / "a.tif", drawn(64, 64)))
    first = perform(request)
    assert held_open(tmp_path)
    monkeypatch.setattr(requests, "IDLE_SECONDS", 0.01)

    assert perform(request) is first

    deadline = time.monotonic() + 10
    while held_open(tmp_path) and time.monotonic() < deadline:
        time.sleep(0.01)
    assert not held_open(tmp_path)


def test_a_run_of_small_pictures_keeps_few_open_but_never_closes_one_in_use(tmp_path):
    def do_others_meanwhile(slide):
        for number in range(20):
            perform(request_for(saved(tmp_path / f"{number}.tif", drawn(16 + number, 16))))
        return slide.thumbnail(64).shape

    assert perform(request_for(saved(tmp_path / "a.tif", drawn(64, 64)), do_others_meanwhile)) == (64, 64, 3)
    assert len(held_open(tmp_path)) < 10


def test_a_file_that_was_replaced_is_not_counted_in_its_place(tmp_path):
    request = request_for(saved(tmp_path / "a.tif", drawn(64, 64)))
    saved(tmp_path / "a.tif", drawn(64, 64, [(30, 30, 9)]))

    with pytest.raises(FileError, match="has changed"):
        perform(request)
