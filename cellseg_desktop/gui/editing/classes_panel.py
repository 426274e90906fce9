"""The Classes panel: choose, show, add, rename, recolour and merge classes, and set their keys."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import count

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import (
    QColorDialog,
    QDialog,
    QDialogButtonBox,
    QKeySequenceEdit,
    QMenu,
    QPushButton,
    QTreeWidgetItem,
    QWidget,
)

from cellseg_desktop.analysis.conventions import conventions_of
from cellseg_desktop.errors import CellsegError
from cellseg_desktop.gui.actions import as_menu_text
from cellseg_desktop.gui.editing.class_keys import ClassKeys, class_keys
from cellseg_desktop.gui.editing.editor import Editor
from cellseg_desktop.gui.editing.name_list import NameList
from cellseg_desktop.gui.widgets import button, column, label, row, swatch
from cellseg_desktop.review import CellClass, Edit, edits
from cellseg_desktop.review.classes import PALETTE, class_named

_COLOUR_NAMES = (
    *("Blue", "Vermilion", "Green", "Yellow", "Sky blue", "Orange", "Pink"),
    *("Indigo", "Teal", "Olive", "Wine", "Forest", "Sand", "Purple", "Grey", "Black"),
)


class ClassesPanel(QWidget):
    def __init__(self, editor: Editor) -> None:
        super().__init__()
        self._editor, self._document, self._keys = editor, editor.document, class_keys(editor.window)
        self.list = NameList("Classes", ["Class", "Key"])
        self.list.setToolTip("Untick to hide a class. Double-click to rename it.")
        self.list.chosen.connect(self._document.set_active_class)
        self.list.renamed.connect(lambda number, name: self._change(edits.rename_class, self._class(number), name))
        self.list.itemChanged.connect(self._show_or_hide)
        self.add = button("Add", self._add)
        self.menu = QMenu(self)
        self.menu.aboutToShow.connect(self._fill_menu)
        self.change = QPushButton("Change")
        self.change.setMenu(self.menu)
        self.list.offer(self.menu)
        self._advice = label("No classes yet. Count the slide, draw a cell, or add one.", "muted", wrap=True)
        self.setLayout(column(self._advice, self.list, row(self.add, self.change, None), margin=12))
        editor.classes_changed.connect(self._refresh)
        self._keys.changed.connect(self._refresh)

    def _class(self, number: int) -> CellClass:
        return self._editor.review.contents.classes[number]

    def _refresh(self) -> None:
        document, active = self._document, self._document.active_class
        rows = [(each.id, each.name, self._keys.key_of(each)) for each in document.classes]
        with QSignalBlocker(self.list):
            items = self.list.show_rows(rows, active.id if active else None, document.can_edit)
            for item, each in zip(items, document.classes, strict=True):
                item.setIcon(0, swatch(each.colour))
                item.setCheckState(0, Qt.CheckState.Checked if each.visible else Qt.CheckState.Unchecked)
        self._advice.setVisible(not rows)
        self.add.setEnabled(document.can_edit)
        self.change.setEnabled(bool(rows))

    def _show_or_hide(self, item: QTreeWidgetItem) -> None:
        each, shown = self._class(self.list.id_of(item)), item.checkState(0) == Qt.CheckState.Checked
        if shown != each.visible:
            self._editor.review.set_visible(each.id, shown)

    def _change(self, make: Callable[..., Edit], *arguments: object) -> None:
        self._editor.apply(partial(make, *arguments))
        self._refresh()

    def _add(self) -> None:
        review = self._editor.review
        name = next(name for number in count(1) if not class_named(review.classes, name := f"class {number}"))
        (new,) = review.classes_named([name])
        if self._editor.apply(partial(edits.add_class, new)):
            self._document.set_active_class(new.id)
            self.list.rename_chosen()

    def _fill_menu(self) -> None:
        menu, chosen = self.menu, self._document.active_class
        menu.clear()
        if not chosen:
            return
        menu.addAction("Rename", self.list.rename_chosen)
        colours = menu.addMenu("Colour")
        for name, colour in zip(_COLOUR_NAMES, PALETTE, strict=True):
            colours.addAction(swatch(colour), name, partial(self._change, edits.recolour_class, chosen, colour))
        colours.addAction("Other…", partial(self._ask_colour, chosen))
        counted = partial(self._change, edits.set_class_counted, chosen, not chosen.counted)
        in_percentages = menu.addAction("Count in percentages", counted)
        in_percentages.setCheckable(True)
        scheme = conventions_of(self._document.case.reviews).load_scheme()
        in_percentages.setChecked(scheme.counts(chosen))
        in_percentages.setEnabled(scheme.counts(replace(chosen, counted=True)))  # the class scheme has the last word
        others = menu.addMenu("Merge into")
        for other in self._document.classes:
            if other is not chosen:
                others.addAction(swatch(other.colour), as_menu_text(other.name), partial(self._merge, chosen, other))
        menu.addAction("Remove, if it has no cells", partial(self._editor.apply, partial(_remove, chosen)))
        for action in menu.actions():
            action.setEnabled(self._document.can_edit)
        menu.addSeparator()
        menu.addAction("Set its key…", lambda: KeyDialog(self, self._keys, chosen).open())

    def _ask_colour(self, chosen: CellClass) -> None:
        dialog = QColorDialog(QColor(chosen.colour), self)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.colorSelected.connect(lambda colour: self._change(edits.recolour_class, chosen, colour.name()))
        dialog.open()

    def _merge(self, source: CellClass, target: CellClass) -> None:
        review = self._editor.review
        self._document.set_active_class(target.id)
        self._editor.apply_in_background(lambda: edits.merge_classes(review.columns(), [source], target))


def _remove(unused: CellClass) -> Edit:
    return Edit("Remove class", removed_classes=(unused,))


class KeyDialog(QDialog):
    def __init__(self, parent: QWidget, keys: ClassKeys, cell_class: CellClass) -> None:
        super().__init__(parent)
        self.setWindowTitle("Class key")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(380)
        self._keys, self._class = keys, cell_class
        self.field = QKeySequenceEdit()
        self.field.setAccessibleName("Key")
        self.field.setMaximumSequenceLength(1)
        self.field.editingFinished.connect(self._remap)
        self.problem = label(role="warning", wrap=True)
        self.problem.hide()
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        buttons.rejected.connect(self.reject)
        question = label(f"Press the key for “{cell_class.name}”", "heading", wrap=True)
        self.setLayout(column(question, self.field, self.problem, buttons, margin=20))
        self.field.setFocus()

    def _remap(self) -> None:
        pressed = self.field.keySequence()
        if pressed.isEmpty():
            return
        if pressed.toString() == "Esc":
            self.reject()
            return
        try:
            self._keys.remap(self._class, pressed)
        except CellsegError as error:
            self.problem.setText(str(error))
            self.problem.show()
            self.field.clear()
        else:
            self.accept()
