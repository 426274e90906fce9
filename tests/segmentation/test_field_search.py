from math import dist

import cv2
import numpy as np
import pytest
import shapely

from cellseg_desktop.geometry.shapes import as_shape
from cellseg_desktop.segmentation.field_search import find_fields
from cellseg_desktop.slides import open_slide
from tests.support.counting import GLASS
from tests.support.slides import write_slide
from tests.support.smears import BLURRED, PARTICLES, TAIL_FROM, THICK_RADIUS, drawn_marrow_smear


def opened(path, picture):
    return open_slide(write_slide(path, picture, um_per_px=1, compression=None))


def search(slide, allowed=None, used=()):
    return find_fields(slide, 1, allowed or as_shape(slide.box), used)


@pytest.fixture(scope="module")
def smear(tmp_path_factory):
    with opened(tmp_path_factory.mktemp("smear") / "smear.tif", drawn_marrow_smear()) as slide:
        yield slide


def test_fields_are_thin_sharp_and_near_every_particle(smear):
    fields, particles = search(smear)
    assert (particles, len(fields) > 30) == (3, True)
    assert all(box.x < TAIL_FROM and box.intersection(BLURRED).area < box.area / 2 for box in fields)
    distances = np.array([[dist(box.centre, centre) for centre in PARTICLES] for box in fields])
    assert all(THICK_RADIUS < distance < THICK_RADIUS + 400 for distance in distances[:12].min(axis=1))
    assert set(distances[:6].argmin(axis=1)) == {0, 1, 2}


def test_more_fields_avoid_used_and_excluded_places(smear):
    used, allowed = [as_shape(box) for box in search(smear).fields[:10]], shapely.box(0, 0, 1450, 2200)
    more = [as_shape(box) for box in search(smear, allowed, used).fields]
    assert more
    assert all(allowed.contains(field) and not (field & shapely.union_all(used)).area for field in more)


def test_without_particles_it_takes_the_cellular_part_and_ink_is_no_particle(tmp_path):
    picture = drawn_marrow_smear(particles=())
    for centre, ink in (((3300, 500), (25, 25, 25)), ((3300, 1500), (10, 70, 50))):
        cv2.circle(picture, centre, 200, ink, -1)
    with opened(tmp_path / "blood.tif", picture) as slide:
        fields, particles = search(slide)
    assert (particles, len(fields) > 20) == (0, True)
    assert all(box.x < TAIL_FROM for box in fields)


@pytest.mark.parametrize("side", [100, 1200])
def test_blank_glass_has_no_fields(tmp_path, side):
    with opened(tmp_path / "glass.tif", np.full((side, side, 3), GLASS, np.uint8)) as slide:
        assert search(slide) == ([], 0)


def test_a_smear_that_is_out_of_focus_has_no_fields(tmp_path):
    picture = cv2.GaussianBlur(drawn_marrow_smear(2000, 1400, PARTICLES[:1]), (0, 0), 2.5)
    with opened(tmp_path / "blurred.tif", picture) as slide:
        assert search(slide) == ([], 1)
