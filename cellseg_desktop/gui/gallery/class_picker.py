"""Choosing a class by its first letters, or naming a new one."""

from collections.abc import Callable

from PySide6.QtCore import QPoint, QSize, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QFrame, QLineEdit, QListWidget, QListWidgetItem

from cellseg_desktop.analysis.conventions import conventions_of
from cellseg_desktop.gui.gallery.sheet import listed_classes
from cellseg_desktop.gui.main_window import MainWindow
from cellseg_desktop.gui.widgets import column, named, swatch
from cellseg_desktop.review import NEW, CellClass
from cellseg_desktop.review.classes import name_key, unused_colour

_OUTSIDE = " (not in the denominator)"
_STEPS: dict[int, int] = {Qt.Key.Key_Up: -1, Qt.Key.Key_Down: 1}


class ClassPicker(QFrame):
    def __init__(self, window: MainWindow, chosen: Callable[[CellClass], object]) -> None:
        super().__init__(window, Qt.WindowType.Popup)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setProperty("role", "popup")
        reviews = window.document.case.reviews
        self._scheme, self._chosen = conventions_of(reviews).load_scheme(), chosen
        self._classes = listed_classes([each for review in reviews for each in review.classes], self._scheme)
        self._offered: list[CellClass] = []
        self.name = named(QLineEdit(placeholderText="Type a class, or a new name", maxLength=80), "Class")
        self.list = named(QListWidget(), "Classes")
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.name.textChanged.connect(self._offer)
        self.name.returnPressed.connect(self._choose)
        self.list.itemClicked.connect(self._choose)
        self.setLayout(column(self.name, self.list, margin=6, spacing=4))
        self.list.setIconSize(QSize(14, 14))
        self.resize(320, 470)
        self._offer()

    def show_at(self, position: QPoint) -> None:
        """Near a place on the screen."""
        room = self.screen().availableGeometry()
        self.move(min(position.x(), room.right() - self.width()), min(position.y(), room.bottom() - self.height()))
        self.show()
        self.name.setFocus()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in _STEPS and self._offered:
            self.list.setCurrentRow((self.list.currentRow() + _STEPS[event.key()]) % len(self._offered))
        else:
            super().keyPressEvent(event)

    def _offer(self) -> None:
        name = " ".join(self.name.text().split())
        typed = name_key(name)
        fitting = [each for each in self._classes if typed in name_key(each.name)]
        self._offered = sorted(
            fitting, key=lambda each: (name_key(each.name) != typed, name_key(each.name).find(typed))
        )
        texts = [each.name for each in self._offered]
        if name and typed not in map(name_key, texts):
            inside, outside = (
                CellClass(NEW, name, unused_colour(self._classes), counted=each) for each in (True, False)
            )
            new = [inside, outside] if self._scheme.counts(inside) else [outside]
            self._offered += new
            texts += [f"New: {name}"] * len(new)
        self.list.clear()
        for each, text in zip(self._offered, texts, strict=True):
            QListWidgetItem(swatch(each.colour), text if self._scheme.counts(each) else text + _OUTSIDE, self.list)
        # With nothing typed, Enter must not choose whichever class happens to be first.
        self.list.setCurrentRow(0 if name else -1)

    def _choose(self) -> None:
        if (row := self.list.currentRow()) >= 0:
            self.close()
            self._chosen(self._offered[row])
