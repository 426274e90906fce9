"""What floats over the slide: the scale bar and the overview map."""

from PySide6.QtCore import QMarginsF, QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from cellseg_desktop.gui.theme import colour
from cellseg_desktop.gui.view.slide_view import SlideView, in_screen_pixels
from cellseg_desktop.render.scale_bar import scale_bar

_INSET = 12
_OVERVIEW_SIDE = 170
_NARROWEST_BAR, _WIDEST_BAR = 80, 160


def draw_scale_bar(painter: QPainter, view: SlideView, um_per_px: float | None) -> None:
    bar = scale_bar(view.pixel, um_per_px, min(_WIDEST_BAR, max(_NARROWEST_BAR, view.width() / 5)))
    in_screen_pixels(painter)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    plate = QRectF(_INSET, view.height() - _INSET - 36, bar.width + 20, 36)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(16, 18, 26, 185))
    painter.drawRoundedRect(plate, 6, 6)
    painter.fillRect(QRectF(plate.left() + 10, plate.bottom() - 11, bar.width, 3), QColor("white"))
    painter.setPen(QColor("white"))
    painter.drawText(plate - QMarginsF(0, 2, 0, 11), Qt.AlignmentFlag.AlignCenter, bar.text)


class OverviewMap(QWidget):
    """The whole slide, with the view marked. Click or drag to go there. It hides while all of the slide is in view."""

    def __init__(self, view: SlideView) -> None:
        super().__init__(view)
        self.setAccessibleName("Overview map")
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self._view = view
        self._picture: QImage | None = None
        self.is_wanted = True
        view.moved.connect(self.follow_view)
        self.hide()

    def set_picture(self, picture: QImage | None) -> None:
        self._picture = picture
        if picture is not None:
            size = picture.size().scaled(_OVERVIEW_SIDE, _OVERVIEW_SIDE, Qt.AspectRatioMode.KeepAspectRatio)
            self.resize(size.expandedTo(QSize(24, 24)))
            self._picture = picture.scaled(
                self.size() * self.devicePixelRatioF(), mode=Qt.TransformationMode.SmoothTransformation
            )
        self.follow_view()

    def follow_view(self) -> None:
        view = self._view
        self.move(view.width() - self.width() - _INSET, view.height() - self.height() - _INSET)
        is_useful = view.visible_box != view.slide_box and view.width() > 2.5 * self.width()
        self.setVisible(self.is_wanted and self._picture is not None and is_useful)
        view.update()  # which draws this too, whereas its own update would draw the view a second time

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._picture is None:
            return
        whole, seen = self._view.slide_box, self._view.visible_box
        across, down = self.width() / whole.width, self.height() / whole.height
        mark = QRectF(0, 0, max(seen.width * across, 6), max(seen.height * down, 6))
        mark.moveCenter(QPointF(seen.centre[0] * across, seen.centre[1] * down))
        with QPainter(self) as painter:
            painter.drawImage(self.rect(), self._picture)
            painter.setPen(QPen(QColor(16, 18, 26, 185), 2))
            painter.drawRect(self.rect())
            for ink, width in ((QColor("white"), 4), (colour("accent"), 2)):
                painter.setPen(QPen(ink, width, j=Qt.PenJoinStyle.MiterJoin))
                painter.drawRect(mark)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        whole, position = self._view.slide_box, event.position()
        self._view.centre_on(position.x() / self.width() * whole.width, position.y() / self.height() * whole.height)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons():
            self.mousePressEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        event.accept()
