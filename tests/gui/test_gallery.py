import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QImage
from PySide6.QtTest import QTest

from cellseg_desktop.analysis.differential import differential_of
from cellseg_desktop.gui.gallery import pictures
from cellseg_desktop.gui.gallery.page import GalleryPage
from cellseg_desktop.review import State
from tests.support.counting import NUCLEUS, drawn, saved
from tests.support.gallery import pick_class
from tests.support.reviews import predict, round_cells, state_of
from tests.support.smears import predict_classes
from tests.support.window import CONTROL, LEFT, PLAIN, SHIFT, click, press_keys, settle

NUMBERS = {"blast": 4, "myelocyte": 12, "erythroblast": 3}
CONFIDENCE = [0.9, 0.5, 0.95, 0.8, *np.linspace(0.7, 0.9, 12), 0.9, 0.9, 0.9]


@pytest.fixture
def slide_path(tmp_path):
    return saved(tmp_path / "smear.tif", drawn(800, 600, [(48, 24, 8)]), um_per_px=0.5)


def open_gallery(window):
    press_keys(window, "Ctrl+2")
    settle(window)
    return window.findChild(GalleryPage)


@pytest.fixture
def gallery(window):
    predict_classes(window.document.review, NUMBERS, confidence=CONFIDENCE, unsure=np.arange(19) == 2)
    return open_gallery(window)


def ids_in(gallery, name):
    sheet = gallery.grid.sheet
    return sheet.cells.ids[next(group for group in sheet.groups if group.name == name).places].tolist()


def centre_of(gallery, place):
    return gallery.grid.placing.tile(place).center() - QPoint(0, gallery.grid.verticalScrollBar().value())


def click_tile(gallery, place, modifier=PLAIN):
    QTest.mouseClick(gallery.grid.viewport(), LEFT, modifier, centre_of(gallery, place))


def drag_tile(gallery, place, widget, point):
    viewport = gallery.grid.viewport()
    end = viewport.mapFromGlobal(widget.mapToGlobal(point))
    QTest.mousePress(viewport, LEFT, PLAIN, centre_of(gallery, place))
    QTest.mouseMove(viewport, end)
    QTest.mouseRelease(viewport, LEFT, PLAIN, end)


def test_unsure_then_least_sure_come_first_and_confirming_moves_no_tile(window, gallery):
    assert ids_in(gallery, "blast") == [3, 2, 4, 1]
    press_keys(window, "Return")
    settle(window)
    assert (ids_in(gallery, "blast"), gallery.grid.current) == ([3, 2, 4, 1], 1)
    assert window.document.review.columns_with([3, 2]).state.tolist() == [State.CONFIRMED, State.PREDICTED]


def test_the_slide_follows_the_selection_and_the_other_way_round(window, gallery):
    press_keys(window, "Right")
    assert window.view.isVisible()
    assert (window.document.selection.tolist(), window.view.centre) == ([2], pytest.approx((48, 24), abs=0.01))
    click(window, (72, 24))
    assert gallery.grid.current == 0
    press_keys(window, "Ctrl+1")
    assert window.slide_page.isAncestorOf(window.view)
    assert window.view.hasFocus()


def test_a_tile_shows_its_own_cell(window, gallery):
    gallery.grid.viewport().grab()
    settle(window)
    shown = gallery.grid.viewport().grab().toImage()
    assert [shown.pixelColor(centre_of(gallery, at)).getRgb()[:3] == NUCLEUS for at in (0, 1)] == [False, True]


def test_keys_alone_review_everything_without_waiting_and_undo_takes_it_all_back(window, gallery):
    review = window.document.review
    before = state_of(review)
    keys = ["Return", "3", "Del", "2", "Shift+Right", "1", "Shift+Return", "Return", "Return", "Return"]
    for key in keys:
        press_keys(window, key)
    assert not review.columns().predicted.any()
    settle(window)
    assert (ids_in(gallery, "blast"), ids_in(gallery, "erythroblast")) == ([3, 5, 6], [17, 18, 19, 2])
    for _ in keys[1:]:
        press_keys(window, "Ctrl+Z")
    assert state_of(review) == before


def test_several_cells_are_dragged_onto_a_class_in_the_list_or_the_grid(window, gallery):
    click_tile(gallery, 0)
    click_tile(gallery, 2, SHIFT)
    click_tile(gallery, 1, CONTROL)
    row = gallery.classes.visualItemRect(gallery.classes.findItems("megakaryocyte", Qt.MatchFlag.MatchExactly)[0])
    drag_tile(gallery, 0, gallery.classes.viewport(), row.center())
    settle(window)
    assert (ids_in(gallery, "megakaryocyte"), differential_of(window.document.case).counted) == ([3, 4], 17)
    drag_tile(gallery, 0, gallery.grid.viewport(), centre_of(gallery, 3))
    settle(window)
    assert ids_in(gallery, "blast") == [1]


def test_a_slip_within_a_class_changes_nothing(window, gallery):
    before = state_of(window.document.review)
    drag_tile(gallery, 0, gallery.grid.viewport(), centre_of(gallery, 1))
    assert state_of(window.document.review) == before


def test_classes_that_the_model_lacks_are_chosen_by_typing(window, gallery):
    press_keys(window, "C")
    pick_class(window, "mas")
    press_keys(window, "C")
    pick_class(window, "<b>parasite", Qt.Key.Key_Down)
    rows = {row.name: (row.count, row.counted) for row in differential_of(window.document.case).rows}
    assert (rows["mast cell"], rows["<b>parasite"]) == ((1, True), (1, False))


def test_a_filter_leaves_only_what_is_still_to_do(window, gallery):
    press_keys(window, "Shift+Return")
    gallery.show_only.setCurrentText("Not yet confirmed")
    settle(window)
    assert (len(gallery.grid.sheet), window.document.selection.tolist()) == (15, [5])


def test_a_section_has_a_gallery_too_and_only_a_screenful_is_read(window, monkeypatch):
    read = []
    predict(window.document.review, round_cells(np.random.default_rng(0).uniform(0, 600, (5000, 2)), radius=3))
    monkeypatch.setattr(
        pictures, "_picture", lambda *arguments: read.append(1) or QImage(4, 4, QImage.Format.Format_RGB32)
    )
    gallery = open_gallery(window)
    press_keys(window, "End")
    settle(window)
    assert [(group.name, len(group)) for group in gallery.grid.placing.groups] == [("blue cell", 5000)]
    assert gallery.grid.viewport().rect().contains(centre_of(gallery, 4999))
    assert 0 < len(read) < 200
    press_keys(window, "Shift+Return")
    settle(window)
    assert not window.document.review.columns().predicted.any()


def test_an_empty_gallery_takes_keys_calmly(window):
    gallery = open_gallery(window)
    for key in ("Down", "Ctrl+A", "Return", "Del"):
        press_keys(window, key)
    assert "Count the slide" in gallery.grid.empty_text
    assert window.document.case.undo_label is None
