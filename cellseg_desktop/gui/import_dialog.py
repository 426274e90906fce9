"""Shows what an import would do, lets the user choose, and only then changes the review."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QCheckBox, QComboBox, QDialog, QFormLayout, QLayout

from cellseg_desktop.exchange.choices import ImportChoices, ShapesAs
from cellseg_desktop.exchange.importing import PlannedImport, plan_import
from cellseg_desktop.exchange.progress import Watch
from cellseg_desktop.exchange.reading import WhichImageError
from cellseg_desktop.gui.main_window import MainWindow
from cellseg_desktop.gui.widgets import button, column, label, row

_SHAPES_AS = {
    "Cells or regions, by their size": ShapesAs.AUTO,
    "Cells": ShapesAs.CELLS,
    "Regions": ShapesAs.REGIONS,
}
_PROGRESS_MS = 200
_TEXT_WIDTH = 500


class ImportDialog(QDialog):
    def __init__(self, window: MainWindow, path: Path) -> None:
        super().__init__(window)
        self._window, self._path, self._review = window, path, window.document.review
        self._watch, self._is_saving = Watch(), False
        self._plan: PlannedImport | None = None
        self._headline, self._details = label(role="heading"), label(wrap=True)
        self._details.setMinimumSize(_TEXT_WIDTH, 90)
        self._details.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.image, self.shapes_as = QComboBox(placeholderText="Choose…"), QComboBox()
        self.shapes_as.addItems(list(_SHAPES_AS))
        self.shapes_as.setToolTip("For shapes that the file itself calls neither cells nor regions.")
        self.replace_edits = QCheckBox("Replace cells and regions that a person has edited")
        self.import_button = button("Import", self._save, "primary")
        self.import_button.setDefault(True)
        self._form = QFormLayout()
        self._form.addRow("Image in the file", self.image)
        self._form.addRow("Plain shapes become", self.shapes_as)
        self._form.addRow(self.replace_edits)
        self._form.setRowVisible(self.image, False)
        buttons = row(None, button("Cancel", self.reject), self.import_button)
        layout = column(self._headline, self._details, self._form, buttons, margin=20, spacing=12)
        layout.setSizeConstraint(QLayout.SizeConstraint.SetFixedSize)
        self.setLayout(layout)
        self.setWindowTitle(f"Import {path.name}")
        self._timer = QTimer(self, interval=_PROGRESS_MS)
        self._timer.timeout.connect(lambda: self._details.setText(f"{self._watch.done:,} shapes so far"))
        for changed in (self.image.currentIndexChanged, self.shapes_as.currentIndexChanged, self.replace_edits.toggled):
            changed.connect(self._read)
        for signal in (window.closing, window.document.leaving):
            signal.connect(self.reject)
        self._read()

    def done(self, result: int) -> None:
        if not self._is_saving:
            self._watch.stop()
            super().done(result)
            self.deleteLater()

    def _read(self) -> None:
        self._watch.stop()
        watch = self._watch = Watch()
        self._say("Reading…", [], None)
        self._timer.start()
        shapes_as, image = _SHAPES_AS[self.shapes_as.currentText()], self.image.currentText() or None
        choices = ImportChoices(shapes_as, image, self.replace_edits.isChecked())
        self._window.background.run(
            partial(plan_import, self._review, self._path, choices, watch),
            lambda plan: None if watch.stopped else self._offer(plan),
            lambda error: None if watch.stopped else self._fail(error),
        )

    def _offer(self, plan: PlannedImport) -> None:
        self._say(f"Ready to import {plan.report.summary()}", plan.report.details(), plan)

    def _fail(self, error: Exception) -> None:
        self._is_saving = False
        if isinstance(error, WhichImageError) and not self.image.count():
            self._say(
                "Which image is this slide?",
                [f"No single image in the file is named like {self._review.slide.name}."],
                None,
            )
            self.image.addItems(error.names)
            self._form.setRowVisible(self.image, True)
        else:
            self.reject()
            self._window.show_error(error)

    def _say(self, headline: str, details: list[str], plan: PlannedImport | None) -> None:
        self._timer.stop()
        self._plan = plan
        self._headline.setText(headline)
        self._details.setText("\n".join(details))
        self.import_button.setEnabled(plan is not None and not plan.edit.is_empty)

    def _save(self) -> None:
        if plan := self._plan:
            self._is_saving = True
            self._say("Saving…", plan.report.details(), None)
            self.setEnabled(False)
            self._window.background.run(partial(self._review.apply, plan.edit), lambda _: self._saved(plan), self._fail)

    def _saved(self, plan: PlannedImport) -> None:
        self._is_saving = False
        self.accept()
        self._window.document.changed.emit()
        self._window.notify(f"Imported {plan.report.summary()}.")
