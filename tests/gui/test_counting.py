import threading

import psutil
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from cellseg_desktop.gui.counting.progress import ProgressStrip, duration_text
from cellseg_desktop.gui.counting.specimen import SpecimenDialog
from cellseg_desktop.gui.panels.counts import CountsPanel
from cellseg_desktop.jobs.worker import shared_worker
from cellseg_desktop.paths import data_folder
from cellseg_desktop.segmentation.model_folder import own_models_folder
from cellseg_desktop.slides import Slide, SlideUnavailableError
from tests.support.counting import blob_model, blobs_in_the_window, drawn, lattice, saved
from tests.support.window import dialog, drag, messages, open_path, press_keys, settle, trigger, wait_until

LEFT = Qt.MouseButton.LeftButton
NUCLEI = lattice(2400, 600, spacing=64)


@pytest.fixture
def slide_path(tmp_path):
    return saved(tmp_path / "marrow.tif", drawn(2400, 600, NUCLEI), um_per_px=0.5)


@pytest.fixture
def method(monkeypatch):
    with blobs_in_the_window(monkeypatch) as method:
        yield method


def answer(window):
    question = dialog(window, SpecimenDialog)
    assert question.choices["section"].isChecked()
    question.model.setCurrentText("blobs")
    QTest.mouseClick(question.count, LEFT)


def finish(window):
    settle(window)
    wait_until(lambda: not window.counter.running)


def test_the_first_count_asks_for_the_specimen_and_is_there_on_reopening(window, method, slide_path):
    press_keys(window, "Ctrl+Return")
    answer(window)
    finish(window)
    panel = window.findChild(CountsPanel)
    wait_until(lambda: panel.total.text() == str(len(NUCLEI)))
    trigger(window, "Close slide")
    open_path(window, slide_path)
    assert (panel.total.text(), panel.warning.isVisible()) == (str(len(NUCLEI)), False)


def test_a_rectangle_and_then_the_view_are_counted_with_one_question(window, method):
    trigger(window, "Count a rectangle")
    drag(window, (290, 290), (100, 100))
    answer(window)
    finish(window)
    assert window.document.review.cell_count == 9
    assert window.tools.current is window.tools.move_tool
    window.view.centre_on(1056, 288, pixel=0.15)
    trigger(window, "Count the view")
    finish(window)
    assert window.document.review.cell_count == 9 + 4


def test_escape_puts_the_rectangle_down(window):
    trigger(window, "Count a rectangle")
    press_keys(window, "Esc")
    assert window.tools.current is window.tools.move_tool


def test_cells_appear_as_tiles_finish_and_cancel_keeps_them(window, method):
    tiles = threading.Semaphore(2)  # one to warm up, and one tile
    method.before_each = lambda: tiles.acquire(timeout=30)
    window.counter.start("blobs")
    strip, panel = window.findChild(ProgressStrip), window.findChild(CountsPanel)
    wait_until(lambda: panel.total.text() not in ("", "0") and "on CPU" in strip.details.text())
    QTest.mouseClick(strip.cancel, LEFT)
    finish(window)
    tiles.release(10)
    assert 0 < window.document.review.cell_count < len(NUCLEI)
    assert not strip.isVisible()
    assert panel.warning.text().startswith("Partly counted")


def test_a_count_goes_on_while_another_slide_is_open_and_can_be_returned_to(window, method, slide_path, tmp_path):
    gate = threading.Event()
    method.before_each = lambda: gate.wait(30)
    window.counter.start("blobs")
    counted, other = window.document.review, saved(tmp_path / "other.tif", drawn(200, 200))
    open_path(window, other)
    open_path(window, slide_path)
    assert (window.document.review, window.document.can_edit) == (counted, True)
    open_path(window, other)
    gate.set()
    finish(window)
    assert window.statusBar().currentMessage() == f"The count of marrow.tif found {len(NUCLEI)} cells."
    assert (counted.closed, counted.cell_count, window.document.review.cell_count) == (True, len(NUCLEI), 0)


def test_a_count_finishes_after_its_slide_is_closed(window, method, slide_path):
    window.counter.start("blobs")
    trigger(window, "Close slide")
    finish(window)
    open_path(window, slide_path)
    assert (window.document.review.cell_count, window.document.can_edit) == (len(NUCLEI), True)


def test_a_drive_that_vanishes_midway_is_named_and_the_count_goes_on_when_it_is_back(window, method, monkeypatch):
    read, tiles = Slide.read_marked, []

    def read_until_gone(slide, box, downsample):
        if len(tiles) > 1:  # one to warm up, and one tile
            raise SlideUnavailableError(slide.path, "cannot be read; check that its drive is connected")
        return read(slide, box, downsample)

    settle(window)
    method.before_each = lambda: tiles.append(None)
    with monkeypatch.context() as drive:
        drive.setattr(Slide, "read_marked", read_until_gone)
        window.counter.start("blobs")
        finish(window)
    assert "marrow.tif: cannot be read; check that its drive" in messages(window)[0]
    assert 0 < window.document.review.cell_count < len(NUCLEI)
    assert not window.document.review.damaged
    window.counter.start("blobs")
    finish(window)
    assert window.document.review.cell_count == len(NUCLEI)


def test_the_sample_is_counted_by_the_shipped_model_and_kept_in_the_users_folder(empty_window):
    trigger(empty_window, "Try the sample")
    finish(empty_window)
    assert empty_window.document.review.cell_count > 50
    assert empty_window.document.review.path.is_relative_to(data_folder())


def test_a_count_that_fails_says_why(window):
    window.counter.start("no such model")
    finish(window)
    assert "no such model" in messages(window)[0]
    assert window.counter.can_start


def test_closing_during_a_count_leaves_no_process(window, monkeypatch):
    blob_model(own_models_folder() / "blobs", monkeypatch)
    window.counter.start("blobs")
    wait_until(lambda: shared_worker().pid)
    worker = psutil.Process(shared_worker().pid)
    window.close()
    wait_until(lambda: not worker.is_running(), seconds=10)


@pytest.mark.parametrize(("seconds", "text"), [(0.2, "1 s"), (75, "75 s"), (600, "10 min"), (7190, "2 h 0 min")])
def test_time_left_is_rounded(seconds, text):
    assert duration_text(seconds) == text
