import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from cellseg_desktop.cli import window
from cellseg_desktop.cli.app import run
from cellseg_desktop.paths import data_folder
from tests.support.slides import tissue, write_picture, write_slide


@pytest.fixture
def slide(tmp_path):
    return str(write_slide(tmp_path / "slide.tif", tissue(600, 400), um_per_px=0.25, levels=2))


def test_help_loads_no_heavy_library():
    script = "import sys; from cellseg_desktop.cli.app import run; run(['--help']); sys.exit('numpy' in sys.modules)"

    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)

    assert "count" in done.stdout


def test_info_gives_the_size_levels_and_pixel_size_or_null(slide, tmp_path, capsys):
    run(["info", slide, "--json"])
    facts = json.loads(capsys.readouterr().out)
    run(["info", str(write_picture(tmp_path / "plain.png")), "--json"])
    plain = json.loads(capsys.readouterr().out)
    run(["info", slide])

    assert (facts["width"], facts["height"], len(facts["levels"]), facts["um_per_px"]) == (600, 400, 2, 0.25)
    assert plain["um_per_px"] is None
    assert "0.25 µm" in capsys.readouterr().out


def test_crop_saves_the_exact_pixels_of_a_region_or_a_smaller_picture(slide, tmp_path):
    assert run(["crop", slide, str(tmp_path / "part.png"), "--region", "10,20,300,200"]) == 0
    assert run(["crop", slide, str(tmp_path / "small.JPG"), "--downsample", "4"]) == 0
    assert run(["crop", slide, str(tmp_path / "small.tif"), "--downsample", "4"]) == 0

    assert np.array_equal(Image.open(tmp_path / "part.png"), tissue(600, 400)[20:220, 10:310])
    assert Image.open(tmp_path / "small.JPG").size == Image.open(tmp_path / "small.tif").size == (150, 100)


@pytest.mark.parametrize(
    ("out", "options", "cause"),
    [
        ("slide.tif", [], "the slide itself"),
        ("a.doc", [], "must end in"),
        ("a.png", ["--downsample", "0"], "--downsample"),
        ("a.png", ["--downsample", "0.01"], "would pass"),
        ("a.png", ["--region", "700,0,10,10"], "outside"),
    ],
)
def test_crop_refuses_in_one_line(slide, tmp_path, capsys, out, options, cause):
    assert run(["crop", slide, str(tmp_path / out), *options]) == 1

    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


def test_models_lists_the_shipped_ones(capsys):
    assert run(["models"]) == 0
    assert "section" in capsys.readouterr().out


def test_no_command_or_a_path_means_the_window_but_a_mistyped_command_does_not(slide, monkeypatch, capsys):
    monkeypatch.setattr(window, "_has_display", lambda: False)

    assert (run([]), run([slide]), run(["cuont"])) == (1, 1, 2)

    nothing, path, typo = capsys.readouterr().err.splitlines()
    assert "no display" in nothing
    assert "no display" in path
    assert "'count'" in typo


def test_without_a_display_the_sample_is_counted_printed_and_drawn(monkeypatch, capsys):
    monkeypatch.setattr(window, "_has_display", lambda: False)

    assert run(["sample"]) == 0

    assert "blue cell" in capsys.readouterr().out
    assert Image.open(data_folder() / "sample/ihc.overlay.png").size >= (512, 512)


def test_a_fault_of_ours_is_one_line_with_the_details_in_a_file(monkeypatch, capsys):
    monkeypatch.setattr("cellseg_desktop.segmentation.model_folder.list_models", lambda: 1 / 0)

    assert run(["models"]) == 1

    (line,) = capsys.readouterr().err.splitlines()
    assert "last-error.log" in line
    assert "Traceback" in (data_folder() / "last-error.log").read_text()
