"""Two models, or a model and the person, compared on the slide."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QFrame

from cellseg_desktop.exchange.progress import Watch
from cellseg_desktop.geometry.shapes import as_shape
from cellseg_desktop.gui.counting.model_chooser import ModelChooser
from cellseg_desktop.gui.dialog import FormDialog
from cellseg_desktop.gui.learning.colours import COLOURS, AgreementDrawing, legend
from cellseg_desktop.gui.main_window import MainWindow
from cellseg_desktop.gui.settings import recall
from cellseg_desktop.gui.widgets import button, hint, label, named, row
from cellseg_desktop.jobs.comparison import compare_on_slide
from cellseg_desktop.review.classes import class_named
from cellseg_desktop.segmentation.model_folder import Model, list_models
from cellseg_desktop.training.agreement import Agreement
from cellseg_desktop.training.complete_regions import complete_area

_COMPLETE, _IN_VIEW = "My cells in the complete regions", "The cells in view, as they are now"


class CompareDialog(FormDialog):
    def __init__(self, window: MainWindow, models: Sequence[Model]) -> None:
        super().__init__(window, "Compare models", "Compare", 540)
        self.model, self.reference = ModelChooser(), named(QComboBox(), "Compared with")
        self.model.offer(models)
        self.reference.addItems([_IN_VIEW] if complete_area(window.document.review).is_empty else [_COMPLETE, _IN_VIEW])
        for model in models:
            self.reference.addItem(f"The model “{model.card.name}”, in view", model)
        self.model.setCurrentText(window.counter.model_name or "")
        self.by_class = QCheckBox("A match must also be of the same class")
        self._classes = window.document.classes
        self._suggest_by_class()
        for choice in (self.model, self.reference):
            choice.currentIndexChanged.connect(self._suggest_by_class)
        form = QFormLayout()
        form.addRow("Model", self.model)
        form.addRow("", self.model.about)
        form.addRow("Compared with", self.reference)
        form.addRow("", self.by_class)
        self.lay_out(form, label("Your cells and counts stay as they are.", "muted"), None)

    def _suggest_by_class(self) -> None:
        """With no class in common, nothing would match."""
        other, names = self.reference.currentData(), [each.name for each in self.model.currentData().card.classes]
        if other:
            shared = bool({each.name for each in other.card.classes} & set(names))
        else:
            shared = any(class_named(self._classes, name) for name in names)
        self.by_class.setEnabled(shared)
        self.by_class.setChecked(shared)


class Comparison(QFrame):
    """The bar above the slide, and the three colours on it. The review's own cells are hidden meanwhile."""

    def __init__(self, window: MainWindow) -> None:
        super().__init__()
        self._window, self._watch = window, Watch()
        self._drawing: AgreementDrawing | None = None
        self._hid_cells = False
        self.setProperty("role", "bar")
        self.title, self.score = hint(role="heading"), label()
        key, self.counts = legend()
        self.end_button = button("Close", self.end)
        layout = row(key, self.score, self.end_button, margin=6, spacing=12)
        layout.insertWidget(0, self.title, 1)
        layout.insertSpacing(0, 8)
        self.setLayout(layout)
        window.add_strip(self)
        self.hide()
        window.view.add_painter(self._paint, 35)
        for signal in (window.document.leaving, window.page_changed, window.closing):
            signal.connect(self.end)

    def ask(self) -> None:
        self._window.document.run(list_models, self._offer, key=self)

    def end(self) -> None:
        self._watch.stop()
        self._drawing = None
        if self._hid_cells and not self._window.layers.shows_cells:
            self._window.layers.toggle_cells()
        self._hid_cells = False
        self.hide()
        self._window.view.update()

    def _offer(self, models: list[Model]) -> None:
        dialog = CompareDialog(self._window, models)
        dialog.accepted.connect(lambda: self._start(dialog))
        dialog.open()

    def _start(self, dialog: CompareDialog) -> None:
        self.end()
        self._watch = watch = Watch()
        document, reference = self._window.document, dialog.reference.currentText()
        in_view = as_shape(self._window.view.visible_box.intersection(document.slide.box))
        area = complete_area(document.review) if reference == _COMPLETE else in_view
        other = dialog.reference.currentData()
        choices = dialog.model.currentData().folder, other and other.folder, dialog.by_class.isChecked()
        self.title.setText(f"“{dialog.model.currentText()}” against {reference[0].lower()}{reference[1:]}")
        self.score.setText("Counting…")
        for text, name in zip(self.counts, COLOURS, strict=True):
            text.setText(name)
        self.show()
        device = recall("device", "auto")
        work = partial(compare_on_slide, document.review, document.slide, area, *choices, device, lambda: watch.stopped)
        self._window.background.run(work, partial(self._finish, watch), partial(self._finish, watch))

    def _finish(self, watch: Watch, result: Agreement | Exception) -> None:
        if watch.stopped:
            return
        if isinstance(result, Exception):
            self.end()
            self._window.show_error(result)
            return
        self._drawing, self._hid_cells = AgreementDrawing(result), self._window.layers.shows_cells
        if self._hid_cells:
            self._window.layers.toggle_cells()
        for text, name, outlines in zip(self.counts, COLOURS, result, strict=True):
            text.setText(f"{name} {len(outlines):,}")
        self.score.setText(f"F1 {result.f1:.2f}")
        self._window.view.update()

    def _paint(self, painter: QPainter, pixel: float) -> None:
        if self._drawing:
            self._drawing.paint(painter, self._window.view.visible_box)
