"""The question before a slide's first count: what is this, and so which model counts it."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QButtonGroup, QComboBox, QDialog, QDialogButtonBox, QRadioButton, QWidget

from cellseg_desktop.gui.widgets import column, framed, label, row
from cellseg_desktop.segmentation.model_folder import Model

_SPECIMENS = {
    "section": ("Tissue section", "A biopsy or a bone, usually H&E. Counts blue (nucleated) and red cells."),
    "smear": ("Aspirate or blood smear", "A Romanowsky stain. Outlines each nucleated cell and suggests its class."),
}


class SpecimenDialog(QDialog):
    def __init__(self, parent: QWidget, models: Sequence[Model], likely: str, used: str | None) -> None:
        """`likely` is the specimen that the stain suggests, and `used` the model that counted this slide before."""
        super().__init__(parent)
        self.setWindowTitle("Count cells")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(520)
        self._models = models
        self.choices = {specimen: QRadioButton(title) for specimen, (title, _) in _SPECIMENS.items()}
        self._group = QButtonGroup(self)
        self.model = QComboBox()
        self.model.setAccessibleName("Model")
        self.model.currentIndexChanged.connect(self._describe)
        self._description = label(role="muted", wrap=True)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.count = buttons.addButton("Count", QDialogButtonBox.ButtonRole.AcceptRole)
        self.count.setDefault(True)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        cards = [self._card(specimen, specimen == likely) for specimen in _SPECIMENS]
        chooser = row(label("Model"))
        chooser.addWidget(self.model, 1)
        question = label("What is this specimen?", "heading")
        self.setLayout(column(question, *cards, chooser, self._description, None, buttons, margin=20, spacing=10))
        before = next((model.card for model in models if model.card.name == used), None)
        self.choices[before.specimen if before else likely].setChecked(True)
        if before:
            self.model.setCurrentText(before.name)

    @property
    def chosen(self) -> Model | None:
        return self.model.currentData()

    def _card(self, specimen: str, is_likely: bool) -> QWidget:
        choice = self.choices[specimen]
        self._group.addButton(choice)
        choice.toggled.connect(lambda checked: self._list_models(specimen) if checked else None)
        hint = label("Likely, from the stain" if is_likely else "", "muted")
        return framed(
            column(row(choice, None, hint), label(_SPECIMENS[specimen][1], "muted", wrap=True), margin=12, spacing=4),
            "card",
        )

    def _list_models(self, specimen: str) -> None:
        self.model.clear()
        # The usual model for a specimen bears its name.
        for model in sorted(self._models, key=lambda model: model.card.name != specimen):
            if model.card.specimen == specimen:
                self.model.addItem(model.card.name, model)
        self._describe()

    def _describe(self) -> None:
        self._description.setText(self.chosen.card.description if self.chosen else "No model for this is installed.")
        self.count.setEnabled(self.chosen is not None)
