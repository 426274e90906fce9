"""Typing into the class picker."""

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from cellseg_desktop.gui.gallery.class_picker import ClassPicker
from tests.support.window import dialog


def pick_class(window, letters, *keys):
    name = dialog(window, ClassPicker).name
    QTest.keyClicks(name, letters)
    for key in (*keys, Qt.Key.Key_Return):
        QTest.keyClick(name, key)
