import numpy as np
import pytest
import shapely
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QPainterPath, QPolygonF

from cellseg_desktop.geometry import Outlines
from cellseg_desktop.gui.view.images import image_of, image_of_codes
from cellseg_desktop.gui.view.paths import path_of_outlines
from cellseg_desktop.render.cell_codes import LINE, CellLook, code_of

HOLED = shapely.box(0, 0, 9, 9) - shapely.box(2, 2, 4.5, 4)


@pytest.mark.parametrize("shapes", [[], [HOLED], [shapely.box(-20, 1e6, -3.25, 2e6), HOLED]])
def test_outlines_give_the_path_that_qt_would_build(shapes):
    outlines, built = Outlines.from_shapes(shapes), QPainterPath()
    for ring in np.split(outlines.points, outlines.first_point[1:])[:-1]:
        built.addPolygon(QPolygonF([QPointF(*point) for point in [*ring.tolist(), ring[0].tolist()]]))
    built.setFillRule(Qt.FillRule.WindingFill)
    path = path_of_outlines(outlines)
    assert path == built
    assert path.contains(QPointF(6, 6)) == bool(shapes)
    assert not path.contains(QPointF(3, 3))


def test_images_keep_their_colours(qapp):
    picture = np.arange(5 * 6 * 3, dtype=np.uint8).reshape(5, 6, 3)[:, ::2]
    assert image_of(picture).pixelColor(2, 4).getRgb() == (*picture[4, 2], 255)
    codes = np.array([[0, code_of(1, LINE), code_of(7, LINE)]], np.uint16)
    image = image_of_codes(codes, CellLook({1: "#102030"}).palette)
    assert [image.pixel(x, 0) for x in range(3)] == [0, 0xFF102030, 0]
