"""The controls in the bar above the slide. Each tool has its own, and all follow the editor's settings."""

from functools import partial

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QCheckBox, QComboBox, QSlider, QWidget

from cellseg_desktop.gui.editing.editor import BRUSH_SIZES, Editor
from cellseg_desktop.gui.widgets import framed, label, row, slider, swatch

SWITCHES = {
    "nucleus": ("Nucleus", "N", "Work on the nucleus inside a cell"),
    "paint_over": ("Paint over", "", "Take ground from neighbours, instead of stopping at them"),
    "fill_holes": ("Fill loops", "", "Fill what a stroke encloses"),
}
_SLIDER_WIDTH = 84


def options_bar(*controls: QWidget) -> QWidget:
    return framed(row(*controls, spacing=10))


def switch(editor: Editor, setting: str) -> QCheckBox:
    text, key, tip = SWITCHES[setting]
    box = QCheckBox(text)
    box.setToolTip(f"{tip} ({key})" if key else tip)
    box.setChecked(getattr(editor, setting))
    box.clicked.connect(partial(editor.set, setting))
    editor.settings_changed.connect(lambda: box.setChecked(getattr(editor, setting)))
    return box


def labelled(control: QSlider) -> QWidget:
    control.setFixedWidth(_SLIDER_WIDTH)
    return framed(row(label(control.accessibleName(), "muted"), control, spacing=6))


def size_slider(editor: Editor) -> QWidget:
    control = slider("Size", *BRUSH_SIZES, editor.brush_size, partial(editor.set, "brush_size"))
    control.setToolTip("[ and ] size the brush")
    editor.settings_changed.connect(lambda: control.setValue(editor.brush_size))
    return labelled(control)


def inclusion_chooser(editor: Editor) -> QComboBox:
    chooser = QComboBox()
    chooser.setAccessibleName("What the region does")
    chooser.addItems(["Exclude from counts", "Count only inside"])
    chooser.setCurrentIndex(editor.includes)
    chooser.activated.connect(lambda index: editor.set("includes", bool(index)))
    editor.settings_changed.connect(lambda: chooser.setCurrentIndex(editor.includes))
    return chooser


class ClassChooser(QComboBox):
    def __init__(self, editor: Editor) -> None:
        super().__init__()
        self._document = editor.document
        self.setAccessibleName("Class of new cells")
        self.setToolTip("Class of new cells")
        self.setPlaceholderText("cell")
        self.setFixedWidth(140)
        self.activated.connect(lambda: self._document.set_active_class(self.currentData()))
        editor.classes_changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        with QSignalBlocker(self):
            self.clear()
            for each in self._document.classes:
                self.addItem(swatch(each.colour), each.name, each.id)
            if active := self._document.active_class:
                self.setCurrentIndex(self.findData(active.id))
