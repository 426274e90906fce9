import json

import pytest
from PIL import Image
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog, QLabel

from cellseg_desktop.gui.import_dialog import ImportDialog
from tests.support.annotations import COCO, feature, saved, square
from tests.support.window import LEFT, click, dialog, messages, open_path, press_keys, settle, trigger


@pytest.fixture
def choose(monkeypatch):
    def answer_with(path):
        for question in ("getOpenFileName", "getSaveFileName"):
            monkeypatch.setattr(QFileDialog, question, lambda *_: (str(path), ""))

    return answer_with


def text_of(window, box):
    settle(window)
    return "\n".join(each.text() for each in box.findChildren(QLabel))


def test_an_import_is_previewed_can_be_changed_and_is_undone_at_once(window, tmp_path, choose):
    choose(saved(tmp_path, [feature(square(x, 0), "annotation") for x in (0, 20)]))
    press_keys(window, "Ctrl+I")
    box, review = dialog(window, ImportDialog), window.document.review
    assert "2 cells from 2 shapes" in text_of(window, box)
    QTest.keyClicks(box.shapes_as, "R")
    assert "2 regions from 2 shapes" in text_of(window, box)
    assert review.regions == ()
    QTest.mouseClick(box.import_button, LEFT)
    settle(window)
    assert (len(review.regions), review.cell_count) == (2, 0)
    press_keys(window, "Ctrl+Z")
    settle(window)
    assert review.regions == ()


def test_the_user_picks_among_a_files_images_and_exports_the_cells(window, tmp_path, choose):
    choose(saved(tmp_path, COCO))
    trigger(window, "Import annotations…")
    box = dialog(window, ImportDialog)
    assert "Which image" in text_of(window, box)
    assert not box.import_button.isEnabled()
    QTest.keyClicks(box.image, "b")
    settle(window)
    QTest.mouseClick(box.import_button, LEFT)
    settle(window)
    choose(tmp_path / "cells")
    trigger(window, "QuPath GeoJSON…")
    settle(window)
    assert len(json.loads((tmp_path / "cells.geojson").read_text())["features"]) == 1


def test_failures_are_explained(window, tmp_path, slide_path, choose):
    choose(saved(tmp_path, "[1,"))
    trigger(window, "Import annotations…")
    settle(window)
    assert "cut short" in messages(window)[0]
    choose(slide_path)
    trigger(window, "Label image…")
    settle(window)
    assert "is the slide itself" in messages(window)[0]


def test_two_slides_with_one_stem_are_offered_different_names_to_export_to(window, slide_path, monkeypatch):
    offered = []
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda _, title, name, kinds: (offered.append(name), ""))
    press_keys(window, ".")
    click(window, (100, 100))
    trigger(window, "QuPath GeoJSON…")
    Image.new("RGB", (64, 64), "pink").save(namesake := slide_path.with_suffix(".png"))
    open_path(window, namesake)
    trigger(window, "QuPath GeoJSON…")
    assert offered == [str(slide_path.with_suffix(".geojson")), f"{namesake}.geojson"]
