"""Checks that every edit must pass."""

import numpy as np
import shapely
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLineEdit, QMenu

from tests.support.reviews import all_cells, state_of
from tests.support.window import open_path, press_keys, settle


def shapes_in(review):
    """In order of id."""
    return all_cells(review).shapes()


def covers(review, point):
    return bool(shapely.contains_xy(shapes_in(review), *point).any())


def assert_sound(review):
    """Outlines are valid, on the slide and apart, and each nucleus is inside its cell."""
    cells = all_cells(review)
    shapes, nuclei = cells.outlines.shapes(), cells.nuclei.shapes()
    assert shapely.is_valid(shapes).all()
    assert shapely.is_valid(nuclei).all()
    assert (shapely.area(shapely.difference(nuclei, shapes)) < 1).all()
    assert (shapely.area(shapely.difference(shapes, shapely.box(*review.slide.box.bounds))) < 1).all()
    assert (np.triu(shapely.area(shapely.intersection(shapes[:, None], shapes)), 1) < 1).all()


class OneStep:
    """`with OneStep(window, label):` checks that a gesture is one named step that undoes, redoes and reopens."""

    def __init__(self, window, label):
        self.window, self.label = window, label

    def __enter__(self):
        settle(self.window)
        self.before = state_of(self.window.document.review)

    def __exit__(self, kind, *_):
        if kind:
            return
        window, document = self.window, self.window.document
        settle(window)
        after, path = state_of(document.review), document.slide.path
        assert after != self.before, window.statusBar().currentMessage()
        assert document.review.undo_label == self.label
        assert_sound(document.review)
        window.view.setFocus()
        press_keys(window, "Ctrl+Z")
        settle(window)
        assert state_of(document.review) == self.before
        press_keys(window, "Ctrl+Y")
        settle(window)
        assert state_of(document.review) == after
        centre, pixel, tool = window.view.centre, window.view.pixel, window.tools.current
        press_keys(window, "Ctrl+W")
        assert not document.is_open
        open_path(window, path)
        assert state_of(document.review) == after
        window.view.centre_on(*centre, pixel=pixel)
        window.tools.pick(tool)


def panel(window, kind):
    """Bring a panel to the front."""
    window.show_panel(found := window.findChild(kind))
    return found


def choose(menu, *texts):
    """Trigger an item of a menu, through its submenus."""
    for text in texts:
        menu.aboutToShow.emit()
        action = next(each for each in menu.actions() if each.text() == text)
        menu = next((each for each in menu.window().parent().findChildren(QMenu) if each.menuAction() is action), None)
    action.trigger()


def type_name(names, text):
    """Type into the name that is being edited, and press Enter."""
    field = next(each for each in names.findChildren(QLineEdit) if each.isVisible())
    QTest.keyClicks(field, text)
    QTest.keyClick(field, Qt.Key.Key_Return)
    QApplication.processEvents()
