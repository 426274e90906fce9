import numpy as np
import pytest
import shapely
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QNativeGestureEvent, QPointingDevice
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from cellseg_desktop.geometry import Box
from cellseg_desktop.gui.tool import Tool
from tests.support.slides import damage_tile, tissue, write_slide
from tests.support.window import (
    RIGHT,
    click,
    drag,
    open_path,
    press_keys,
    screen,
    scroll,
    settle,
    trigger,
    wait_until,
)


class Recorder(Tool):
    name, icon, shortcut = "Recorder", "mdi6.pen", "F12"

    def __init__(self):
        self.heard = []

    def press(self, pointer):
        self.heard.append(("press", pointer.point))

    def release(self, pointer):
        self.heard.append(("release", pointer.point))


def test_the_view_shows_the_slides_own_pixels(window):
    corner = window.view.to_screen(200, 200)
    window.view.pan(round(corner.x()) - corner.x(), round(corner.y()) - corner.y())
    x, y = window.view.to_screen(200, 200).toPoint().toTuple()
    shown = screen(window)[y : y + 200, x : x + 400]
    assert np.abs(shown.astype(int) - window.document.slide.read(Box(200, 200, 400, 200))).max() <= 2


def test_dragging_pans(window):
    drag(window, (400, 300), (350, 320))
    assert window.view.centre == pytest.approx((450, 280), abs=1)


def test_the_wheel_zooms_about_the_pointer(window):
    before = window.view.to_screen(250, 200)
    scroll(window, (250, 200), notches=2)
    wait_until(lambda: window.view.pixel == pytest.approx(1 / 1.3**2))
    assert (window.view.to_screen(250, 200) - before).manhattanLength() < 1.5


def test_two_fingers_pan_and_a_pinch_zooms(window):
    scroll(window, (400, 300), notches=0.2, pixels=(10, 30))
    assert (window.view.centre, window.view.pixel) == ((390, 270), 1)
    at, kind = QPointF(100, 100), Qt.NativeGestureType.ZoomNativeGesture
    under = window.view.to_slide(at)
    pinch = QNativeGestureEvent(kind, QPointingDevice.primaryPointingDevice(), 2, at, at, at, 0.25, QPointF())
    QApplication.sendEvent(window.view, pinch)
    assert window.view.pixel == pytest.approx(0.8)
    assert window.view.to_slide(at) == pytest.approx(under)


def test_keys_pan_zoom_and_fit(window):
    press_keys(window, "Right")
    assert window.view.centre[0] > 400
    press_keys(window, "=")
    wait_until(lambda: window.view.pixel == pytest.approx(1 / 1.6))
    press_keys(window, "Ctrl+0")
    assert window.view.visible_box == window.document.slide.box


def test_a_tool_hears_slide_coordinates_unless_space_is_held(window):
    window.tools.add(tool := Recorder())
    press_keys(window, "F12")
    window.view.centre_on(400, 300, pixel=0.25)
    drag(window, (380, 290), (420, 310))
    assert [name for name, _ in tool.heard] == ["press", "release"]
    assert np.allclose([point for _, point in tool.heard], [(380, 290), (420, 310)], atol=0.25)
    QTest.keyPress(window.view, Qt.Key.Key_Space)
    drag(window, (400, 300), (390, 300))
    QTest.keyRelease(window.view, Qt.Key.Key_Space)
    drag(window, (400, 300), (400, 290), button=RIGHT)
    assert len(tool.heard) == 2
    assert window.view.centre == pytest.approx((410, 310), abs=0.5)


def test_only_a_click_without_a_drag_is_announced(window):
    clicks = []
    window.view.clicked.connect(clicks.append)
    drag(window, (400, 300), (350, 320))
    click(window, (420, 310))
    assert [shapely.Point(each.point).distance(shapely.Point(420, 310)) < 1 for each in clicks] == [True]


def test_the_overview_map_appears_up_close_and_moves_the_view(window):
    overview = window.layers.overview
    trigger(window, "Fit the slide")
    assert not overview.isVisible()
    window.view.show_box(Box(0, 0, 50, 50))
    assert overview.isVisible()
    QTest.mouseClick(overview, Qt.MouseButton.LeftButton, pos=overview.rect().center())
    assert window.view.centre == pytest.approx((400, 300), abs=8)


def test_a_damaged_tile_is_shown_as_such_and_the_rest_as_usual(empty_window, tmp_path):
    pixels = np.full((512, 512, 3), (200, 120, 180), np.uint8)
    write_slide(path := tmp_path / "damaged.tif", pixels, levels=1, tile=256)
    damage_tile(path, 0)
    open_path(empty_window, path)
    empty_window.view.centre_on(256, 256, pixel=1)
    shown, (x, y) = screen(empty_window), empty_window.view.to_screen(0, 0).toPoint().toTuple()
    assert shown[y + 20 : y + 200, x + 20 : x + 200].std(axis=(0, 1)).max() > 10
    assert shown[y + 300, x + 300] == pytest.approx(pixels[0, 0], abs=4)


def test_the_tile_cache_stays_within_its_room(empty_window, tmp_path, monkeypatch):
    write_slide(path := tmp_path / "long.tif", np.tile(tissue(512, 256), (1, 40, 1)))
    open_path(empty_window, path)
    monkeypatch.setattr(empty_window.layers.image.tiles, "_room", 12)
    for x in range(0, 20_000, 1000):
        empty_window.view.centre_on(x, 100, pixel=1)
        settle(empty_window)
    assert len(empty_window.layers.image.tiles) <= 12
