import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

from cellseg_desktop.errors import FileError
from cellseg_desktop.geometry import Box
from cellseg_desktop.jobs.training_set import export_training_set
from cellseg_desktop.review import Cells
from cellseg_desktop.segmentation.model_folder import ModelClass, find_model
from cellseg_desktop.training.data_sets.reading import read_items
from cellseg_desktop.training.own_samples import cell_count, estimated_um_per_px, read_sample, split_samples
from cellseg_desktop.training.samples import Sample
from tests.support.learning import as_counted, complete, counted_review, name_cells
from tests.support.reviews import draw, round_cells
from tests.support.samples import drawn_sample, write_set

LEFT, RIGHT = Box(0, 0, 96, 192), Box(192, 96, 96, 96)


def samples_of(*sources, um_per_px=0.5):
    card = find_model("section").card
    return [read_sample(item, card, um_per_px) for item in read_items(sources, card)]


def write(path, picture):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(path, picture)


def review_with(path, *boxes, seed=0):
    with counted_review(path, seed)[0] as review:
        complete(review, *boxes)
    return review.path


def test_outside_a_complete_region_nothing_is_background(tmp_path):
    [sample] = samples_of(review_with(tmp_path / "slide.tif", LEFT))

    assert cell_count([sample]) == 4 * 8
    assert not sample.ignore[:190, :90].any()
    assert sample.ignore[:, 100:].all()
    assert sample.ignore[196:].all()


def test_tallies_and_cells_of_a_later_count_are_neither_cells_nor_background(tmp_path):
    with counted_review(tmp_path / "slide.tif")[0] as review:
        complete(review, LEFT)
        as_counted(review, round_cells([(24, 24)], radius=2).outlines)
        draw(review, Cells.tallied([(48, 144)], review.classes[0].id))
        [sample] = samples_of(review.path)

    assert cell_count([sample]) == 4 * 8
    assert sample.ignore[24, 24]
    assert sample.ignore[144, 48]


def test_validation_is_by_slide_then_by_region_then_across_one_region(tmp_path):
    reviews = [review_with(tmp_path / f"{seed}.tif", LEFT, RIGHT, seed=seed) for seed in range(2)]
    for samples, key in ((samples_of(*reviews), "slide"), (samples_of(reviews[0]), "name")):
        training, held_out = ({getattr(each, key) for each in part} for part in split_samples(samples, 0))
        assert len(training) == len(held_out) == 1
        assert training != held_out
    training, held_out = split_samples([drawn_sample(size=240)], 0)
    assert training[0].labels.size + held_out[0].labels.size == 240 * 240
    assert 15 <= cell_count(held_out) <= 30


@pytest.mark.parametrize("starts", [(5, 30, 55, 70, 74, 80), (40,) * 6])
def test_a_cell_on_the_cut_through_one_region_is_on_one_side_only(starts):
    labels = np.zeros((60, 100), np.int32)
    for number, start in enumerate(starts):
        labels[10 * number : 10 * number + 8, start : start + 18] = number + 1
    training, held_out = split_samples([Sample("one", np.zeros((60, 100, 3), np.uint8), labels, 0.5)], 0)
    assert cell_count(training) + cell_count(held_out) == 6
    assert 0 < cell_count(held_out) < 3
    assert sum(((each.labels > 0) | each.ignore).sum() for each in training + held_out) == np.count_nonzero(labels)


def test_an_exported_set_reads_back_with_its_classes_and_pixel_size(tmp_path):
    with counted_review(tmp_path / "slide.tif")[0] as review:
        name_cells(review, [0, 1], "red cell")
        complete(review, LEFT, RIGHT)
    assert export_training_set([review.path], tmp_path / "set") == 2

    for before, after in zip(samples_of(review.path), samples_of(tmp_path / "set", um_per_px=None), strict=True):
        assert after.um_per_px == pytest.approx(0.5)
        assert np.array_equal(before.rgb[before.labels > 0], after.rgb[after.labels > 0])
        assert before.classes.sum() == after.classes.sum()
        assert after.labels.size < before.labels.size
    with pytest.raises(FileError, match="exists already"):
        export_training_set([review.path], tmp_path / "set")


def test_segpc_masks_give_cells_with_nuclei(tmp_path):
    write(tmp_path / "x/7.bmp", drawn_sample().rgb)
    for number, left in enumerate((10, 50), 1):
        mask = np.zeros((96, 96, 3), np.uint8)
        mask[10:30, left : left + 20], mask[15:25, left + 5 : left + 15] = 20, 40
        write(tmp_path / f"y/7_{number}.bmp", mask)

    [sample] = samples_of(tmp_path)

    assert np.bincount(sample.labels.ravel())[1:].tolist() == [400, 400]
    assert sample.nuclei.sum() == 200
    assert not read_items([tmp_path])[0].every_cell


@pytest.mark.parametrize("kind", ["via", "coco"])
def test_via_and_coco_outlines_are_painted(tmp_path, kind):
    write(tmp_path / "images/a.png", drawn_sample().rgb)
    square = {"name": "rect", "x": 10, "y": 20, "width": 10, "height": 8}
    documents = {
        "via": {
            "a": {
                "filename": "a.png",
                "regions": [{"shape_attributes": square, "region_attributes": {"class": "Red cell"}}],
            }
        },
        "coco": {
            "images": [{"id": 1, "file_name": "a.png", "width": 96, "height": 96}],
            "categories": [{"id": 1, "name": "Red cell"}],
            "annotations": [{"image_id": 1, "category_id": 1, "segmentation": [[10, 20, 20, 20, 20, 28, 10, 28]]}],
        },
    }
    (tmp_path / "marks.json").write_text(json.dumps(documents[kind]))

    for source in (tmp_path, tmp_path / "marks.json"):
        [sample] = samples_of(source)
        assert sample.labels.sum() == sample.labels[20:28, 10:20].sum() == 80
        assert sample.classes.tolist() == [0, 1]
    (tmp_path / "images/a.png").unlink()
    with pytest.raises(FileError, match=r"marks\.json: its picture a\.png"):
        read_items([tmp_path])


def test_underscores_in_a_folders_name_are_spaces_only_for_a_class_that_the_model_spells_so(tmp_path):
    for folder in ("band_neutrophil", "mast_cell", "plasma_cell"):
        write(tmp_path / folder / "cell.jpg", np.zeros((8, 8, 3), np.uint8))
    card = find_model("smear").card
    card = replace(card, classes=(*card.classes, ModelClass("plasma_cell", "#000000")))
    assert [item.central_class for item in read_items([tmp_path], card)] == [
        "band neutrophil",
        "mast_cell",
        "plasma_cell",
    ]


def test_folders_name_their_cells_and_the_munich_codes_are_spelled_out(tmp_path):
    for folder in ("own/mast cell", "munich/NGS/0001-1000", "munich/NIF"):
        write(tmp_path / folder / "cell.jpg", np.zeros((250, 250, 3), np.uint8))
    (tmp_path / "munich/__MACOSX").mkdir()
    items = read_items([tmp_path / "own", tmp_path / "munich"])
    assert [(item.central_class, item.um_per_px) for item in items] == [
        ("mast cell", None),
        ("segmented neutrophil", 0.095),
    ]


def test_a_black_and_white_mask_has_a_cell_for_each_piece_and_their_size_gives_the_scale(tmp_path):
    sample, card = drawn_sample(size=192, radius=12), find_model("section").card
    write(write_set(tmp_path, [sample]) / "labels/drawn0.png", (sample.labels > 0).astype(np.uint8) * 255)

    assert cell_count(samples_of(tmp_path)) == sample.labels.max()
    expected = card.um_per_px * card.cell_diameter_px / 24
    assert estimated_um_per_px(read_items([tmp_path]), card) == pytest.approx(expected, rel=0.03)


def with_palette(labels):
    picture = Image.fromarray(labels.astype(np.uint8))
    picture.putpalette(np.random.default_rng(0).bytes(768))
    return picture


@pytest.mark.parametrize(
    ("name", "picture_of"),
    [
        ("labels/drawn0.png", with_palette),
        ("labels/drawn0.png", lambda labels: Image.fromarray((labels * 9).astype(np.uint8)).convert("RGB")),
        ("labels/drawn0.PNG", lambda labels: Image.fromarray(labels > 0)),
        ("labels/drawn0_masks.tif", lambda labels: Image.fromarray(labels.astype(np.float32))),
        ("masks/drawn0.png", lambda labels: Image.fromarray((labels > 0).astype(np.uint8))),
    ],
    ids=["palette", "grey as colour", "one bit", "floats", "zero and one"],
)
def test_masks_as_other_programs_save_them_give_the_same_cells(tmp_path, name, picture_of):
    drawn = drawn_sample()
    write(tmp_path / "images/drawn0.png", drawn.rgb)
    (tmp_path / name).parent.mkdir()
    picture_of(drawn.labels).save(tmp_path / name)

    [sample] = samples_of(tmp_path)

    assert np.array_equal(sample.labels > 0, drawn.labels > 0)
    assert cell_count([sample]) == drawn.labels.max()


def test_a_map_of_classes_is_not_taken_for_two_cells(tmp_path):
    sample = drawn_sample(size=192)
    write(
        write_set(tmp_path, [sample]) / "labels/drawn0.png",
        ((sample.labels % 2 + 1) * (sample.labels > 0)).astype("u1"),
    )
    with pytest.raises(FileError, match=r"drawn0\.png: looks like a map of classes"):
        samples_of(tmp_path)


@pytest.mark.parametrize("folder", ["train/blast", "segpc/x", "Images"])
def test_the_parts_of_a_set_are_not_taken_for_classes(tmp_path, folder):
    write(tmp_path / folder / "cell.png", drawn_sample().rgb)
    with pytest.raises(FileError, match="is not a class of cell"):
        read_items([tmp_path])


def test_a_coco_folder_is_read_from_its_root(tmp_path):
    write(tmp_path / "images/train/a.png", drawn_sample().rgb)
    (tmp_path / "annotations").mkdir()
    cell = {"image_id": 1, "segmentation": [[10, 20, 20, 20, 20, 28]]}
    document = {"images": [{"id": 1, "file_name": "a.png"}], "annotations": [cell]}
    (tmp_path / "annotations/instances_train.json").write_text(json.dumps(document))
    assert cell_count(samples_of(tmp_path)) == 1


def test_a_cell_that_via_marks_with_a_point_or_an_open_line_is_not_background(tmp_path):
    write(tmp_path / "a.png", drawn_sample().rgb)
    shapes = [
        {"name": "circle", "cx": 10, "cy": 10, "r": 6},
        {"name": "point", "cx": 80, "cy": 10},
        {"name": "polyline", "all_points_x": [10, 20, 20], "all_points_y": [80, 80, 90]},
    ]
    regions = [{"shape_attributes": shape} for shape in shapes]
    document = {"a": {"filename": "a.png", "regions": regions}, "b": {"filename": "b.png", "regions": regions[1:]}}
    (tmp_path / "via.json").write_text(json.dumps(document))

    [sample] = samples_of(tmp_path)

    assert cell_count([sample]) == 1
    assert [sample.ignore[y, x] for x, y in ((80, 10), (15, 85), (10, 10), (80, 80))] == [True, True, False, False]


def test_an_exported_set_is_still_split_by_slide(tmp_path):
    export_training_set([review_with(tmp_path / f"{n}.tif", LEFT, RIGHT, seed=n) for n in range(2)], tmp_path / "set")
    training, held_out = ({each.name[0] for each in part} for part in split_samples(samples_of(tmp_path / "set"), 0))
    assert len(training) == len(held_out) == 1
    assert training != held_out


@pytest.mark.parametrize(
    "table",
    ["Image;X;Y\r\ndrawn0;1;2\r\n;;\r\n", "Our points\n\nimage\tx\ty\tkind\nC:\\set\\drawn0.png\t1\t2\t\n"],
)
def test_tables_as_spreadsheets_save_them_are_read(tmp_path, table):
    (write_set(tmp_path, [drawn_sample()]) / "points.csv").write_text(table, newline="")
    assert read_items([tmp_path])[0].points.tolist() == [[1.5, 2.5, 1]]


def test_a_table_names_a_picture_whose_accents_a_mac_has_stored_apart(tmp_path):
    write(tmp_path / "images/a.png", drawn_sample().rgb)
    (tmp_path / "images/a.png").rename(tmp_path / "images/Fa\u0308rbung.png")
    (tmp_path / "classes.csv").write_text("image,class\nF\u00e4rbung,blast", "utf-8")
    assert read_items([tmp_path])[0].central_class == "blast"


@pytest.mark.parametrize(
    ("name", "table", "message"),
    [
        ("points.csv", "image,across,down\ndrawn0,1,2", "must have the heading image,x,y"),
        ("points.csv", "image,x,y\n\nother,1,2", "line 3 names the picture “other”"),
        ("points.csv", "image,x1,y1,x2,y2\ndrawn0,1,2,3,4", "has more than one column that may be “x”"),
        ("points.csv", "image,x,y\ndrawn0,1", "line 2 cannot be read"),
        ("points.csv", "image,x,y\ndrawn0,1,nan", "line 2 cannot be read"),
        ("points.csv", "image,x,y\ndrawn0,1,5,2,5", "line 2 has more values"),
        ("points.csv", "image;x;y\ndrawn0;1,5;2", "line 2 cannot be read: write numbers without commas"),
        ("classes.csv", "image,class\ndrawn0,blast\ndrawn0,monocyte", "gives the picture “drawn0” more than one class"),
    ],
)
def test_a_wrong_table_is_named_with_its_line(tmp_path, name, table, message):
    (write_set(tmp_path, [drawn_sample()]) / name).write_text(table)
    with pytest.raises(FileError, match=f"{name}: {message}"):
        read_items([tmp_path])
