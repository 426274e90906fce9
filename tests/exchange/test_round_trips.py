import json
from tempfile import mkdtemp
from uuid import UUID

import imagecodecs
import numpy as np
import pytest
import shapely
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from cellseg_desktop.errors import CellsegError
from cellseg_desktop.exchange.importing import import_annotations
from cellseg_desktop.exchange.readers import label_pixels
from cellseg_desktop.geometry import Outlines
from cellseg_desktop.reports.exports import export_review
from cellseg_desktop.review import NEW, Cells, Edit, Kind, Region, Role
from tests.support.annotations import feature, saved, square
from tests.support.reviews import BLUE, RED, all_cells, draw, new_review, round_cells, square_cells

RING = shapely.box(100, 100, 130, 130) - shapely.box(110, 110, 120, 120)
PIECES = shapely.box(200, 100, 210, 110) | shapely.box(220, 100, 230, 105)


@pytest.fixture
def varied(review):
    draw(review, round_cells([(30.3, 40.7)], nucleus_radius=3))
    draw(review, Cells.new(Outlines.from_shapes([RING, PIECES]), RED))
    draw(review, Cells.tallied([(300.25, 50.5)], BLUE))
    regions = (
        Region(NEW, "Bone & fold", shapely.box(0, 0, 20, 20), Kind.RECTANGLE, included=False),
        Region(NEW, "Fat", shapely.box(0, 0, 90, 90) - shapely.box(9, 9, 19, 19), role=Role.FAT),
        Region(NEW, "Ruler", shapely.LineString([(0, 0), (30, 40)]), Kind.LINE, role=Role.NOTE),
    )
    review.apply(Edit("Add", regions=regions))
    return review


def exported(review, path):
    export_review(review, path)
    return path


@pytest.mark.parametrize("name", ["a.geojson", "a.zip", "a.coco.json"])
def test_cells_come_back_with_their_outlines_classes_and_colours(varied, tmp_path, name):
    with new_review(tmp_path / "b.cellseg") as other:
        import_annotations(other, exported(varied, tmp_path / name))
        before, after = all_cells(varied), all_cells(other)
        assert shapely.equals(before.outlines.shapes(), after.outlines.shapes()).all()
        assert (after.centres.tolist(), after.class_ids.tolist()) == (before.centres.tolist(), [BLUE, RED, RED, BLUE])
        if name != "a.coco.json":
            for old, new in zip(varied.regions, other.regions, strict=True):
                assert (old.name, old.included, old.role) == (new.name, new.included, new.role)
                assert old.shape.equals(new.shape)


def test_geojson_survives_a_second_review_unchanged(varied, tmp_path):
    first = exported(varied, tmp_path / "a.geojson")
    with new_review(tmp_path / "b.cellseg") as other:
        import_annotations(other, first)
        assert exported(other, tmp_path / "b.geojson").read_text() == first.read_text()


def test_geojson_follows_qupaths_rules(varied, tmp_path):
    text = exported(varied, tmp_path / "a.geojson").read_text()
    features = json.loads(text)["features"]
    assert "null" not in text
    assert len({UUID(each["id"]) for each in features}) == 7
    assert all(shapely.from_geojson(json.dumps(each["geometry"])).is_valid for each in features)
    kinds = [each["properties"]["objectType"] for each in features]
    assert kinds == ["annotation"] * 3 + ["cell"] * 3 + ["detection"]
    assert features[3]["nucleusGeometry"]["type"] == "Polygon"
    assert features[3]["properties"]["classification"] == {"name": "blue cell", "color": [0, 114, 178]}


def test_qupaths_ids_and_classes_go_back_to_it(review, tmp_path):
    ids = ["2aa7e31c-8437-499d-ba61-88aacd9a2c3f", "5868af7c-9aaf-4646-b618-e0a3cf740000"]
    given = [feature(square(0, 0, 300), "annotation", "Tumor", id=ids[0]), feature(square(0, 0), id=ids[1])]
    import_annotations(review, saved(tmp_path, given))
    features = json.loads(exported(review, tmp_path / "a.geojson").read_text())["features"]
    for old, new in zip(given, features, strict=True):
        assert (new["id"], new["properties"]["classification"]) == (old["id"], old["properties"]["classification"])


def labels_after_round_trip(folder, labels, suffix=".tif", **layout):
    source = folder / f"labels{suffix}"
    (tifffile.imwrite if suffix == ".tif" else imagecodecs.imwrite)(source, labels, **layout)
    with new_review(folder / "labels.cellseg", width=labels.shape[1], height=labels.shape[0]) as review:
        import_annotations(review, source)
        assert review.cell_count == len(np.unique(labels[labels > 0]))
        return imagecodecs.imread(exported(review, folder / f"again{suffix}"))


@settings(max_examples=25)
@given(
    arrays(np.uint16, (19, 35), elements=st.sampled_from([0, 0, 1, 2, 256, 40_000]), fill=st.sampled_from([0, 2])),
    st.sampled_from(
        [
            {"suffix": ".png"},
            {"byteorder": ">"},
            {"tile": (16, 16), "compression": "zlib"},
            {"rowsperstrip": 3, "compression": "lzw"},
        ]
    ),
)
def test_any_label_image_comes_back_exactly(tmp_path, monkeypatch, labels, layout):
    monkeypatch.setattr(label_pixels, "_BLOCK_SIDE", 16)
    assert np.array_equal(labels_after_round_trip(tmp_path / mkdtemp(dir=tmp_path), labels, **layout), labels)


def test_more_cells_than_16_bits_hold_keep_their_values_and_refuse_a_png(tmp_path):
    labels = np.arange(260 * 260, dtype=np.uint32).reshape(260, 260) * 3
    assert np.array_equal(labels_after_round_trip(tmp_path, labels), labels)
    with new_review(tmp_path / "few.cellseg", width=2, height=1) as review:
        import_annotations(review, saved(tmp_path, imagecodecs.tiff_encode(np.array([[1, 65_537]], np.uint32))))
        with pytest.raises(CellsegError, match=r"export a \.tif"):
            export_review(review, tmp_path / "few.png")
    assert not (tmp_path / "few.png").exists()


def test_a_large_label_image_is_a_tiled_pyramid_that_imports_again(tmp_path):
    with new_review(tmp_path / "large.cellseg", width=17_000, height=1100) as review:
        draw(review, square_cells([(2032, 496), (16_960, 1024)], size=32))
        draw(review, Cells.tallied([(5.5, 7.5)], BLUE))
        path = exported(review, tmp_path / "labels.tif")
    with tifffile.TiffFile(path) as tiff:
        assert tiff.pages.first.is_tiled
        sizes = [np.bincount(level.asarray().ravel())[1:].tolist() for level in tiff.series[0].levels[1:]]
    assert sizes == [[64, 64, 1], [4, 4, 1]]
    with new_review(tmp_path / "again.cellseg", width=17_000, height=1100) as review:
        import_annotations(review, path)
        bounds = all_cells(review).bounds.tolist()
    assert bounds == [[2032, 496, 2064, 528], [16_960, 1024, 16_992, 1056], [5, 7, 6, 8]]


def test_cells_drawn_after_a_label_import_get_free_values(review, tmp_path):
    labels = np.zeros((400, 600), np.uint16)
    labels[:5, :5], labels[:5, 9:12] = 2, 900
    draw(review, square_cells([(50, 50)]))
    import_annotations(review, saved(tmp_path, imagecodecs.png_encode(labels)))
    labels[50:60, 50:60] = 901
    assert np.array_equal(imagecodecs.imread(exported(review, tmp_path / "out.png")), labels)
