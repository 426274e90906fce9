from concurrent.futures import Future
from threading import Timer

import pytest
import shapely
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QToolButton

from cellseg_desktop.gui.editing import smart_tools
from cellseg_desktop.jobs import probe
from cellseg_desktop.review import State
from cellseg_desktop.segmentation.found import FoundCells
from tests.support.editing import OneStep, covers, shapes_in
from tests.support.reviews import BLUE, RED, all_cells, draw, predict, round_cells, square_cells, state_of
from tests.support.window import (
    ALT,
    LEFT,
    PLAIN,
    SHIFT,
    click,
    colour_at,
    double_click,
    drag,
    hover,
    open_path,
    press_keys,
    settle,
    trigger,
)


def cells(window):
    return all_cells(window.document.review)


def press(window, point):
    QTest.mousePress(window.view, LEFT, PLAIN, window.view.to_screen(*point).toPoint())


def release(window, point):
    QTest.mouseRelease(window.view, LEFT, PLAIN, window.view.to_screen(*point).toPoint())


def test_a_brushed_loop_on_a_review_without_classes_is_one_solid_cell(window):
    press_keys(window, "B")
    with OneStep(window, "Paint cell"):
        drag(window, (100, 100), (160, 100), (160, 160), (100, 160), (100, 100))
    assert [each.name for each in window.document.classes] == ["cell"]
    assert len(cells(window)) == 1
    assert covers(window.document.review, (130, 130))


def test_the_brush_extends_a_cell_and_stops_at_its_neighbour_unless_painting_over(counted):
    red = cells(counted).areas[1]
    press_keys(counted, "B")
    with OneStep(counted, "Paint cell"):
        drag(counted, (200, 180), (260, 180))
    assert cells(counted).state.tolist() == [State.CORRECTED, State.PREDICTED, State.PREDICTED]
    assert covers(counted.document.review, (230, 175))
    trigger(counted, "Paint over")
    with OneStep(counted, "Paint cell"):
        drag(counted, (200, 200), (250, 200))
    assert cells(counted).areas[1] < red - 300


def test_brackets_size_the_brush(window):
    press_keys(window, "B")
    for keys, x in (("", 100), ("]]", 200), ("[[[[", 300)):
        for key in keys:
            press_keys(window, key)
        click(window, (x, 100))
    usual, larger, smaller = cells(window).areas
    assert smaller < usual < larger


def test_the_eraser_and_alt_trim_the_first_cell_only(counted):
    before = cells(counted).areas
    press_keys(counted, "E")
    with OneStep(counted, "Erase"):
        drag(counted, (150, 180), (300, 180))
    press_keys(counted, "B")
    with OneStep(counted, "Erase"):
        click(counted, (400, 200), ALT)
    assert (cells(counted).areas < before).tolist() == [True, False, True]
    with OneStep(counted, "Fill holes"):
        counted.document.select([3])
        press_keys(counted, "H")
    assert cells(counted).areas[2] == pytest.approx(before[2], abs=0.1)


def test_the_nucleus_switch_paints_inside_the_cell_only(counted):
    before = cells(counted)
    press_keys(counted, "B")
    press_keys(counted, "N")
    with OneStep(counted, "Paint nucleus"):
        drag(counted, (400, 200), (480, 200))
    assert cells(counted).areas == pytest.approx(before.areas)
    assert cells(counted).nuclei.areas()[2] > before.nuclei.areas()[2] + 200


def test_a_stroke_shows_before_it_is_saved_and_escape_drops_it(counted):
    before, empty = state_of(counted.document.review), colour_at(counted, (350, 400))
    press_keys(counted, "B")
    press(counted, (300, 400))
    hover(counted, (400, 400))
    assert colour_at(counted, (350, 400)) != empty
    press_keys(counted, "Esc")
    release(counted, (400, 400))
    assert colour_at(counted, (350, 400)) == empty
    assert state_of(counted.document.review) == before


def test_polygons_by_clicks_and_freehand_are_mended(window):
    press_keys(window, "P")
    with OneStep(window, "Draw cell"):
        for corner in (100, 100), (160, 100), (160, 160), (300, 300):
            click(window, corner)
        press_keys(window, "Backspace")
        double_click(window, (100, 160))
    with OneStep(window, "Draw cell"):
        drag(window, (300, 100), (360, 160), (360, 100), (300, 160))
    with OneStep(window, "Draw cell"):
        for corner in (500, 100), (560, 100), (560, 160):
            click(window, corner)
        press_keys(window, "Return")
    assert cells(window).areas == pytest.approx([3600, 1800, 1800], rel=0.03)


def test_vertices_are_dragged_added_and_deleted(counted):
    (number,) = draw(counted.document.review, square_cells([(100, 400)], 60)).ids

    def area_after(gesture):
        with OneStep(counted, "Reshape cell"):
            click(counted, (120, 420))
            gesture()
        return counted.document.review.cells_with([number]).areas[0]

    press_keys(counted, "V")
    assert area_after(lambda: drag(counted, (160, 460), (190, 460))) == pytest.approx(4500, rel=0.02)
    assert area_after(lambda: click(counted, (130, 400))) == pytest.approx(4500, rel=0.02)
    assert area_after(lambda: drag(counted, (130, 400), (130, 380))) == pytest.approx(5100, rel=0.02)
    assert area_after(lambda: click(counted, (130, 380), ALT)) == pytest.approx(4500, rel=0.02)


def test_a_cell_moves_with_its_nucleus_even_if_a_count_replaces_it_meanwhile(counted):
    press_keys(counted, "V")
    press(counted, (400, 200))
    hover(counted, (420, 250))
    predict(counted.document.review, round_cells([(401, 201)], 29), model="another")
    with OneStep(counted, "Move cell"):
        release(counted, (450, 300))
    assert cells(counted).centres == pytest.approx(cells(counted).nuclei.centres())
    assert cells(counted).centres.tolist() == [pytest.approx([450, 300], abs=0.1)]


def test_one_stroke_redraws_part_of_an_outline(counted):
    press_keys(counted, "T")
    with OneStep(counted, "Redraw cell"):
        drag(counted, (415, 174), (470, 180), (470, 220), (415, 226))
    assert covers(counted.document.review, (460, 200))
    with OneStep(counted, "Redraw cell"):
        drag(counted, (390, 160), (390, 240))
    assert not covers(counted.document.review, (380, 200))
    assert len(cells(counted)) == 3


def test_a_line_splits_a_cell_and_its_nucleus_and_merging_joins_them(counted):
    before = cells(counted)
    press_keys(counted, "X")
    with OneStep(counted, "Split cell"):
        drag(counted, (400, 160), (400, 226))
    halves = cells(counted).take([2, 3])
    assert halves.areas == pytest.approx([before.areas[2] / 2] * 2, rel=0.05)
    assert halves.nuclei.areas() == pytest.approx([before.nuclei.areas()[2] / 2] * 2, rel=0.1)
    press_keys(counted, "M")
    with OneStep(counted, "Merge cells"):
        click(counted, (385, 200))
        click(counted, (415, 200), SHIFT)
        press_keys(counted, "J")
    assert cells(counted).areas == pytest.approx(before.areas, rel=0.001)
    assert isinstance(cells(counted).nuclei.shapes()[2], shapely.Polygon)


@pytest.fixture
def doublet(window):
    """Two round cells, at (200, 200) and (250, 200), outlined as one."""
    pair = shapely.union_all(round_cells([(200, 200), (250, 200)], 30).shapes())
    one = round_cells([(0, 0)])
    predict(window.document.review, one.reshaped(one.outlines.from_shapes([pair])))
    return window


def test_a_click_in_each_part_splits_at_the_neck(doublet):
    press_keys(doublet, "X")
    with OneStep(doublet, "Split cell"):
        click(doublet, (190, 205))
        click(doublet, (248, 195))
    assert cells(doublet).areas[0] == pytest.approx(cells(doublet).areas[1], rel=0.08)


def test_the_slider_previews_how_readily_a_selection_splits(doublet):
    before = state_of(doublet.document.review)
    click(doublet, (200, 200))
    press_keys(doublet, "Shift+X")
    tool = doublet.tools.current
    for value, summary in ((0, "1 → 1 cell"), (15, "1 → 2 cells")):
        tool.slider.setValue(value)
        settle(doublet)
        assert tool.summary.text() == summary
    press_keys(doublet, "Esc")
    assert state_of(doublet.document.review) == before
    with OneStep(doublet, "Separate again"):
        press_keys(doublet, "Shift+X")
        press_keys(doublet, "Return")
    assert sorted(cells(doublet).centres[:, 0]) == pytest.approx([199, 251], abs=1.5)


@pytest.mark.parametrize(("key", "label"), [("C", "Outline cell"), ("W", "Wand")])
def test_one_click_outlines_a_cell_by_colour_when_nothing_was_counted(window, key, label):
    press_keys(window, key)
    with OneStep(window, label):
        click(window, (553, 398))
    truth, found = shapely.Point(550.5, 400.5).buffer(11.5), shapes_in(window.document.review)[0]
    assert (truth & found).area / (truth | found).area > 0.75


def test_one_click_takes_the_models_outline_however_late_and_falls_back_when_it_has_none(counted, monkeypatch):
    known, answer = round_cells([(620, 400)], 20, nucleus_radius=9), Future()
    found = FoundCells(known.outlines, known.nuclei, known.class_ids, known.confidence, known.unsure)
    monkeypatch.setattr(probe, "find_cells_in", lambda *_: answer)
    monkeypatch.setattr(smart_tools, "_warm_up", lambda *_: None)
    press_keys(counted, "C")
    Timer(0.5, answer.set_result, [found]).start()
    for point in (620, 400), (550, 400), (100, 500):
        click(counted, point)
        settle(counted)
    assert "No cell stands out" in counted.statusBar().currentMessage()
    assert cells(counted).areas[3:] == pytest.approx([known.areas[0], 415], rel=0.35)
    assert cells(counted).nuclei.has_rings()[3:].tolist() == [True, False]


def test_points_are_tallied_once_and_turned_into_outlines(window):
    press_keys(window, ".")
    for point in (550, 400), (620, 400), (100, 100):
        with OneStep(window, "Tally cell"):
            click(window, point)
    click(window, (550, 400))
    assert "counted already" in window.statusBar().currentMessage()
    with OneStep(window, "Delete point"):
        click(window, (101, 100), ALT)
    with OneStep(window, "Outline points"):
        press_keys(window, "Shift+C")
    assert cells(window).ids.tolist() == [1, 2]
    assert cells(window).areas == pytest.approx([400, 220], rel=0.25)


def test_a_hidden_class_is_neither_edited_nor_painted_over(counted):
    review = counted.document.review
    review.set_visible(RED, False)
    hidden = review.cells_with([2]).records.tobytes()
    trigger(counted, "Paint over")
    for key in "BEX":
        press_keys(counted, key)
        drag(counted, (200, 200), (320, 200))
    press_keys(counted, "Ctrl+A")
    settle(counted)
    assert set(counted.document.selected_cells().class_ids) == {BLUE}
    assert review.cells_with([2]).records.tobytes() == hidden


def test_a_read_only_window_selects_and_measures_but_changes_nothing(counted, new_window, slide_path):
    second = new_window()
    open_path(second, slide_path)
    second.view.centre_on(400, 300, pixel=1)
    before = state_of(second.document.review)
    click(second, (200, 200))
    for key in "B", "Del", "2":
        press_keys(second, key)
    assert "read-only" in second.statusBar().currentMessage()
    press_keys(second, "U")
    drag(second, (100, 400), (300, 400))
    assert second.statusBar().currentMessage().startswith("100.0 µm")
    assert state_of(second.document.review) == before


def test_every_tool_has_its_button_on_a_small_laptop(window):
    window.resize(1090, 560)  # 1366 x 768, scaled to 125%
    settle(window)
    buttons = window.tools.strip.findChildren(QToolButton)
    assert (len(buttons), window.height()) == (18, 560)
    assert all(window.toolbar.widgetForAction(each).isVisible() for each in window.toolbar.actions() if each.text())
    assert all(each.visibleRegion().boundingRect().size() == each.sizeHint() for each in buttons)
