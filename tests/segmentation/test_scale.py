import cv2
import pytest

from cellseg_desktop import Review, count_cells, open_slide
from cellseg_desktop.jobs import tasks
from cellseg_desktop.jobs.scales import Scale, window_estimate
from cellseg_desktop.segmentation.model_folder import find_model
from cellseg_desktop.slides import slides_in
from tests.support.counting import GLASS, blob_model, drawn, lattice, saved


def estimate(path, model):
    with open_slide(path) as slide:
        return tasks.estimate_scale(slide, model, "cpu", [])


def estimates_when_zoomed(picture, folder):
    """For the picture halved, as it is and doubled, in its own pixels."""
    paths = {z: saved(folder / f"{z}.tif", cv2.resize(picture, None, fx=z, fy=z)) for z in (0.5, 1, 2)}
    return [estimate(path, find_model("section")) / zoom for zoom, path in paths.items()]


def test_drawn_nuclei_are_brought_to_the_size_that_the_model_knows(tmp_path):
    picture = cv2.GaussianBlur(drawn(512, 512, lattice(512, 512, spacing=48, radius=14)), (0, 0), 1.5)
    expected = 28 / find_model("section").card.cell_diameter_px

    assert estimates_when_zoomed(picture, tmp_path) == pytest.approx([expected] * 3, rel=0.2)


def test_real_nuclei_at_a_quarter_micron_are_read_at_about_half_size(tmp_path, shared_data):
    with open_slide(slides_in(shared_data / "sections/monuseg-train/images")[0]) as slide:
        picture = slide.read(slide.box)

    assert estimates_when_zoomed(picture, tmp_path) == pytest.approx([2] * 3, rel=0.35)


def test_a_few_cells_far_apart_on_glass_are_enough(tmp_path, monkeypatch):
    model, _ = blob_model(tmp_path / "model", monkeypatch)
    picture = drawn(2000, 1500, [(150, 1300, 21), (1700, 200, 21), (900, 800, 21)], background=GLASS)

    assert estimate(saved(tmp_path / "sparse.tif", picture), model) == pytest.approx(42 / 14, rel=0.1)


def test_blank_glass_gives_no_estimate(tmp_path):
    assert estimate(saved(tmp_path / "blank.tif", drawn(400, 400, background=GLASS)), find_model("section")) is None


def test_in_the_window_pictures_of_one_size_in_a_folder_share_the_first_estimate(tmp_path, monkeypatch):
    model, _ = blob_model(tmp_path / "model", monkeypatch)

    def scale_of(name, width, radius):
        path = saved(tmp_path / name, drawn(width, 256, lattice(width, 256, 64, radius)))
        with open_slide(path) as slide, Review.open_or_create(path.with_suffix(".cellseg"), slide) as review:
            return window_estimate(review, slide, model, lambda group: tasks.estimate_scale(slide, model, "cpu", group))

    first, same_size = scale_of("a/1.tif", 256, 14), scale_of("a/2.tif", 256, 21)
    other_size, other_folder = scale_of("a/3.tif", 320, 21), scale_of("b/1.tif", 256, 21)

    assert first == same_size == pytest.approx(2, rel=0.1)
    assert (other_size, other_folder) == pytest.approx((3, 3), rel=0.1)


def test_a_picture_added_to_a_moved_folder_takes_the_scale_of_the_others(tmp_path, monkeypatch):
    model, _ = blob_model(tmp_path / "model", monkeypatch)
    with count_cells(saved(tmp_path / "a/1.tif", drawn(256, 256, lattice(256, 256, 64, 14))), model) as first:
        counted_at = first.runs[0].settings["downsample"]
    added = saved((tmp_path / "a").rename(tmp_path / "b") / "2.tif", drawn(256, 256, lattice(256, 256, 64, 21)))

    with open_slide(added) as slide, Review.open_or_create(added.with_suffix(".cellseg"), slide) as review:
        assert window_estimate(review, slide, model, lambda group: 99.0) == counted_at


def test_a_scale_near_a_power_of_two_becomes_one():
    assert [Scale.near(each, False).downsample for each in (1.98, 2.3, 0.51)] == [2, 2.3, 0.5]
