import csv
import json
import sqlite3
from contextlib import closing

import numpy as np
import pytest
import shapely

from cellseg_desktop.analysis.count_wording import share_sentence
from cellseg_desktop.analysis.counts import count_classes
from cellseg_desktop.analysis.differential import is_marrow
from cellseg_desktop.cli.app import run as cellseg
from cellseg_desktop.cli.count_table import Tally, write_counts
from cellseg_desktop.geometry import Box
from cellseg_desktop.review import NEW, Case, Edit, Region, Review, Role, edits
from tests.support.plasma_cells import NUCLEATED, PLASMA_CELL, count_plasma_cells, discs, start_count
from tests.support.reports import pdf_text
from tests.support.reviews import draw, round_cells, stand_in_slide

LEFT, RIGHT = Box(0, 0, 1000, 3000), Box(1000, 0, 3000, 3000)


def empty_review(path):
    return Review.open_or_create(path, stand_in_slide(path.with_suffix(".tif")))


@pytest.fixture
def review(tmp_path):
    with empty_review(tmp_path / "smear.cellseg") as review:
        count_plasma_cells(review)
        yield review


def fraction(source, within=None):
    share = count_classes(source, within).share
    return share and (share.cells, share.nucleated)


def rename_cell(review, place, class_spec):
    (new,) = review.classes_named([class_spec])
    review.apply(Edit("Add class", classes=(new,)))
    review.apply(edits.reclassify_cells(review.cell_at(*place), new.id))


def test_plasma_cells_are_a_share_of_the_nucleated_cells_with_an_exact_interval(review):
    counts = count_classes(review)
    assert [(each.name, each.count, each.percent) for each in counts.classes] == [("plasma cell", 4, 20)]
    assert share_sentence(counts) == (
        "Plasma cells are 20.0% of nucleated cells: 4 of 20 whole cells, 95% interval 5.7–43.7."
    )


def test_a_deleted_plasma_cell_is_still_a_nucleated_cell(review):
    review.apply(edits.delete_cells(review.cell_at(*NUCLEATED[0])))
    assert fraction(review) == (3, 20)
    review.undo()
    assert fraction(review) == (4, 20)


def test_a_drawn_cell_adds_to_the_denominator_only_where_no_nucleated_cell_was_found(review):
    plasma = review.classes[0].id
    draw(review, round_cells(NUCLEATED[1] + (3, 2), class_ids=plasma))
    assert fraction(review) == (5, 20)
    draw(review, round_cells([(700, 900)], class_ids=plasma))
    assert fraction(review) == (6, 21)


def test_a_cell_covers_a_nucleated_cell_in_the_next_square_of_the_grid(tmp_path):
    with empty_review(tmp_path / "smear.cellseg") as review:
        count_plasma_cells(review, [], [(1022, 500), (300, 300)])
        assert fraction(review) == (0, 2)
        draw(review, round_cells([(1026, 500)], class_ids=review.classes[0].id))
        assert fraction(review) == (1, 2)


def test_cells_cut_by_the_edge_or_drawn_outside_the_counted_area_are_in_neither_number(tmp_path):
    with empty_review(tmp_path / "smear.cellseg") as review:
        count_plasma_cells(review, [(4, 900), NUCLEATED[0]], area=LEFT)
        draw(review, round_cells([(3000, 900)], class_ids=review.classes[0].id))
        assert (count_classes(review).total, fraction(review)) == (3, (1, 10))


def test_naming_other_cells_makes_no_differential_and_artefacts_leave_the_denominator(review):
    rename_cell(review, NUCLEATED[0], "lymphocyte")
    assert not is_marrow(review)
    assert [each.percent for each in count_classes(review).classes] == [15, None]
    rename_cell(review, NUCLEATED[5], ("artefact", None, False))
    assert fraction(review) == (2, 19)


def test_the_share_follows_a_renamed_class(review):
    review.apply(edits.rename_class(review.classes[0], "Plasmazelle"))
    assert count_classes(review).named("Plasmazelle").percent == 20


def test_regions_limit_both_numbers(review):
    assert fraction(review, Box(0, 0, 300, 900)) == (1, 3)
    review.apply(Edit("Add", regions=(Region(NEW, "Clump", shapely.box(0, 0, 700, 900), included=False),)))
    assert fraction(review) == (2, 13)


def test_a_recount_replaces_the_nucleated_cells_of_its_area_and_can_be_undone(review):
    count_plasma_cells(review, NUCLEATED[:1], NUCLEATED[:4], LEFT)
    assert fraction(review) == (3, 14)
    review.undo()
    assert fraction(review) == (4, 20)
    review.redo()
    review.close()
    with Review.open(review.path) as reopened:
        assert fraction(reopened) == (3, 14)


def test_a_count_that_is_resumed_keeps_the_nucleated_cells_of_its_first_tiles(tmp_path):
    for tile in (LEFT, RIGHT):
        with empty_review(tmp_path / "smear.cellseg") as review:
            run = start_count(review)
            here = NUCLEATED[tile.holds(NUCLEATED)]
            review.add_tile(run, tile, tile, round_cells(here[:1], class_ids=run.class_ids[0]), nucleated=discs(here))
            review.finish_run(run, complete=tile == RIGHT)
    assert fraction(review) == (2, 20)


def test_fields_counted_again_for_every_class_make_a_differential(review):
    review.apply(Edit("Add", regions=(Region(NEW, "Field", shapely.box(*LEFT.bounds), role=Role.FIELD),)))
    run = review.begin_run("smear", "hash", {}, [PLASMA_CELL, "lymphocyte"], LEFT)
    review.add_tile(run, LEFT, LEFT, round_cells(NUCLEATED[:2], class_ids=list(run.class_ids)))
    review.finish_run(run, complete=True)
    assert is_marrow(review)
    assert (fraction(review, LEFT), fraction(review)) == (None, (3, 12))


def count_with(review, class_names, centres, area=None):
    run = review.begin_run("other", "other hash", {}, class_names, area)
    class_ids = np.resize(run.class_ids, len(centres))
    review.add_tile(run, run.area, run.area, round_cells(centres, class_ids=class_ids))
    review.finish_run(run, complete=True)


def test_cells_among_which_no_model_looked_for_plasma_cells_are_not_in_the_denominator(tmp_path):
    with empty_review(tmp_path / "smear.cellseg") as review:
        count_with(review, ["white cell"], NUCLEATED)
        review.apply(edits.confirm_cells(review.cell_at(*NUCLEATED[1])))
        count_plasma_cells(review, NUCLEATED[:10:2], area=LEFT)
        assert fraction(review) == (5, 10)


@pytest.mark.parametrize(("confirmed", "stays"), [(10, True), (5, False)])
def test_a_confirmed_differential_outlasts_a_count_of_plasma_cells(tmp_path, confirmed, stays):
    with empty_review(tmp_path / "smear.cellseg") as review:
        review.apply(Edit("Add", regions=(Region(NEW, "Field", shapely.box(*LEFT.bounds), role=Role.FIELD),)))
        count_with(review, [PLASMA_CELL, "lymphocyte", "blast"], NUCLEATED[:10], LEFT)
        review.apply(edits.confirm_cells(review.columns().take(np.arange(confirmed))))
        count_plasma_cells(review, NUCLEATED[::3])
        assert (is_marrow(review), fraction(review)) == (stays, (7, 20))


def test_counts_csv_does_not_put_the_slides_interval_beside_a_differentials_percentage(tmp_path):
    with empty_review(tmp_path / "smear.cellseg") as review:
        review.apply(Edit("Add", regions=(Region(NEW, "Field", shapely.box(*LEFT.bounds), role=Role.FIELD),)))
        count_with(review, [PLASMA_CELL, "lymphocyte"], NUCLEATED[:10], LEFT)
        review.apply(edits.confirm_cells(review.columns()))
        count_plasma_cells(review, NUCLEATED[:10:2])
        write_counts(tmp_path / "counts.csv", [Tally.of(review, None)])
    rows = csv.DictReader((tmp_path / "counts.csv").read_text().splitlines())
    assert [(row["percent"], row["percent_high_95"]) for row in rows] == [("50", "")] * 2


def test_a_case_pools_both_numbers(review, tmp_path):
    with empty_review(tmp_path / "other.cellseg") as other:
        count_plasma_cells(other, NUCLEATED[:4], NUCLEATED[:5])
        assert count_classes(Case([review, other])).classes[0].percent == 32


@pytest.mark.parametrize(("plasma_cells", "pooled"), [(3, (7, 23)), (0, (4, 20))])
def test_a_picture_in_which_the_second_model_found_nothing_stays_in_its_case(review, tmp_path, plasma_cells, pooled):
    with empty_review(tmp_path / "other.cellseg") as other:
        count_plasma_cells(other, NUCLEATED[:plasma_cells], NUCLEATED[:0])
        assert fraction(other) == ((3, 3) if plasma_cells else None)
        other.apply(edits.confirm_cells(other.columns()))
        assert fraction(Case([review, other])) == pooled
    assert cellseg(["report", str(other.path), "--out", str(tmp_path / "report.pdf")]) == 0


@pytest.mark.parametrize("plasma_cells_first", [True, False])
def test_blank_glass_in_a_count_of_plasma_cells_takes_no_percentage_away(tmp_path, plasma_cells_first):
    cells, glass = Box(0, 0, 2500, 1000), Box(0, 2000, 500, 500)
    with empty_review(tmp_path / "smear.cellseg") as review:
        if plasma_cells_first:
            count_plasma_cells(review)
        run = review.begin_run("smear", "other", {}, [PLASMA_CELL, "blast"], cells)
        review.add_tile(run, cells, cells, round_cells(NUCLEATED, class_ids=np.tile(run.class_ids, 10)))
        review.finish_run(run, complete=True)
        if not plasma_cells_first:
            count_plasma_cells(review, NUCLEATED[:0], NUCLEATED[:0], glass)
        assert [each.percent for each in count_classes(review).classes] == [50, 50]


def test_a_model_of_one_class_without_nucleated_cells_gives_no_percentage(tmp_path):
    with empty_review(tmp_path / "blood.cellseg") as review:
        run = review.begin_run("unsupervised", "hash", {}, ["white cell"])
        review.add_tile(run, run.area, run.area, round_cells(NUCLEATED, class_ids=run.class_ids[0]))
        review.apply(Edit("Add class", classes=review.classes_named(["blast"])))
        for source in (review, Case([review])):
            assert [(each.count, each.percent) for each in count_classes(source).classes] == [(20, None), (0, None)]
    with closing(sqlite3.connect(review.path)) as database:
        assert not database.execute("SELECT 1 FROM sqlite_master WHERE name = 'nucleated'").fetchone()


def test_reports_give_the_share_and_its_interval(review, tmp_path):
    for name in ("report.json", "report.pdf"):
        assert cellseg(["report", str(review.path), "--out", str(tmp_path / name)]) == 0
    (row,) = json.loads((tmp_path / "report.json").read_bytes())["cases"]
    assert (row["percent"], row["whole_nucleated_cells"], round(row["percent_high_95"], 1)) == (20, 20, 43.7)
    assert "4 of 20 whole cells" in pdf_text(tmp_path / "report.pdf")


def test_counts_csv_gives_the_interval_and_both_numbers(review, tmp_path):
    write_counts(tmp_path / "counts.csv", [Tally.of(review, None)])
    (row,) = csv.DictReader((tmp_path / "counts.csv").read_text().splitlines())
    assert (row["percent"], row["whole_cells"], row["whole_nucleated_cells"]) == ("20", "4", "20")
    assert np.allclose([float(row["percent_low_95"]), float(row["percent_high_95"])], [5.733, 43.661], atol=0.001)
