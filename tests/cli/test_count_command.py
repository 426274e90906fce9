import csv
import json
import subprocess
import sys
from unittest.mock import Mock

import pytest
import shapely

from cellseg_desktop import Review
from cellseg_desktop.analysis.differential import differential_of
from cellseg_desktop.cli import count_order
from cellseg_desktop.cli.app import run
from cellseg_desktop.jobs import spreading
from cellseg_desktop.review import NEW, Edit, Region
from cellseg_desktop.review.edits import delete_cells
from tests.support.counting import blob_model, drawn, lattice, saved
from tests.support.smears import marrow_model


@pytest.fixture
def blobs(tmp_path, monkeypatch):
    return blob_model(tmp_path / "model", monkeypatch)


@pytest.fixture
def count(tmp_path, blobs):
    return lambda *arguments: run(
        ["count", "--model", str(blobs[0].folder), "--out", str(tmp_path / "out"), *map(str, arguments)]
    )


def field(path, width=128, radius=7, um_per_px=0.5):
    """Three rows of nuclei, 32 pixels apart."""
    return saved(path, drawn(width, 128, lattice(width, 128, radius=radius)), um_per_px)


def blue_rows(tmp_path):
    with (tmp_path / "out/counts.csv").open(encoding="utf-8-sig") as file:
        return [row for row in csv.DictReader(file) if row["class"] == "blue cell"]


def test_a_folder_gives_a_review_for_each_slide_one_table_and_the_exports(tmp_path, count, capsys):
    field(tmp_path / "in/a.v1.tif")
    field(tmp_path / "in/=żółć [b].tif", width=160)

    assert count(tmp_path / "in", "--export", "geojson,csv,labels,crops,overlay") == 0

    rows = blue_rows(tmp_path)
    assert [(row["image"], row["count"]) for row in rows] == [("'=żółć [b].tif", "12"), ("a.v1.tif", "9")]
    assert float(rows[1]["per_mm2"]) == pytest.approx(9 / 0.064**2)
    endings = {path.name.removeprefix("a.v1") for path in (tmp_path / "out").glob("a.v1*")}
    assert endings == {".cellseg", ".geojson", ".cells.csv", ".labels.tif", ".crops", ".overlay.png"}
    assert len(json.loads((tmp_path / "out/a.v1.geojson").read_text())["features"]) == 9
    assert "[b].tif" in capsys.readouterr().out


def test_bad_files_get_a_line_each_and_the_rest_are_counted(tmp_path, count, capsys):
    good = field(tmp_path / "good.tif")
    (tmp_path / "empty.png").touch()
    (tmp_path / "text.svs").write_text("not a slide")
    (tmp_path / "bare").mkdir()
    bad = [tmp_path / name for name in ("bare", "missing.tif", "empty.png", "text.svs")]

    assert count(*bad, good) == 1

    lines = capsys.readouterr().err.splitlines()
    assert [str(path) in line for path, line in zip(bad, lines, strict=True)] == [True] * 4
    assert [row["image"] for row in blue_rows(tmp_path)] == ["good.tif"]


def test_slides_with_one_stem_never_share_a_review_whatever_their_order(tmp_path, count):
    paths = [field(tmp_path / f"{width}/x.tif", width) for width in (128, 160, 192)]

    assert count(*paths, paths[0], "--export", "geojson") == 0
    first = {row["image"]: (row["review"], row["count"]) for row in blue_rows(tmp_path)}
    assert count(*reversed(paths)) == 0

    assert [cells for _, cells in first.values()] == ["9", "12", "15"]
    assert {row["image"]: (row["review"], row["count"]) for row in blue_rows(tmp_path)} == first
    assert len(list((tmp_path / "out").glob("*.geojson"))) == 3


def test_many_small_pictures_give_the_same_in_several_processes_as_in_one(tmp_path, monkeypatch, capsys):
    for number in range(20):
        field(tmp_path / f"in/{number}.tif", 128 + 32 * (number % 2), 6 + number % 3, 0.5 if number % 4 else None)
    field(tmp_path / "other/3.tif", 192)
    (tmp_path / "in/empty.png").touch()
    monkeypatch.setattr(count_order, "FEWEST_SPREAD", 10)
    monkeypatch.setattr(spreading, "spread", spread := Mock(wraps=spreading.spread))
    results = []
    for workers in "1", "2":
        options = "--model", "section", "--device", "cpu", "--export", "csv", "--workers", workers
        out = tmp_path / workers
        assert run(["count", str(tmp_path / "in"), str(tmp_path / "other"), "--out", str(out), *options]) == 1
        results.append(((out / "counts.csv").read_text(), {each.name for each in out.iterdir()}, capsys.readouterr()))

    assert spread.call_count == 1
    assert results[0] == results[1]
    assert results[0][0].count("blue cell") == 21
    assert "empty.png" in results[0][2].err


def test_finished_work_is_skipped_until_a_setting_changes_and_corrections_stay(tmp_path, count, blobs):
    path = field(tmp_path / "a.tif")
    count(path)
    with Review.open(tmp_path / "out/a.cellseg") as review:
        review.apply(delete_cells(review.cell_at(32, 32)))
    blobs[1].pixels_seen = 0

    count(path)
    assert (blobs[1].pixels_seen, blue_rows(tmp_path)[0]["count"]) == (0, "8")

    count(path, "--um-per-px", "0,25")
    assert blobs[1].pixels_seen
    assert [blue_rows(tmp_path)[0][key] for key in ("count", "um_per_px", "scale_from")] == ["8", "0.25", "typed"]


def test_pictures_of_one_size_share_one_estimate_and_get_no_microns(tmp_path, count):
    for name, width, radius in [("a", 256, 7), ("b", 256, 12), ("c", 288, 4)]:
        field(tmp_path / f"in/{name}.tif", width, radius, um_per_px=None)

    assert count(tmp_path / "in") == 0
    a, b, c = blue_rows(tmp_path)
    field(tmp_path / "in/0.tif", 256, 14, um_per_px=None)
    count(tmp_path / "in")

    assert a["downsample"] == b["downsample"] == blue_rows(tmp_path)[0]["downsample"] != c["downsample"]
    assert (a["um_per_px"], a["per_mm2"], a["scale_from"]) == ("", "", "estimated")
    assert float(a["analysed_megapixels"]) == 256 * 128 / 1e6


def test_pictures_added_by_a_later_command_join_the_table_and_take_the_earlier_scale(tmp_path, count):
    count(field(tmp_path / "monday/10.tif", 256, 7, um_per_px=None), "--region", "0,0,100,128")
    (first,) = blue_rows(tmp_path)

    assert count(field(tmp_path / "friday/2.tif", 256, 13, um_per_px=None)) == 0

    later, earlier = blue_rows(tmp_path)
    assert earlier == first
    assert (later["image"], later["downsample"]) == ("2.tif", first["downsample"])


def test_cells_that_regions_leave_out_are_mentioned(tmp_path, count, capsys):
    count(path := field(tmp_path / "a.tif"))
    with Review.open(tmp_path / "out/a.cellseg") as review:
        review.apply(Edit("Add region", regions=(Region(NEW, "Marrow", shapely.box(0, 0, 50, 128)),)))

    count(path)

    assert [blue_rows(tmp_path)[0][key] for key in ("count", "left_out_by_regions")] == ["3", "6"]
    assert "a.tif: The regions leave out 6 other cells." in capsys.readouterr().out


def test_an_interrupted_batch_goes_on_within_the_slide_and_is_marked_until_then(tmp_path, count, blobs):
    def fail_late():
        if blobs[1].pixels_seen > 200_000:
            raise MemoryError

    small, wide = field(tmp_path / "a.tif"), field(tmp_path / "b.tif", 2048)
    options = "--tile-size", 128, "--workers", 1
    count(small, *options)
    blobs[1].before_each = fail_late
    assert count(small, wide, *options) == 1
    assert [row["partial"] for row in blue_rows(tmp_path)] == ["0", "1"]
    blobs[1].before_each, blobs[1].pixels_seen = lambda: None, 0

    assert count(small, wide, *options) == 0

    assert [(row["count"], row["partial"]) for row in blue_rows(tmp_path)] == [("9", "0"), ("189", "0")]
    whole = (16 * 320 - 2 * 96) * 128  # sixteen tiles, with their margins
    assert 0 < blobs[1].pixels_seen < whole - 150_000


def test_a_damaged_review_is_reported_and_left_as_it_is(tmp_path, count, capsys):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/a.cellseg").write_text("my only copy")

    assert count(field(tmp_path / "a.tif")) == 1

    assert "a.cellseg" in capsys.readouterr().err
    assert (tmp_path / "out/a.cellseg").read_text() == "my only copy"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--region", "1,2,3"], "four whole numbers"),
        (["--region", "0,0,0,5"], "at least 1"),
        (["--region", "900,0,5,5"], "outside"),
        (["--um-per-px", "-1"], "not a pixel size"),
        (["--export", "pdf"], "choose from"),
        (["--tile-size", "0"], "tile size"),
        (["--workers", "0"], "--workers"),
        (["--device", "tpu"], "--device"),
        (["--model", "nonesuch"], "nonesuch"),
    ],
)
def test_a_wrong_option_gets_one_line_that_names_the_cause(tmp_path, count, capsys, arguments, cause):
    assert count(field(tmp_path / "a.tif"), *arguments) != 0

    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


def test_a_count_on_the_cpu_imports_neither_torch_nor_qt_nor_dask_and_binds_no_socket(tmp_path):
    script = (
        "import sys; bound = [];"
        "sys.addaudithook(lambda event, _: event in ('socket.bind', 'socket.connect') and bound.append(event));"
        "from cellseg_desktop.cli.app import run;"
        "sys.exit(run(sys.argv[1:]) or bound or {'torch', 'PySide6', 'distributed'} & set(sys.modules) or 0)"
    )
    arguments = ["count", field(tmp_path / "a.tif"), "--model", "section", "--device", "cpu", "--out", tmp_path]

    assert subprocess.run([sys.executable, "-c", script, *arguments], check=False).returncode == 0


def test_a_smears_percentages_are_those_of_its_differential(tmp_path, monkeypatch, capsys):
    model, _ = marrow_model(tmp_path / "smear", monkeypatch)
    picture = saved(tmp_path / "a.tif", drawn(200, 160, [*lattice(200, 160, 40, 5), (2, 20, 6), (2, 60, 6)]), 1)

    assert run(["count", str(picture), "--model", str(model.folder), "--out", str(tmp_path)]) == 0

    with (tmp_path / "counts.csv").open() as file, Review.open(tmp_path / "a.cellseg") as review:
        rows, differential = {row["class"]: row for row in csv.DictReader(file)}, differential_of(review)
    assert (differential.cut_by_edge, sum(int(row["count"]) for row in rows.values())) == (2, 14)
    for each in differential.rows:
        assert int(rows[each.name]["in_differential"]) == each.count
        assert float(rows[each.name]["percent"] or 0) == pytest.approx(each.percent.value if each.percent else 0)
    assert "preliminary" in capsys.readouterr().out
