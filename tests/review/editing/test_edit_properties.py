from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from cellseg_desktop.geometry import Box, Outlines
from cellseg_desktop.geometry.masks import outlines_of_labels
from cellseg_desktop.review import Cells
from cellseg_desktop.review.editing import flooding, outlining, painting, reshaping, splitting
from cellseg_desktop.review.editing.handles import Vertices
from cellseg_desktop.review.editing.pieces import stroke_along
from cellseg_desktop.review.editing.placing import Manner, Refusal, reshape_cell, shape_in_hand
from tests.support.editing import assert_sound
from tests.support.reviews import BLUE, RED, all_cells, draw, new_review, predict, round_cells, state_of

SIDE = 100_000


def crowded(path, origin):
    """Round cells with nuclei, a hidden one, a staircase with a hole and two pieces, and a tallied point."""
    review = new_review(path, width=SIDE, height=SIDE)
    centres = np.add([(20, 20), (44, 20), (32, 42), (70, 24)], origin)
    predict(review, round_cells(centres, 12, [BLUE, BLUE, RED, BLUE], nucleus_radius=6), Box(*origin, 90, 90))
    rows, columns = np.indices((100, 100))
    distance = np.hypot(rows - 72, columns - 60)
    labels = ((distance < 15) & (distance > 4)) | (np.hypot(rows - 72, columns - 85) < 4)
    draw(review, Cells.new(outlines_of_labels(labels.astype(int))[1].transformed(1, *origin), BLUE))
    draw(review, Cells.tallied(np.add((15, 75), origin), BLUE))
    review.set_visible(RED, False)
    return review


def gesture(review, name, path, picks, manner):
    cells = all_cells(review)
    cells = cells.take((cells.class_ids == BLUE) & cells.outlines.has_rings())
    if not cells:
        raise Refusal("All have been erased.")
    cell, some = cells.take([picks[0] % len(cells)]), cells.take(np.unique(np.mod(picks, len(cells))))
    covered, vertices = stroke_along(path, 1 + picks[1] % 9), Vertices.of(shape_in_hand(cell, manner), 0.3)
    if "vertex" in name and not vertices.rings:
        raise Refusal("It has no nucleus.")

    def reshaped(shape):
        return reshape_cell(review, "Reshape", cell, shape, manner)

    def with_new_vertex():
        grown, index = vertices.with_one_near(path[0])
        return grown.moved(index, path[-1])

    def outlined_points():
        points = (every := all_cells(review)).take(every.areas == 0)
        return outlining.outline_points(review, points, shapely.buffer(shapely.points(points.centres), 20))

    return {
        "paint": lambda: painting.paint(review, path, covered, manner),
        "erase": lambda: painting.erase(review, path, covered, manner),
        "polygon": lambda: painting.draw_polygon(review, path, manner),
        "fill": lambda: painting.fill_holes(review, some, manner),
        "tally": lambda: painting.tally(review, path[0], manner, 1),
        "points": outlined_points,
        "move": lambda: reshaping.move_cell(review, cell, *(path[0] - cell.centres[0]), manner),
        "redraw": lambda: reshaping.redraw(review, path, manner, 5, cell.ids),
        "drag vertex": lambda: reshaped(vertices.moved(picks[1] % len(vertices.points), path[0])),
        "delete vertex": lambda: reshaped(vertices.without(picks[1] % len(vertices.points))),
        "add vertex": lambda: reshaped(with_new_vertex()),
        "split": lambda: splitting.split_by_line(review, path),
        "seeds": lambda: flooding.split_by_seeds(review, cell, shapely.get_coordinates(cell.shapes())[:2].tolist()),
        "merge": lambda: splitting.merge_cells(review, some),
        "separate": lambda: flooding.separate_again(review, some, picks[1] / 50, Outlines.blank()),
    }[name]()


NAMES = (
    "paint,erase,polygon,fill,tally,points,move,redraw,drag vertex,delete vertex,add vertex,split,seeds,merge,separate"
)
coordinates = st.integers(-10, 100).map(float) | st.integers(-1000, 10000).map(lambda n: n / 101)
gestures = st.tuples(
    st.sampled_from(NAMES.split(",")),
    st.lists(st.tuples(coordinates, coordinates), min_size=1, max_size=6),
    st.lists(st.integers(0, 50), min_size=2, max_size=4),
    st.fixed_dictionaries({"paint_over": st.booleans(), "fill_holes": st.booleans(), "nucleus": st.booleans()}),
)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.sampled_from([(0, 0), (SIDE - 90, SIDE - 90)]), st.lists(gestures, min_size=3, max_size=8))
def test_any_gestures_leave_sound_cells_spare_the_protected_and_undo(tmp_path_factory, origin, steps):
    with crowded(tmp_path_factory.mktemp("gestures") / "slide.cellseg", origin) as review:
        hidden, states = review.cells_with([3]).records.tobytes(), []
        for name, offsets, picks, switches in steps:
            path, manner = [tuple(point) for point in np.add(offsets, origin)], Manner(review.classes[0], **switches)
            with suppress(Refusal):
                edit = gesture(review, name, path, picks, manner)
                if not manner.paint_over and name in ("paint", "polygon", "move", "redraw", "drag vertex"):
                    assert len(edit.removed) <= 1
                if name in ("split", "seeds"):
                    assert edit.added.areas.sum() == pytest.approx(edit.removed.areas.sum(), abs=2)
                states += [] if edit.is_empty else [state_of(review)]
                review.apply(edit)
            assert_sound(review)
            assert review.cells_with([3]).records.tobytes() == hidden
        for state in reversed(states):
            review.undo()
            assert state_of(review) == state


@pytest.fixture
def review(tmp_path):
    with crowded(tmp_path / "slide.cellseg", (0, 0)) as review:
        yield review


@pytest.fixture
def manner(review):
    return Manner(review.classes[0])


def test_a_staircase_has_few_handles_and_changes_only_beside_the_one_dragged(review):
    shape = review.cells_with([5]).shapes()[0]
    vertices = Vertices.of(shape, pixel=0.2)
    assert len(vertices.points) < shapely.get_num_coordinates(shape) / 3
    index = int(vertices.points[:, 0].argmin())
    changed = vertices.moved(index, vertices.points[index] - (6, 0)) ^ shape
    assert changed.area > 10
    assert changed.bounds[2] < 55


def test_a_stroke_keeps_an_old_hole_and_a_second_piece(review, manner):
    path = [(60, 60), (60, 50)]
    grown = painting.paint(review, path, stroke_along(path, 3), manner).added.shapes()[0]
    assert sorted(len(piece.interiors) for piece in grown.geoms) == [0, 1]


def test_a_stroke_across_a_neighbour_leaves_nothing_on_its_far_side(review, manner):
    path = [(44, 20), (95, 24)]
    assert painting.paint(review, path, stroke_along(path, 3), manner).added.bounds[0, 2] < 62


def test_a_line_that_grazes_a_neighbour_splits_only_the_cell_that_it_crosses(review):
    assert splitting.split_by_line(review, [(2, 20), (33.5, 20)]).removed.ids.tolist() == [1]


def test_an_outline_around_a_tallied_point_does_not_count_the_cell_twice(review, manner):
    review.apply(painting.draw_polygon(review, [(5, 65), (25, 65), (25, 85), (5, 85)], manner))
    assert (review.cell_count, review.cells_with([6]).areas[0]) == (6, 400)


def test_a_hidden_cell_explains_why_nothing_was_drawn(review, manner):
    with pytest.raises(Refusal, match="hidden class"):
        painting.paint(review, [(32, 42)], stroke_along([(32, 42)], 3), replace(manner, paint_over=True))


def test_a_stroke_made_when_zoomed_far_out_is_refused(review, manner):
    path = [(0, 0), (50_000, 50_000)]
    with pytest.raises(Refusal, match="Zoom in"):
        painting.erase(review, path, stroke_along(path, 900), manner)


def test_a_clump_without_a_neck_is_divided_as_the_model_found_it(review):
    halves = Outlines.from_shapes([shapely.box(60, 16, 66, 32), shapely.box(66.5, 16, 80, 32)])
    parts = flooding.separate_again(review, review.cells_with([4]), 0.5, halves).added
    assert (len(parts), parts.bounds[1, 2]) == (2, pytest.approx(66, abs=2))
