"""The brush that corrects the mask of haemopoietic tissue, fat and bone."""

from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QComboBox, QWidget

from cellseg_desktop.analysis.marrow_area import brush_mask
from cellseg_desktop.gui.editing.editor import Editor
from cellseg_desktop.gui.editing.options import options_bar, size_slider
from cellseg_desktop.gui.editing.previews import draw_area
from cellseg_desktop.gui.editing.stroke_tool import RoundTool
from cellseg_desktop.gui.view.paths import path_of_shape
from cellseg_desktop.gui.widgets import swatch
from cellseg_desktop.render.regions import ROLE_COLOURS
from cellseg_desktop.review import Edit, Role
from cellseg_desktop.review.editing.pieces import stroke_along
from cellseg_desktop.review.regions import MASK_NAMES


class MarrowBrush(RoundTool):
    name = "Marrow brush"
    tip = "Paint over what is wrong. Alt erases a tear, or muscle."

    def __init__(self, editor: Editor) -> None:
        super().__init__(editor)
        self._role = Role.MARROW

    def options(self) -> QWidget:
        chooser = QComboBox()
        chooser.setAccessibleName("What the brush paints")
        for role, name in MASK_NAMES.items():
            chooser.addItem(swatch(ROLE_COLOURS[role]), name)
        chooser.currentIndexChanged.connect(self._choose)
        return options_bar(chooser, size_slider(self.editor))

    def edit(self) -> Edit:
        covered = stroke_along(self.path, self.radius)
        return brush_mask(self.editor.review, covered, None if self.start.alt else self._role)

    def follow(self) -> None:
        """The mask is too intricate to work out at every move, so only the stroke is shown."""

    def paint_guide(self, painter: QPainter, pixel: float) -> None:
        if self.path:
            colour = "white" if self.start.alt else ROLE_COLOURS[self._role]
            draw_area(painter, path_of_shape(stroke_along(self.path, self.radius)), colour)
        super().paint_guide(painter, pixel)

    def _choose(self, index: int) -> None:
        self._role = list(MASK_NAMES)[index]
