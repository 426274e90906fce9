import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from cellseg_desktop.errors import CellsegError
from cellseg_desktop.gui.pixel_size import PixelSizeDialog, calibrated_um_per_px, pixel_size_text
from cellseg_desktop.gui.status import Status, magnification_text
from tests.support.reviews import CLASSES, new_review
from tests.support.window import dialog, drag, hover, press_keys, trigger


def enter(question, text):
    question.field.clear()
    QTest.keyClicks(question.field, text)
    QTest.keyClick(question.field, Qt.Key.Key_Return)


def test_a_typed_pixel_size_is_checked_shown_and_undoable(window):
    trigger(window, "Set the pixel size…")
    enter(question := dialog(window, PixelSizeDialog), "fine")
    assert question.isVisible()
    assert "not a pixel size" in question.problem.text()
    enter(question, "0,25")
    assert pixel_size_text(window.document.review) == "0.25 µm/px, typed"
    press_keys(window, "Ctrl+Z")
    assert pixel_size_text(window.document.review) == "0.5 µm/px, from the file"


def test_a_line_of_known_length_calibrates(window):
    trigger(window, "Calibrate with a line")
    drag(window, (100, 100), (400, 500))
    enter(dialog(window, PixelSizeDialog), "100")
    assert pixel_size_text(window.document.review) == "0.2 µm/px, calibrated"


@pytest.mark.parametrize("length", ["50", " 50 µm", "50um", "0,05 mm", "50.0 UM"])
def test_a_length_is_read_as_people_type_it(length):
    assert calibrated_um_per_px(length, 200) == 0.25


@pytest.mark.parametrize("length", ["", "0", "-5", "1,000", "5 furlongs", "nan", "5 m"])
def test_a_doubtful_length_is_refused(length):
    with pytest.raises(CellsegError):
        calibrated_um_per_px(length, 50)


def test_without_a_pixel_size_the_estimated_scale_is_shown_and_no_microns(tmp_path):
    with new_review(tmp_path / "camera.cellseg") as review:
        review.begin_run("section", "", {"downsample": 2.5, "scale_estimated": True}, CLASSES)
        assert pixel_size_text(review) == "No pixel size; estimated scale 40%"
    assert magnification_text(2, None) == "50%"


def test_the_status_bar_gives_magnification_and_position(window):
    window.view.centre_on(400.5, 300.5, pixel=0.5)
    hover(window, (410.5, 320.5))
    status = window.findChild(Status)
    assert (status.magnification.text(), status.position.text()) == ("40×", "x 410   y 320 px")
