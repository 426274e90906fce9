from itertools import combinations

import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from cellseg_desktop.analysis.counts import count_classes
from cellseg_desktop.analysis.marrow_area import accept_mask, add_mask, brush_mask, marrow_area_of, mask_of
from cellseg_desktop.geometry import Box
from cellseg_desktop.review import NEW, Edit, Region, Review, Role
from cellseg_desktop.review.editing.pieces import stroke_along
from cellseg_desktop.review.editing.placing import Refusal
from cellseg_desktop.review.regions import MASK_NAMES
from cellseg_desktop.segmentation.marrow_mask import marrow_pieces
from cellseg_desktop.slides import open_slide
from tests.support.reports import GLASS, SECTION_UM_PER_PX, drawn_section
from tests.support.reviews import new_review, predict, round_cells
from tests.support.slides import damage_tile, write_slide

BANDS = [
    (Role.MARROW, shapely.box(0, 0, 600, 1000)),
    (Role.FAT, shapely.box(600, 0, 800, 1000)),
    (Role.BONE, shapely.box(800, 0, 1000, 1000)),
]


def proposed(path, um_per_px=SECTION_UM_PER_PX):
    with open_slide(path) as slide, Review.open_or_create(path.with_suffix(".cellseg"), slide) as review:
        squares = marrow_pieces(slide, um_per_px)
        review.apply(add_mask(piece for shapes in squares for piece in zip(MASK_NAMES, shapes, strict=True)))
        return marrow_area_of(review)


@pytest.fixture
def banded(tmp_path):
    with new_review(tmp_path / "a.cellseg", width=1000, height=1000, um_per_px=1.0) as review:
        review.apply(add_mask(BANDS))
        yield review


@pytest.mark.parametrize(
    ("fat_radius", "bone_width", "light"), [(0, 0, 1), (45, 260, 1), (45, 260, 0.55), (74, 0, 1)], ids=str
)
def test_the_proposal_finds_the_drawn_areas(tmp_path, fat_radius, bone_width, light):
    picture, (marrow, fat, bone) = drawn_section(fat_radius, bone_width)
    found = proposed(write_slide(tmp_path / "s.tif", (picture * light).astype("uint8"), um_per_px=SECTION_UM_PER_PX))
    assert found.cellularity == pytest.approx(100 * marrow / (marrow + fat), abs=4)
    assert found.haemopoietic + found.fat == pytest.approx(marrow + fat, rel=0.04)
    assert found.bone == pytest.approx(bone, rel=0.08)
    assert not found.accepted


def test_a_damaged_tile_is_not_taken_for_fat(tmp_path):
    path = write_slide(tmp_path / "s.tif", drawn_section(0, glass=0)[0], um_per_px=SECTION_UM_PER_PX)
    damage_tile(path, 14)
    found = proposed(path)
    assert found.cellularity > 99.5
    assert found.haemopoietic == pytest.approx((1400**2 - 256**2) * SECTION_UM_PER_PX**2 / 1e6, rel=0.01)


def test_bare_glass_gets_no_mask(tmp_path):
    picture = drawn_section(0, side=600, glass=0)[0]
    picture[:] = GLASS
    with pytest.raises(Refusal, match="No tissue"):
        proposed(write_slide(tmp_path / "s.tif", picture))


def test_density_and_cellularity_leave_bone_out(banded):
    predict(banded, round_cells([(100, 100), (200, 100), (300, 100), (700, 100), (900, 100)]))
    marrow = marrow_area_of(banded)
    assert marrow.cellularity == pytest.approx(75)
    assert marrow.counts.named("blue cell").density == pytest.approx(4 / 0.8)
    assert count_classes(banded).density == pytest.approx(5)


def test_fat_that_a_finished_count_took_for_glass_is_in_the_denominator(banded):
    predict(banded, round_cells([(100, 100)]), analysed=Box(0, 0, 600, 1000))
    assert marrow_area_of(banded).counts.density == pytest.approx(1 / 0.8)


def test_a_partial_count_divides_by_the_marrow_that_it_covered(banded):
    predict(banded, round_cells([(100, 100)]), Box(0, 0, 1000, 250))
    counts = marrow_area_of(banded).counts
    assert counts.partial
    assert counts.density == pytest.approx(1 / 0.2)


def test_an_excluded_region_leaves_the_mask_too(banded):
    banded.apply(Edit("Exclude", regions=(Region(NEW, "Fold", shapely.box(0, 0, 400, 1000), included=False),)))
    assert marrow_area_of(banded).cellularity == pytest.approx(50)


def test_correcting_an_accepted_mask_keeps_it_accepted(banded):
    banded.apply(accept_mask(banded))
    banded.apply(brush_mask(banded, shapely.box(0, 0, 100, 1000), Role.BONE))
    marrow = marrow_area_of(banded)
    assert marrow.accepted
    assert (marrow.haemopoietic, marrow.bone) == pytest.approx((0.5, 0.3))


def test_strokes_never_make_parts_overlap_or_leave_the_slide(banded):
    points = st.lists(st.tuples(st.floats(0, 1000), st.floats(0, 1000)), min_size=1, max_size=3)

    @given(points, st.floats(1, 150), st.sampled_from(list(MASK_NAMES)))
    def brush(path, radius, role):
        banded.apply(brush_mask(banded, stroke_along(path, radius), role))
        mask = mask_of(banded)
        assert sum(region.shape.area for region in mask) == pytest.approx(1e6, rel=1e-4)
        assert all((first.shape & second.shape).area < 1 for first, second in combinations(mask, 2))
        assert any(region.role == role and region.shape.dwithin(shapely.Point(path[0]), 0.1) for region in mask)

    brush()
