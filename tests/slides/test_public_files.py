import csv

import cv2
import numpy as np
import openslide
import pytest

from cellseg_desktop.errors import FileError
from cellseg_desktop.geometry import Box
from cellseg_desktop.slides import open_slide


def description_of(path, has_means):
    try:
        slide = open_slide(path)
    except FileError:
        return "refused"
    with slide:
        means = cv2.mean(slide.read(slide.box))[:3]
        um_per_px = slide.pixel_size and slide.pixel_size.um_per_px
        return slide.width, slide.height, len(slide.levels), um_per_px, means if has_means else None


def expectation_of(row):
    if row["expect"] == "refuse":
        return "refused"
    um_per_px = pytest.approx(float(row["um_per_px"]), abs=1e-4) if row["um_per_px"] else None
    means = pytest.approx([float(row[f"mean_{band}"]) for band in "rgb"], abs=0.7) if row["mean_r"] else None
    return int(row["width"]), int(row["height"]), int(row["levels"]), um_per_px, means


def test_every_public_file_has_its_expected_size_scale_and_colour(shared_data):
    with (shared_data / "slides/expected.csv").open(encoding="utf-8") as table:
        rows = {row["file"]: row for row in csv.DictReader(table)}
    found = {name: description_of(shared_data / "slides" / name, row["mean_r"]) for name, row in rows.items()}
    assert found == {name: expectation_of(row) for name, row in rows.items()}


@pytest.mark.parametrize(
    "name", ["aperio-jpeg-cmu1-small.svs", "aperio-jpeg2000-rgb-no-mpp.svs", "hamamatsu-rgb-jpeg-tritc.ndpi"]
)
def test_scanner_files_match_openslide_pixel_for_pixel(shared_data, name):
    path = shared_data / "slides" / name
    with open_slide(path) as ours, openslide.OpenSlide(path) as theirs:
        for level in ours.levels:
            # OpenSlide derives further levels for NDPI.
            number, size = theirs.level_dimensions.index(level[1:]), (min(900, level.width), min(700, level.height))
            expected = theirs.read_region((0, 0), number, size).convert("RGB")
            assert np.array_equal(ours.read_scaled(Box(0, 0, *size), level.downsample), expected)


@pytest.mark.parametrize("name", ["aperio-jpeg-cmu1-small.svs", "dicom-jpeg-ybr-full-with-label"])
def test_decoding_at_half_scale_matches_halving(shared_data, name):
    box = Box(1000, 1500, 600, 500)
    with open_slide(shared_data / "slides" / name) as slide:
        halved = cv2.resize(slide.read(box), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        assert cv2.absdiff(slide.read(box, 2), halved).mean() < 1
