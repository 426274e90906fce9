from dataclasses import replace

import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from cellseg_desktop.analysis import wording
from cellseg_desktop.analysis.conventions import Conventions, make_usual, set_conventions
from cellseg_desktop.analysis.differential import differential_of, is_marrow
from cellseg_desktop.analysis.fields import add_fields, fields_of, in_differential
from cellseg_desktop.analysis.intervals import percent_of
from cellseg_desktop.analysis.ranges import RANGES
from cellseg_desktop.geometry import Box
from cellseg_desktop.review import NEW, Case, Edit, Region, edits
from tests.support.reviews import draw, new_review, round_cells
from tests.support.smears import WORKED_CASE, check_everything, predict_classes, smear_review


@pytest.fixture
def smear(tmp_path):
    made = []

    def make(numbers=WORKED_CASE, **slide):
        made.append(smear_review(tmp_path / f"{len(made)}.cellseg", numbers, **slide))
        return made[-1]

    yield make
    for review in made:
        review.close()


def flags(differential):
    return {row.name: row.flag for row in differential.rows if row.flag}


def assert_is_worked_case(differential):
    assert (differential.counted, differential.listed) == (500, 545)
    assert wording.percent_text(differential.blasts) == "5.0% (3.3–7.3)"
    assert wording.ratio_text(differential.ratio) == "2.75 (2.22–3.42)"
    assert f"{differential.other_ratio.estimate.value:.2f}" == "2.54"


def test_the_worked_case(smear):
    differential = differential_of(smear())
    assert_is_worked_case(differential)
    assert [(row.name, row.count) for row in differential.rows if not row.percent] == [
        ("megakaryocyte", 5),
        ("smudged cell", 40),
    ]
    assert wording.convention_text(differential).startswith("M:E is with monocytes")


def test_imported_names_are_known_whatever_their_case_or_synonym(smear):
    names = (
        "Myeloblasts, PROMYELOCYTE, Myelocytes, Meta, Bands, neutrophil_segmented, Eos, Basophils, Monocytes, "
        "Mast cells, Lymphs, Plasma-Cells, NRBC, Smudge Cells, Megakaryocytes"
    )
    assert_is_worked_case(differential_of(smear(dict(zip(names.split(", "), WORKED_CASE.values(), strict=True)))))


def test_pictures_of_a_case_pool_and_show_their_spread(smear):
    first = {**WORKED_CASE, "blast": 0, "erythroblast": 45}
    case = Case([smear(first), smear({"Blasts": 25, "Proerythroblast": 5, "normoblast": 70})])
    differential = differential_of(case)
    assert_is_worked_case(differential)
    assert (differential.blasts.spread, differential.fields) == ((0, 25), 2)


@given(st.integers(1, 5000), st.floats(0, 1))
def test_intervals_are_those_of_the_exact_test(total, share):
    expected = binomtest(count := round(share * total), total).proportion_ci()
    assert percent_of(count, total)[1:] == pytest.approx([100 * limit for limit in expected], abs=1e-6)


def test_nothing_is_flagged_until_cells_are_confirmed_and_fields_looked_over(smear):
    review = smear()
    for edit in (lambda: edits.confirm_cells(review.columns()), fields_of([review])[0].accept):
        before = differential_of(review)
        assert (before.preliminary, flags(before), before.blasts.spanned) == (True, {}, ())
        assert wording.status_text(before).startswith("Preliminary")
        review.apply(edit())
    checked = differential_of(review)
    assert not checked.preliminary
    assert flags(checked) == {"blast": "high", "myelocyte": "high", "lymphocyte": "low", "plasma cell": "high"}
    assert wording.cautions(checked) == ["The blast interval spans 5%: more cells are needed to tell which side."]


def test_counting_a_picture_again_asks_for_another_look(smear):
    review = predict_classes(check_everything(smear()), {"blast": 1})
    assert differential_of(review).fields_checked == 0


def test_conventions_change_the_ratio_and_only_the_labs_own_carry_over(smear):
    review, chosen = smear(), Conventions(with_monocytes=False, blasts_are_myeloid=False)
    review.apply(set_conventions(chosen))
    make_usual(chosen)
    assert (differential_of(review).ratio.myeloid, differential_of(review).blasts.count) == (280, 25)
    assert differential_of(smear()).ratio.myeloid == 305


@pytest.mark.parametrize(("cells", "said"), [(299, "Fewer than 300"), (300, "Fewer than 500"), (500, "")])
def test_too_few_cells_are_mentioned_and_no_erythroblasts_give_no_ratio(smear, cells, said):
    differential = differential_of(smear({"myelocyte": cells, "erythroblast": 0}))
    assert "".join(wording.cautions(differential))[:14] == said
    assert wording.ratio_text(differential.ratio) == "not defined"


def test_cells_cut_by_the_edge_are_left_out(smear):
    review = smear()
    cut = draw(review, round_cells([(8, 2000)], class_ids=review.classes[0].id))
    assert_is_worked_case(differential := differential_of(review))
    assert (differential.cut_by_edge, in_differential(review, cut).tolist()) == (1, [False])


def test_only_fields_that_are_not_dropped_count_and_overlaps_count_once(smear):
    review = smear({"blast": 10, "lymphocyte": 30})
    review.apply(add_fields(review, [Box(12, 0, 240, 50), Box(132, 0, 240, 50), Box(612, 0, 120, 50)]))
    assert differential_of(review).counted == in_differential(review, review.columns()).sum() == 20
    review.apply(fields_of([review])[2].drop())
    differential = differential_of(review)
    assert (differential.counted, differential.fields, differential.blasts.spread) == (15, 2, (50, 100))
    assert "Left out: 1 field that a person dropped." in wording.cautions(differential)
    for field in fields_of([review]):
        review.apply(field.drop())
    assert (differential_of(review).counted, differential_of(review).preliminary) == (0, True)


def test_own_classes_say_whether_they_count_and_a_renamed_class_keeps_its_lineage(smear):
    review = smear({"blast": 10, "erythroblast": 10, "Hairy": 5})
    blast, _, own = review.classes
    review.apply(edits.rename_class(blast, "Blasten"))
    assert differential_of(review).blasts.percent.value == 40
    review.apply(edits.set_class_counted(own, False))
    differential = differential_of(review)
    assert (differential.blasts.percent.value, differential.rows[-1].name) == (50, "Hairy")


def test_rules_that_are_not_on_this_computer_are_named(smear):
    differential = differential_of(smear(), replace(Conventions(), scheme="Theirs", ranges="Children"))
    assert all(row.reference is None for row in differential.rows)
    assert [("Theirs" in note, "Children" in note) for note in wording.cautions(differential)] == [(1, 0), (0, 1)]


def test_a_section_or_a_single_class_makes_no_differential(smear, tmp_path):
    with new_review(tmp_path / "section.cellseg") as section:
        assert [is_marrow(each) for each in (smear(), section, smear({"plasma cell": 3}))] == [True, False, False]


def test_a_section_stays_one_when_a_few_marrow_cells_are_picked_out(smear):
    section = smear({"blue cell": 90, "red cell": 10, "eosinophil": 2, "plasma cell": 1})
    assert not is_marrow(section)
    assert is_marrow(smear({"blue cell": 1, "eosinophil": 2, "plasma cell": 1}))


def test_a_biopsy_with_the_aspirates_case_id_stays_out_of_the_denominator(smear):
    differential = differential_of(Case([smear(), smear({"blue cell": 900, "red cell": 100})]))
    assert_is_worked_case(differential)
    assert wording.cautions(differential) == ["Left out: 1 picture counted with the classes of a section."]


def test_a_partly_counted_picture_is_never_final(tmp_path):
    with new_review(tmp_path / "scan.cellseg") as review:
        run = review.begin_run("smear", "hash", {}, ["blast", "myelocyte"], Box(0, 0, 100, 100))
        review.add_tile(run, run.area, run.area, round_cells([(30, 30), (60, 60)], class_ids=list(run.class_ids)))
        review.finish_run(run, complete=True)
        differential = differential_of(check_everything(review))
        assert (differential.reviewed, differential.preliminary, flags(differential)) == (2, True, {})
        review.apply(add_fields(review, [Box(0, 0, 100, 100)]))
        assert not differential_of(check_everything(review)).preliminary


def test_cells_that_a_region_excludes_are_mentioned(smear):
    review = smear({"blast": 10, "lymphocyte": 30})
    review.apply(Edit("Exclude", regions=(Region(NEW, "Clump", shapely.box(0, 0, 132, 50), included=False),)))
    assert "Left out: 5 cells that regions exclude." in wording.cautions(differential_of(review))


def test_a_range_that_no_class_takes_is_named(smear):
    names = "Blasts", "lymfocyte", "Hairy cells", "proerythroblast", "late erythroblast", "mast cell"
    RANGES.save("Ours", [(name, "0", "5") for name in names])
    differential = differential_of(
        smear({"blast": 300, "lymphocyte": 190, "hairy cell": 10}), Conventions(ranges="Ours")
    )
    [caution] = wording.cautions(differential)
    assert "range of “lymfocyte”, “proerythroblast”, “late erythroblast”." in caution
