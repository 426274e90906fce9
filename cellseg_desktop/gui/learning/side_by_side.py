"""The last page of Learn outlines: the old and the new model on cells that neither was trained on."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QGridLayout, QSizePolicy, QWidget

from cellseg_desktop.geometry import Box
from cellseg_desktop.gui.learning.colours import AgreementDrawing, legend
from cellseg_desktop.gui.view.images import image_of
from cellseg_desktop.gui.widgets import button, column, label, named, row
from cellseg_desktop.training.tuning import Preview, Result

_MEASURES = {
    "f1": ("Agreement with you (F1)", "{:.2f}"),
    "recall": ("Your cells that it finds", "{:.0%}"),
    "precision": ("Its cells that are right", "{:.0%}"),
    "best_iou": ("Fit of the outlines (IoU)", "{:.2f}"),
    "count_bias": ("Error of the count", "{:+.0%}"),
}
_CLEAR_DIFFERENCE = 0.02  # in F1
_FEW_CELLS = 30


class SideBySide(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.verdict, self._basis = label(role="figure"), label(role="muted", wrap=True)
        self._titles = label(role="heading"), label("New model", "heading")
        self._pictures = named(_Picture(), "The old model's cells"), named(_Picture(), "The new model's cells")
        self._previews: list[Preview] = []
        self.figures = {name: (label(), label()) for name in _MEASURES}
        self.another = button("Another picture", self._turn)
        self.keep, self.discard = button("Keep the new model…", lambda: None), button("Discard it", lambda: None)
        grid = QGridLayout()
        grid.setHorizontalSpacing(16)
        lines = [self._titles, self._pictures, *self.figures.values()]
        for line, widgets in enumerate(lines):
            for side, widget in enumerate(widgets, 1):
                widget.setProperty("alignment", Qt.AlignmentFlag.AlignCenter)
                grid.addWidget(widget, line, side)
                grid.setColumnStretch(side, 1)
        for line, (title, _) in enumerate(_MEASURES.values(), 2):
            grid.addWidget(label(title, "muted"), line, 0)
        key = legend()[0]
        layout = column(self.verdict, self._basis, spacing=10)
        layout.addLayout(grid, 1)
        layout.addLayout(row(key, self.another, None, self.discard, self.keep))
        self.setLayout(layout)

    def show_result(self, result: Result) -> None:
        gain = result.new["f1"] - result.old["f1"]
        verdict = "about as good" if abs(gain) < _CLEAR_DIFFERENCE else "better" if gain > 0 else "worse"
        self.verdict.setText(f"The new model is {verdict} here")
        caution = " That is few, so the figures are rough." if result.held_out_cells < _FEW_CELLS else ""
        self._basis.setText(
            f"It learned from {result.training_cells:,} of your cells. "
            f"Both models are scored on {result.held_out_cells:,} others, which were kept from training.{caution}"
        )
        self._titles[0].setText(f"Old: {result.base_name}")
        for name, (_, form) in _MEASURES.items():
            for figure, scores in zip(self.figures[name], (result.old, result.new), strict=True):
                figure.setText(form.format(scores[name]))
        self._previews = list(result.previews)
        self.another.setVisible(len(self._previews) > 1)
        self._turn()

    def _turn(self) -> None:
        for preview in self._previews[:1]:
            self._previews = [*self._previews[1:], preview]
            for picture, agreement in zip(self._pictures, (preview.old, preview.new), strict=True):
                picture.shown = image_of(preview.rgb), AgreementDrawing(agreement)
                picture.update()


class _Picture(QWidget):
    shown: tuple | None = None

    def __init__(self) -> None:
        super().__init__()
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumSize(200, 200)

    def paintEvent(self, _: object) -> None:
        if self.shown:
            image, drawing = self.shown
            zoom = min(self.width() / image.width(), self.height() / image.height())
            with QPainter(self) as painter:
                painter.translate(
                    (self.width() - zoom * image.width()) / 2, (self.height() - zoom * image.height()) / 2
                )
                painter.scale(zoom, zoom)
                painter.setClipRect(QRectF(image.rect()))
                painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
                painter.drawImage(0, 0, image)
                drawing.paint(painter, Box(0, 0, image.width(), image.height()))
