import json

import numpy as np
import pypdfium2
import pytest
import shapely
import typst

from cellseg_desktop.analysis.fields import add_fields
from cellseg_desktop.analysis.marrow_area import accept_mask, add_mask
from cellseg_desktop.cli.app import run
from cellseg_desktop.errors import CellsegError
from cellseg_desktop.exchange.progress import Watch
from cellseg_desktop.geometry import Box
from cellseg_desktop.reports import pdf, spreadsheets
from cellseg_desktop.reports.gathering import gather
from cellseg_desktop.reports.pictures import pictures_of
from cellseg_desktop.reports.saving import save_report
from cellseg_desktop.review import NEW, Edit, Region, Review, Role
from cellseg_desktop.review.edits import set_details
from cellseg_desktop.slides import open_slide
from tests.support.reports import counted_picture, csv_table, excel_tables, lattice_cells, pdf_text
from tests.support.reviews import CLASSES, new_review, predict, round_cells
from tests.support.slides import write_slide
from tests.support.smears import check_everything, smear_review


@pytest.fixture
def report(tmp_path):
    """Runs the command on the test's folder, and returns the file."""

    def write(suffix, *options):
        out = tmp_path / f"report{suffix}"
        assert run(["report", str(tmp_path), "--out", str(out), *options]) == 0
        return out

    return write


def test_the_worked_case_is_in_every_format_and_flagged_only_once_checked(tmp_path, report):
    with smear_review(tmp_path / "a.cellseg") as review:
        text = pdf_text(report(".pdf"))
        assert "Preliminary" in text
        assert "blast 25 5.0 3.3–7.3 0–2" in text
        assert {(row["flag"], row["preliminary"]) for row in excel_tables(report(".xlsx"))["Differential"]} == {
            (None, 1)
        }
        check_everything(review)
    text = pdf_text(report(".pdf"))
    assert "Preliminary" not in text
    for words in ("blast 25 5.0 high 3.3–7.3", "2.75 (2.22–3.42)", "2.54", "545 of 545 cells (100%)", "Signature"):
        assert words in text
    tables = excel_tables(report(".xlsx"))
    for blast, *_, ratio in (
        tables["Differential"],
        csv_table(report(".csv"), "differential"),
        json.loads(report(".json").read_bytes())["differential"],
    ):
        found = [float(blast[name]) for name in ("percent", "percent_low_95", "percent_high_95", "denominator")]
        assert found == pytest.approx([5, 3.3, 7.3, 500], abs=0.05)
        assert float(ratio["ratio"]) == 2.75
    assert {row["percent"] for row in tables["Cases"]} == {None}


def test_cells_outside_the_differential_are_in_none_of_its_figures_and_tables_carry_its_cautions(tmp_path, report):
    with smear_review(tmp_path / "a.cellseg", {"blast": 4, "plasma cell": 36}) as review:
        review.apply(add_fields(review, [Box(12, 0, 120, 50), Box(132, 0, 240, 50)]))
        review.apply(set_details(case_id="M1"))
    text, tables = pdf_text(report(".pdf")), excel_tables(report(".xlsx"))
    assert "Reviewed 0 of 15 cells" in text
    assert "Field 1 5 4 1 Field 2 10 0 10" in text
    assert next(iter(tables)) == "Differential"
    notes = " ".join(row["note"] for row in tables["Notes"])
    for words in ("M1: Preliminary", "M1: Fewer than 300 cells were counted (15)", "Iowa", "only whole cells"):
        assert words in notes


def test_tables_go_by_case_image_and_region_with_numbers_as_numbers(tmp_path, report):
    counted_picture(tmp_path / "b.cellseg", 10, 10, case_id="007")
    with Review.open(counted_picture(tmp_path / "a.cellseg", 30, 30, case_id="007")) as review:
        review.apply(Edit("Draw", regions=(Region(NEW, "Top", shapely.box(0, 0, 1000, 70)),)))
    tables = excel_tables(report(".xlsx"))
    names = "case", "count", "percent", "analysed_mm2", "per_mm2"
    assert [tables["Cases"][0][name] for name in names] == pytest.approx(["007", 40, 100 * 40 / 60, 1.07, 40 / 1.07])
    assert [(row["image"], row["count"]) for row in tables["Images"][::2]] == [("a.tif", 30), ("b.tif", 10)]
    assert [(row["region"], row["count"]) for row in tables["Regions"]] == [("Top", 30), ("Top", 10)]
    assert tables["Notes"][0]["note"] == "Left out by included and excluded regions: a.tif (20 cells)."
    assert "a.tif: Top 0.07 mm² blue cell 30 75.0 429 per mm²" in pdf_text(report(".pdf"))


@pytest.mark.parametrize("words", ["=1+1", "<b>x</b>", "<r>a & b</r>", '#panic("x") $y$ *z* @w', "https://a.example"])
def test_text_stays_text(tmp_path, report, words):
    counted_picture(tmp_path / "a.cellseg", 1, case_id=words, comment="bell\a")
    assert f"Case {words}" in pdf_text(report(".pdf"))
    assert excel_tables(report(".xlsx"))["Cases"][0]["case"] == words
    assert json.loads(report(".json").read_bytes())["cases"][0]["case"] == words
    assert csv_table(report(".csv"), "cases")[0]["case"] == (f"'{words}" if words == "=1+1" else words)


@pytest.mark.parametrize("word", ["Иванова", "μυελός", "骨髄", "نخاع"])
def test_any_script_can_be_selected(tmp_path, report, word):
    counted_picture(tmp_path / "a.cellseg", 1, reviewer=word)
    if not pdf._can_print(word):
        pytest.skip("this computer has no font for the script")
    assert word in pdf_text(report(".pdf"))


def test_a_letter_without_a_font_is_never_a_silent_box(tmp_path, report, monkeypatch):
    monkeypatch.setattr(pdf, "_fonts", lambda: typst.Fonts(include_system_fonts=False))
    counted_picture(tmp_path / "a.cellseg", 1, reviewer="Иванова 骨")
    text = pdf_text(report(".pdf"))
    assert "Иванова [U+9AA8]" in text
    assert "no font for some letters" in text


def test_damage_is_named_and_no_folder_is(tmp_path, report):
    with new_review(tmp_path / "Jane Roe" / "a.cellseg", width=1000, height=1000, um_per_px=1.0) as review:
        count = review.begin_run("section", "abc", {}, CLASSES)
        review.add_tile(count, Box(0, 0, 744, 1000), Box(0, 0, 744, 1000), lattice_cells(3), [Box(744, 0, 256, 1000)])
        review.finish_run(count, complete=True)
    text, table = pdf_text(report(".pdf")), report(".csv")
    for words in (text, table.read_text("utf-8")):
        assert "Partly counted" in words
        assert "1 area of a.tif (256 × 1000 px at x 744, y 0)" in words
        assert "For research use only" in words
        assert "Jane" not in words
    assert "section, version abc" in text
    assert "slide was not found" in text
    assert [csv_table(table, "images")[0][name] for name in ("partial", "damaged", "analysed_mm2")] == [
        "1",
        "1",
        "0.744",
    ]


def test_a_study_has_its_groups_and_says_which_masks_are_estimates(tmp_path, report):
    for index, (group, blue) in enumerate([("Control", 100), ("Control", 110), ("Treated", 40), ("Treated", 50)]):
        with Review.open(counted_picture(tmp_path / f"{index}.cellseg", blue, case_id=f"R{index}", group=group)) as one:
            one.apply(
                add_mask([(Role.MARROW, shapely.box(0, 0, 1000, 400)), (Role.FAT, shapely.box(0, 400, 1000, 500))])
            )
            if index:
                one.apply(accept_mask(one))
    out = report(".pdf", "--paper", "letter")
    text, tables = pdf_text(out), excel_tables(report(".xlsx"))
    assert "blue cells per mm² Control 2 105 7.07 41.5 to 169 Treated 2 45" in text
    assert "blue cells per mm² of marrow Control 2 210" in text
    assert (text.count("80% estimate"), text.count("80% accepted"), text.count("Marrow area (estimate)")) == (1, 3, 1)
    assert [row["mean"] for row in tables["Groups"][:2]] == [105, 45]
    assert [row["estimate"] for row in tables["Marrow area"][::2]] == [1, 0, 0, 0]
    with pypdfium2.PdfDocument(out) as document:
        assert document[0].get_size() == (612, 792)


def test_pictures_show_counted_cells_and_fade_what_was_not_counted(tmp_path, report):
    pixels = np.full((600, 800, 3), 120, np.uint8)
    pixels[96:104, 96:104] = 0
    with open_slide(write_slide(tmp_path / "a.tif", pixels)) as slide, new_review(tmp_path / "a.cellseg", slide) as one:
        predict(one, round_cells([(100, 100), (300, 500)]), Box(0, 0, 400, 600))
        one.apply(Edit("Exclude", regions=(Region(NEW, "Fold", shapely.box(200, 400, 400, 600), included=False),)))
    gathered = gather([tmp_path / "a.cellseg"])
    pictures = pictures_of(gathered, gathered.cases[0], Watch())
    [(_, overview)], [example] = pictures.overviews, pictures.examples["blue cell"]
    assert overview[300, 300, 0] == 120 < overview[300, 900, 0] == overview[700, 420, 0]
    assert example[len(example) // 2, len(example) // 2, 0] == 0
    with pypdfium2.PdfDocument(report(".pdf")) as document:
        assert len(list(document[0].get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE]))) == 3


def test_cells_go_on_in_another_sheet_past_the_row_limit(tmp_path, report, monkeypatch):
    monkeypatch.setattr(spreadsheets, "EXCEL_ROWS", 11)
    counted_picture(tmp_path / "a.cellseg", 15)
    counted_picture(tmp_path / "b.cellseg", 5, um_per_px=None)
    sheets = {name: rows for name, rows in excel_tables(report(".xlsx", "--cells")).items() if "Cells" in name}
    assert {name: len(rows) for name, rows in sheets.items()} == {"Cells": 10, "Cells 2": 10}
    first, *_, last = sheets["Cells 2"]
    assert (first["area_px2"], last["area_um2"]) == (None, None)
    assert [first["area_um2"], last["area_px2"]] == pytest.approx([200, 200], abs=2)
    assert len(csv_table(report(".csv", "--cells"), "cells")) == 20
    assert len(json.loads(report(".json", "--cells").read_bytes())["cells"]) == 20


@pytest.mark.parametrize("suffix", [".pdf", ".xlsx", ".csv", ".json"])
def test_a_cancelled_report_leaves_the_old_file(tmp_path, suffix):
    gathered, out, watch = (
        gather([counted_picture(tmp_path / "a.cellseg", 3)]),
        tmp_path / "out" / f"r{suffix}",
        Watch(),
    )
    out.parent.mkdir()
    out.write_text("old")
    watch.stop()
    with pytest.raises(CellsegError, match="cancelled"):
        save_report(gathered, out, with_cells=True, on_progress=watch)
    assert [path.read_text() for path in out.parent.iterdir()] == ["old"]


def test_a_review_with_nothing_in_it_is_not_reported_as_empty_tissue(tmp_path, report):
    new_review(tmp_path / "a.cellseg").close()
    assert "Not counted yet: a.tif" in pdf_text(report(".pdf"))


def test_a_bad_review_is_named_and_the_rest_are_reported(tmp_path, capsys):
    counted_picture(tmp_path / "good.cellseg", 3)
    (tmp_path / "bad.cellseg").write_text("no database, but long enough to be looked at")
    assert run(["report", str(tmp_path), "--out", str(tmp_path / "r.pdf")]) == 1
    [complaint] = capsys.readouterr().err.splitlines()
    assert "bad.cellseg: is not a review" in complaint
    text = pdf_text(tmp_path / "r.pdf")
    assert "Left out: bad.cellseg" in text
    assert "blue cell 3" in text


@pytest.mark.parametrize(("name", "options"), [("a.cellseg", []), ("a.tif", []), ("r.pdf", ["--cells"])])
def test_a_wrong_name_is_refused_and_nothing_is_written(tmp_path, capsys, name, options):
    review = counted_picture(tmp_path / "a.cellseg", 3)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert run(["report", str(review), "--out", str(tmp_path / name), *options]) == 1
    assert ".xlsx" in capsys.readouterr().err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
