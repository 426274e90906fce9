from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import shapely

from cellseg_desktop.errors import CellsegError
from cellseg_desktop.geometry import Box, Outlines
from cellseg_desktop.review import Cells, Edit, Review, edits
from tests.support.reviews import BLUE, CLASSES, RED, all_cells, draw, new_review, predict, round_cells, state_of

PLACES = [(100, 100), (116, 100), (1024, 1024), (3000, 2000)]
LEFT, RIGHT = Box(0, 0, 2000, 3000), Box(2000, 0, 2000, 3000)


@pytest.fixture
def review(tmp_path):
    with new_review(tmp_path / "slide.cellseg") as review:
        predict(review, round_cells(PLACES))
        yield review


def found_again():
    """The same cells, as another model would outline them."""
    return round_cells(np.add(PLACES, 1), radius=7)


def begin(review, **options):
    return review.begin_run("other", "other hash", {"tile": (1, 2)}, CLASSES, **options)


def replacing(cells, *new):
    return Edit("Correct", removed=cells, added=Cells.concatenate(new))


CORRECTIONS = {
    "confirmed": edits.confirm_cells,
    "reclassified": lambda cell: edits.reclassify_cells(cell, RED),
    "deleted": edits.delete_cells,
    "moved away": lambda cell: replacing(cell, cell.moved(1500, 0)),
    "split": lambda cell: replacing(cell, round_cells([(100, 95), (100, 105)], 3)),
    "tallied instead": lambda cell: replacing(cell, Cells.tallied([(97, 98)], BLUE)),
}


@pytest.mark.parametrize("correction", CORRECTIONS)
def test_counting_again_leaves_a_correction_as_it_is(review, correction):
    review.apply(CORRECTIONS[correction](review.cell_at(100, 100)))
    before = all_cells(review)
    run = predict(review, found_again(), model="other")

    after = all_cells(review)
    assert len(after) == len(before)
    assert after.take(~after.predicted).records.tobytes() == before.take(~before.predicted).records.tobytes()
    assert after.run_ids[after.predicted].tolist() == [run.id] * 3


def test_counting_again_does_not_part_merged_cells(review):
    review.apply(replacing(review.cells_in(Box(90, 90, 40, 20)), round_cells([(108, 100)], 16)))
    predict(review, found_again())
    assert review.cell_count == 3


@pytest.mark.parametrize("missed", [round_cells([(503, 500)]), Cells.tallied([(509, 500)], BLUE)])
def test_a_better_model_does_not_double_a_cell_that_a_person_added(review, missed):
    draw(review, missed)
    predict(review, round_cells([*PLACES, (500, 500)]))
    assert review.cell_count == 5


def test_a_tallied_point_between_two_cells_stands_for_the_nearer_only(review):
    draw(review, Cells.tallied([(508.5, 500)], BLUE))
    predict(review, round_cells([(500, 500), (518, 500)]))
    assert (review.cell_count, len(review.cell_at(518, 500))) == (2, 1)


def test_a_deleted_speck_does_not_hide_the_cell_around_it(review):
    review.apply(edits.delete_cells(draw(review, round_cells([(500, 500)], 1))))
    predict(review, round_cells([(500, 500)], 12))
    assert review.cell_count == 1


def test_deleted_cells_come_back_once_the_deletions_are_forgotten(review):
    review.apply(edits.delete_cells(review.columns()))
    review.apply(edits.forget_deletions(review.marks()))
    predict(review, found_again())
    assert review.cell_count == 4


def test_a_count_replaces_only_the_predictions_in_its_area(review):
    run = predict(review, round_cells([(2500, 500)]), area=RIGHT)
    assert (all_cells(review).run_ids == run.id).tolist() == [False, False, False, True]
    assert not review.cell_at(3000, 2000)


def test_a_cell_on_the_edge_of_a_recounted_area_is_not_doubled(review):
    predict(review, round_cells([(3001, 2000)]), area=Box(3001, 0, 999, 3000))
    assert review.cell_count == 4


def test_a_tile_keeps_its_neighbours_cell_that_lies_just_over_the_seam(review):
    run = begin(review)
    review.add_tile(run, LEFT, LEFT, round_cells([(2001, 50)]))
    review.add_tile(run, RIGHT, RIGHT, Cells.empty())
    assert review.cell_count == 1


def test_overlapping_fields_of_one_count_hold_each_cell_once(review):
    run = begin(review, area=shapely.Polygon())
    for field in (Box(400, 400, 200, 200), Box(450, 450, 200, 200)):
        review.add_tile(run, field, field, round_cells([(500, 500)]))
    review.finish_run(run, complete=True)
    assert review.cell_count == len(PLACES) + 1


@pytest.mark.parametrize(("complete", "cells"), [(True, 0), (False, 1)])
def test_only_a_finished_count_clears_what_it_skipped_as_glass(review, complete, cells):
    run = begin(review)
    review.add_tile(run, LEFT, LEFT, Cells.empty())
    review.finish_run(run, complete)
    assert review.cell_count == cells


def test_a_damaged_area_keeps_its_earlier_cells(review):
    run = begin(review)
    review.add_tile(run, review.slide.box, review.slide.box, Cells.empty(), damaged=[Box(0, 0, 256, 256)])
    review.finish_run(run, complete=True)
    assert (review.cell_count, review.damaged) == (2, ())


def test_an_interrupted_count_resumes_only_with_the_same_request(review):
    review.add_tile(begin(review), LEFT, LEFT, found_again().take([0, 1, 2]))
    review.close()
    with Review.open(review.path) as reopened:
        other = begin(reopened, area=RIGHT, resume=True)
        reopened.finish_run(other, complete=False)
        reopened.undo()
        run = begin(reopened, resume=True)
        assert (other.tiles, run.tiles) == ((), (LEFT,))

        reopened.add_tile(run, RIGHT, RIGHT, found_again().take([3]))
        reopened.finish_run(run, complete=True)
        assert (reopened.cell_count, reopened.runs[-1].analysed_area) == (4, 4000 * 3000)


def test_a_model_follows_its_classes_through_renaming_and_merging(review):
    review.apply(edits.rename_class(review.classes[0], "nucleus"))
    review.apply(edits.merge_classes(review.columns(), review.classes[:1], review.classes[1]))
    assert set(review.columns().class_ids) == {RED}
    assert begin(review).class_ids == (RED, RED)


def test_edits_during_a_count_undo_first_and_the_count_then_as_one_step(review):
    start, run = state_of(review), begin(review)
    review.add_tile(run, LEFT, LEFT, found_again().take([0, 1, 2]))
    assert review.undo_label is None
    review.apply(edits.delete_cells(review.cell_at(3000, 2000)))
    review.add_tile(run, RIGHT, RIGHT, found_again().take([3]))
    review.finish_run(run, complete=True)

    review.undo()
    assert (review.cell_count, review.undo_label) == (4, "Count cells")
    review.undo()
    assert state_of(review) == start


def test_an_undone_edit_can_be_redone_until_the_count_reaches_its_cells(review):
    run = begin(review)
    review.apply(edits.confirm_cells(review.cell_at(3000, 2000)))
    review.undo()
    review.add_tile(run, Box(0, 0, 500, 500), LEFT, found_again().take([0]))
    assert review.redo_label == "Confirm cell"
    review.add_tile(run, RIGHT, RIGHT, found_again().take([3]))
    assert review.redo_label is None


def test_a_person_edits_while_another_thread_counts(review):
    start, run = state_of(review), begin(review)

    def count():
        for tile in review.slide.box.grid(500):
            review.add_tile(run, tile, tile, round_cells([tile.centre]))
        review.finish_run(run, complete=True)

    with ThreadPoolExecutor() as pool:
        counting = pool.submit(count)
        drawn = [draw(review, round_cells([(100 * step + 30, 30)])).ids[0] for step in range(30)]
        counting.result()
    assert (review.cell_count, len(review.cells_with(drawn))) == (48 + 30, 30)
    for _ in range(31):
        review.undo()
    assert state_of(review) == start


def test_a_second_count_and_a_merge_of_classes_wait_for_the_first_count(review):
    begin(review)
    with pytest.raises(CellsegError, match="already being counted"):
        begin(review)
    with pytest.raises(CellsegError, match="has to wait"):
        review.apply(edits.merge_classes(review.columns(), review.classes[1:], review.classes[0]))


def test_a_tile_says_how_many_of_its_cells_were_stored(review):
    draw(review, round_cells([(100, 100)]))
    run = review.begin_run("model", "hash", {}, CLASSES)
    assert review.add_tile(run, run.area, run.area, round_cells([(101, 100), (200, 100), (300, 100)])) == 2


def test_counting_again_keeps_a_cell_that_lies_in_the_bend_of_a_drawn_band(review):
    predict(review, round_cells([(100, 100)]))
    band = shapely.box(85, 85, 115, 115) - shapely.box(91, 91, 115, 109)
    draw(review, Cells.new(Outlines.from_shapes([band]), BLUE))
    predict(review, round_cells([(100, 100)]))
    assert review.cell_count == 2
