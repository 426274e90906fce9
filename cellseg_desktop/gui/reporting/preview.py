"""The pages of a PDF on screen."""

from threading import Lock

import numpy as np
import pypdfium2
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage, QPixmap
from PySide6.QtWidgets import QFrame, QLabel, QScrollArea

from cellseg_desktop.gui.view.images import image_of
from cellseg_desktop.gui.widgets import column, framed, label

PAGE_WIDTH = 760
_MOST_PAGES = 12
_PDFIUM = Lock()  # it must never be in two threads at once


def pages_of(pdf: bytes, pixel_ratio: float) -> tuple[list[QImage], int]:
    """The first pages, and how many there are in all. Call it in the background."""
    with _PDFIUM, pypdfium2.PdfDocument(pdf) as document:
        images = []
        for index in range(min(len(document), _MOST_PAGES)):
            page = document[index]
            bitmap = page.render(PAGE_WIDTH * pixel_ratio / page.get_width(), rev_byteorder=True)
            images.append(image_of(np.asarray(bitmap.to_numpy()[..., :3])))
            images[-1].setDevicePixelRatio(pixel_ratio)
            bitmap.close()
            page.close()
        return images, len(document)


class Preview(QScrollArea):
    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Preview of the report")
        self.setWidgetResizable(True)
        self.pages: list[QImage] = []

    def say(self, text: str) -> None:
        self.pages = []
        message = label(text, "muted", wrap=True)
        message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setWidget(message)

    def show_pages(self, pages: list[QImage], total: int) -> None:
        self.pages, layout = pages, column(margin=16, spacing=16)
        for page in pages:
            sheet = QLabel(pixmap=QPixmap.fromImage(page))
            sheet.setFrameShape(QFrame.Shape.StyledPanel)
            layout.addWidget(sheet, alignment=Qt.AlignmentFlag.AlignHCenter)
        if total > len(pages):
            more = label(f"The PDF has {total:,} pages, of which these are the first {len(pages)}.", "muted")
            layout.addWidget(more, alignment=Qt.AlignmentFlag.AlignHCenter)
        self.setWidget(framed(layout))
