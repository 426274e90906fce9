import json

import pytest

from cellseg_desktop.cli.app import run
from tests.support.annotations import COCO, saved
from tests.support.slides import tissue, write_picture


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_picture(tmp_path / "slide.png", tissue(64, 64))
    saved(tmp_path, COCO, "coco.json")


def test_an_import_says_what_it_did_and_exports_again(tmp_path, capsys):
    assert run(["import", "slide.png", "coco.json", "--out", "reviews", "--image", "b.png"]) == 0
    assert "imported 1 cell from 1 shape\n  Taken as cells" in capsys.readouterr().out
    assert run(["export", "reviews/slide.cellseg", "out.txt", "--format", "coco"]) == 0
    assert json.loads((tmp_path / "out.txt").read_text())["annotations"][0]["bbox"] == [1, 2, 3, 4]


def test_the_user_can_ask_for_regions(capsys):
    assert run(["import", "slide.png", "coco.json", "--out", "a.cellseg", "--image", "b", "--shapes", "regions"]) == 0
    assert "imported 1 region" in capsys.readouterr().out


def test_a_failed_import_leaves_no_new_review_and_keeps_an_old_one(tmp_path, capsys):
    command = ["import", "slide.png", "coco.json", "--out", "a.cellseg"]
    assert run(command) == 1
    assert capsys.readouterr().err.startswith("cellseg: coco.json: has no single image")
    assert not (tmp_path / "a.cellseg").exists()
    assert (run([*command, "--image", "b"]), run(command)) == (0, 1)
    assert (tmp_path / "a.cellseg").exists()
