import csv
from dataclasses import replace

import cv2
import numpy as np
import pytest
from safetensors.numpy import load_file

from cellseg_desktop import count_cells, open_slide
from cellseg_desktop.errors import FileError
from cellseg_desktop.geometry.masks import outlines_of_labels
from cellseg_desktop.segmentation.cell_crops import CROP_PX, GLASS_LEVEL, isolate_cell
from cellseg_desktop.segmentation.devices import Device
from cellseg_desktop.segmentation.method import load_method
from cellseg_desktop.segmentation.model_folder import Model, find_model
from cellseg_desktop.segmentation.smear import UNSURE_BELOW
from cellseg_desktop.segmentation.weights import load_network
from tests.support.counting import saved
from tests.support.drawn_smears import UM_PER_PX, drawn_smear

TOUCHING = [(80, 80, 34, 22), (143, 84, 31, 21), (170, 190, 24, 17)]


def cells_counted(path, **options):
    with open_slide(path) as slide:
        review = count_cells(slide, "smear", device="cpu", **options)
        cells = review.cells_in(slide.box)
        names = {entry.id: entry.name for entry in review.classes}
        review.close()
    cells = cells.take(np.argsort(cells.centres[:, 0]))
    return cells, [names[class_id] for class_id in cells.class_ids]


def centred_cell():
    return drawn_smear([(56, 56, 30, 20)], CROP_PX, CROP_PX, red_cells=0)


def test_touching_cells_are_separated_with_their_nuclei_and_red_cells_are_left_out(tmp_path):
    cells, _ = cells_counted(saved(tmp_path / "smear.tif", drawn_smear(TOUCHING).rgb, UM_PER_PX))

    x, y, radius, nucleus = np.transpose(TOUCHING)
    assert cells.centres == pytest.approx(np.column_stack([x, y]), abs=4)
    assert cells.areas == pytest.approx(np.pi * radius**2, rel=0.2)
    assert cells.nuclei.areas() == pytest.approx(np.pi * nucleus**2, rel=0.2)
    assert np.array_equal(cells.unsure, cells.confidence < UNSURE_BELOW)


def test_a_field_of_red_cells_has_no_cells(tmp_path):
    cells, _ = cells_counted(saved(tmp_path / "red.tif", drawn_smear([], red_cells=30).rgb, UM_PER_PX))

    assert len(cells) == 0


def test_classes_do_not_depend_on_the_tiling(tmp_path):
    places = [(x, y, 30, 15 + x // 64) for x, y in [(90, 250), (256, 256), (400, 100), (512, 400)]]
    path = saved(tmp_path / "smear.tif", drawn_smear(places, 640, 640).rgb, UM_PER_PX)

    (whole, whole_names), (tiled, tiled_names) = cells_counted(path), cells_counted(path, tile_size=128)

    assert len(whole) == len(places)
    assert tiled_names == whole_names
    assert tiled.confidence == pytest.approx(whole.confidence, abs=0.05)


def test_the_logits_are_the_last_layer_applied_to_the_embeddings(tmp_path):
    model, smear = find_model("smear"), drawn_smear(TOUCHING)
    weights = load_file(model.weights_path("classifier"))

    with open_slide(saved(tmp_path / "smear.tif", smear.rgb)) as slide:
        logits, embeddings = load_method(model, Device()).classify(outlines_of_labels(smear.labels)[1], slide, 2.0)

    assert logits.shape == (len(TOUCHING), len(model.card.classes))
    assert logits == pytest.approx(embeddings @ weights["head.weight"].T + weights["head.bias"], abs=1e-3)


def test_the_classifier_sees_neither_the_lamp_nor_the_neighbours():
    cell = centred_cell()
    elsewhere = (cell.rgb * (0.7, 0.6, 0.5)).astype(np.uint8)
    elsewhere[:18] = 40

    seen, seen_elsewhere = (isolate_cell(rgb, cell.labels > 0).astype(int) for rgb in (cell.rgb, elsewhere))

    assert np.abs(seen - seen_elsewhere).max() <= 4
    assert (seen[:18] == GLASS_LEVEL).all()


def test_the_white_beyond_a_dark_picture_is_not_taken_for_its_glass():
    cell = centred_cell()
    dark = cell.rgb // 2
    at_the_edge = dark.copy()
    at_the_edge[:, :15] = 255

    seen, seen_at_the_edge = (isolate_cell(rgb, cell.labels > 0).astype(int) for rgb in (dark, at_the_edge))

    assert np.abs(seen - seen_at_the_edge).max() <= 3


def test_a_card_with_more_classes_than_its_classifier_is_refused():
    model = find_model("smear")
    longer = replace(model.card, classes=model.card.classes * 2)

    with pytest.raises(FileError, match="no classifier for its classes"):
        load_method(Model(model.folder, longer), Device())


def test_a_card_cannot_make_timm_read_a_model_from_elsewhere(tmp_path):
    model = find_model("smear")
    elsewhere = model.card.networks["classifier"] | {"backbone": f"local-dir:{tmp_path}"}
    card = replace(model.card, networks={"classifier": elsewhere})

    with pytest.raises(FileError, match="not a plain timm backbone"):
        load_network(Model(model.folder, card), "classifier")


def test_most_cells_from_another_lab_get_their_name(shared_data, tmp_path):
    folder = shared_data / "smears/other-lab-cells"
    rows = list(csv.DictReader((folder / "classes.csv").read_text().splitlines()))[:40]
    right = 0
    for row in rows:
        path = folder / "images" / f"{row['image']}.png"
        cells, names = cells_counted(path, um_per_px=UM_PER_PX, review=tmp_path / f"{path.stem}.cellseg")
        centre = np.array(cv2.imread(str(path)).shape[:2]) / 2
        right += names[np.linalg.norm(cells.centres - centre, axis=1).argmin()] == row["class"]

    assert right >= 22
