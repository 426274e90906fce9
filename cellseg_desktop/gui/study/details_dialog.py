"""Giving many images the same details or pixel size."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFormLayout, QLineEdit, QWidget

from cellseg_desktop.analysis.study import DETAILS, Entry, detail_from_text
from cellseg_desktop.analysis.wording import number_of
from cellseg_desktop.errors import CellsegError
from cellseg_desktop.gui.widgets import column, label
from cellseg_desktop.review.edits import PIXEL_SIZE

_NOTE = (
    "Only what you change is set. Images with the same case id and specimen are pooled. "
    "A pixel size takes the place of the file’s; count again after changing it."
)


class DetailsDialog(QDialog):
    def __init__(self, parent: QWidget, entries: Sequence[Entry]) -> None:
        super().__init__(parent)
        self.setWindowTitle("Details")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(480)
        self.details: dict[str, Any] = {}
        self.fields: dict[str, QLineEdit] = {}
        form = QFormLayout()
        for key, title in DETAILS.items():
            first, *others = {entry.text_of(key) for entry in entries}
            self.fields[key] = QLineEdit(placeholderText="various") if others else QLineEdit(first)
            form.addRow(f"Pixel size, {title}" if key == PIXEL_SIZE else title, self.fields[key])
        self.problem = label(role="warning", wrap=True)
        self.problem.hide()
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel)
        buttons.accepted.connect(self._submit)
        buttons.rejected.connect(self.reject)
        heading = label(number_of(len(entries), "image") if entries[1:] else entries[0].path.name, "heading")
        note = label(_NOTE, "muted", wrap=True)
        self.setLayout(column(heading, form, self.problem, note, None, buttons, margin=20, spacing=12))

    def _submit(self) -> None:
        changed = {key: field.text() for key, field in self.fields.items() if field.isModified()}
        try:
            self.details = {key: detail_from_text(key, text) for key, text in changed.items()}
        except CellsegError as error:
            self.problem.setText(str(error))
            self.problem.show()
        else:
            self.accept()
