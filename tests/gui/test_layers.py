import numpy as np
import pytest
import shapely
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog

from cellseg_desktop.geometry import Box
from cellseg_desktop.gui.panels.layers import LayersPanel
from cellseg_desktop.gui.view import backdrop
from cellseg_desktop.review import NEW, Cells, Edit, Kind, Region, edits
from cellseg_desktop.slides import open_slide
from tests.support.reviews import BLUE, RED, predict, round_cells
from tests.support.slides import write_slide
from tests.support.window import colour_at, dialog, messages, open_path, press_keys, screen, settle, trigger, wait_until

GROUND, BLUE_INK, RED_INK = (220, 200, 210), (0x00, 0x72, 0xB2), (0xD5, 0x5E, 0x00)
HERE, THERE = (400, 300), (430, 300)


@pytest.fixture
def slide_path(tmp_path):
    write_slide(path := tmp_path / "plain.tif", np.full((600, 800, 3), GROUND, np.uint8), um_per_px=0.5)
    return path


@pytest.fixture(params=["paths", "pictures"])
def counted(window, request):
    """A blue and a red cell, filled solid, alone or with enough others to be drawn from cached pictures."""
    crowd = [(x, y) for x in range(10, 800, 20) for y in range(10, 200, 20)] if request.param == "pictures" else []
    predict(window.document.review, round_cells([HERE, THERE, *crowd], 8, [BLUE, RED] + [BLUE] * len(crowd)))
    window.layers.set_look("Masks", opacity=1.0)
    settle(window)
    assert window.layers.cells.draws_paths == (request.param == "paths")
    return window


def shows(window, point, colour):
    return colour_at(window, point) == pytest.approx(colour, abs=6)


def _is_as_if_drawn_afresh(window):
    kept = screen(window)
    for _ in range(2):
        window.layers.toggle("Image")
        afresh = screen(window)
    return np.abs(kept.astype(int) - afresh).max() <= 8


def test_cells_are_drawn_in_their_class_colours(counted):
    assert shows(counted, HERE, BLUE_INK)
    assert shows(counted, THERE, RED_INK)
    assert shows(counted, (415, 300), GROUND)


def test_an_edit_and_its_undoing_are_shown(counted):
    counted.document.apply(edits.delete_cells(counted.document.review.cell_at(*HERE)))
    assert shows(counted, HERE, GROUND)
    assert shows(counted, THERE, RED_INK)
    press_keys(counted, "Ctrl+Z")
    assert shows(counted, HERE, BLUE_INK)


def test_a_panned_view_equals_one_drawn_afresh(counted):
    counted.view.centre_on(400, 200, pixel=0.5 if counted.layers.cells.draws_paths else 1)
    before = screen(counted)
    for step in ((37, -11), (-90.4, 60.7), (0, 25), (300, 0)):
        counted.view.pan(*step)
        QApplication.processEvents()
    assert not np.array_equal(screen(counted), before)
    assert _is_as_if_drawn_afresh(counted)


@pytest.mark.parametrize("factor", [0.7, 1.3, 2.5])
def test_a_zoom_shows_cells_in_their_places_and_ends_in_a_smooth_picture(counted, factor):
    counted.view.centre_on(*HERE, pixel=0.8)
    settle(counted)
    counted.view.zoom(factor, counted.view.to_screen(*THERE))
    meanwhile = counted.view.grab().toImage()
    for point, ink in ((HERE, BLUE_INK), (THERE, RED_INK), ((415, 300), GROUND)):
        assert meanwhile.pixelColor(counted.view.to_screen(*point).toPoint()).getRgb()[:3] == pytest.approx(ink, abs=6)
    wait_until(lambda: not counted.view.is_zooming)
    rested = screen(counted)
    centre, pixel = counted.view.centre, counted.view.pixel
    counted.view.fit()
    settle(counted)
    counted.view.centre_on(*centre, pixel=pixel)
    assert np.abs(rested.astype(int) - screen(counted)).max() <= 8


def test_a_frame_that_is_late_leaves_the_rest_to_the_next(counted, monkeypatch):
    monkeypatch.setattr(backdrop, "FRAME_SECONDS", 0)
    counted.view.centre_on(*HERE, pixel=0.8)
    settle(counted)
    counted.view.centre_on(*HERE, pixel=0.7)
    first = counted.view.grab().toImage()
    assert not counted.layers.settled
    assert first.pixelColor(counted.view.to_screen(*THERE).toPoint()).getRgb()[:3] == pytest.approx(RED_INK, abs=6)
    assert _is_as_if_drawn_afresh(counted)


@pytest.mark.parametrize("seed", range(3))
def test_any_mix_of_zooms_pans_and_edits_ends_in_the_right_picture(counted, seed):
    view, review, random = counted.view, counted.document.review, np.random.default_rng(seed)
    steps = (
        lambda: view.zoom(random.uniform(0.6, 1.9)),
        lambda: view.pan(*random.uniform(-80, 80, 2)),
        lambda: counted.document.apply(edits.reclassify_cells(review.cell_at(*HERE), random.choice([BLUE, RED]))),
        lambda: wait_until(lambda: not view.is_zooming),
        lambda: counted.resize(*random.integers((900, 600), (1300, 900)).tolist()),
    )
    for step in random.choice(steps, 30, p=(0.4, 0.25, 0.1, 0.1, 0.15)):
        step()
        QApplication.processEvents()
    wait_until(lambda: not view.is_zooming)
    assert _is_as_if_drawn_afresh(counted)


@pytest.mark.timeout(30)
def test_the_window_may_shrink_during_a_zoom(counted):
    view = counted.view
    view.centre_on(*HERE, pixel=0.5)
    settle(counted)
    view._rest.setInterval(60_000)
    for step in (lambda: view.zoom(2.1), lambda: counted.resize(900, 600), lambda: view.zoom(1.2)):
        step()
        QApplication.processEvents()
    for _ in range(12):
        view.pan(-25, -20)
        QApplication.processEvents()
    view._rest.start(1)
    wait_until(lambda: not view.is_zooming)
    assert _is_as_if_drawn_afresh(counted)


def test_zooming_out_fills_the_edges_at_once(counted):
    counted.view.fit()
    settle(counted)
    counted.view.centre_on(*HERE, pixel=0.2)
    settle(counted)
    for _ in range(3):
        counted.view.zoom(1 / 1.35)
        assert counted.view.grab().toImage().pixelColor(2, 2).getRgb()[:3] in (GROUND, BLUE_INK)


def test_a_step_of_a_drag_draws_the_view_once(counted):
    counted.view.centre_on(*HERE, pixel=0.3)
    settle(counted)
    assert counted.layers.overview.isVisible()
    frames = []
    counted.view.add_painter(lambda *_: frames.append(1))
    counted.view.pan(1, 0)
    QApplication.processEvents()
    assert len(frames) == 1


def test_a_class_can_be_hidden_and_recoloured(counted):
    counted.document.review.set_visible(BLUE, False)
    counted.document.apply(edits.recolour_class(counted.document.classes[1], "#00ff00"))
    assert shows(counted, HERE, GROUND)
    assert shows(counted, THERE, (0, 255, 0))


def test_keys_switch_the_fill_and_the_cells(counted):
    outlined_only = press_keys(counted, "F") or screen(counted)
    assert shows(counted, HERE, GROUND)
    press_keys(counted, "D")
    assert not np.array_equal(screen(counted), outlined_only)
    press_keys(counted, "D")
    assert np.array_equal(screen(counted), outlined_only)


def test_the_selection_is_marked_and_forgets_deleted_cells(counted):
    cell = counted.document.review.cell_at(*HERE)
    counted.document.select(cell.ids)
    assert not shows(counted, HERE, BLUE_INK)
    assert shows(counted, THERE, RED_INK)
    counted.document.apply(edits.delete_cells(cell))
    assert len(counted.document.selection) == 0


def test_points_and_regions_are_drawn(window):
    predict(window.document.review, Cells.tallied([HERE], RED))
    line = Region(NEW, "Ruler", shapely.LineString([(100, 500), (300, 500)]), Kind.LINE)
    window.document.apply(
        Edit("Add", regions=(Region(NEW, "Bone", shapely.box(500, 300, 700, 500), included=False), line))
    )
    assert not any(shows(window, point, GROUND) for point in (HERE, (600, 400), (200, 500)))
    press_keys(window, "A")
    assert shows(window, (600, 400), GROUND)


def test_adjusting_the_picture_changes_only_the_display(window):
    panel = window.findChild(LayersPanel)
    panel.sliders["brightness"].setValue(-40)
    assert shows(window, HERE, np.subtract(GROUND, 51))
    assert window.document.slide.read(Box(*HERE, 1, 1))[0, 0] == pytest.approx(GROUND, abs=3)
    QTest.mouseClick(panel.reset, Qt.MouseButton.LeftButton)
    QTest.mouseClick(panel.balance, Qt.MouseButton.LeftButton)
    assert shows(window, HERE, (255, 255, 255))


def test_layer_settings_are_remembered(new_window, slide_path):
    open_path(first := new_window(), slide_path)
    first.findChild(LayersPanel).sliders["Masks"].setValue(70)
    first.close()
    assert new_window().findChild(LayersPanel).sliders["Masks"].value() == 70


def test_the_view_is_copied_and_saved_as_a_figure(window, tmp_path):
    trigger(window, "Copy the view as a figure")
    settle(window)
    assert QApplication.clipboard().image().width() == 2400
    QApplication.clipboard().clear()
    for name in ("figure.png", "plain.tif"):
        trigger(window, "Save the view as a figure…")
        chooser = dialog(window, QFileDialog)
        chooser.fileSelected.emit(str(tmp_path / name))
        chooser.reject()
        settle(window)
    with open_slide(tmp_path / "figure.png") as figure:
        assert figure.width == 2400
    assert "is the slide itself" in messages(window)[0]
