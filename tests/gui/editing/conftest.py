import pytest

from tests.support.counting import drawn, saved
from tests.support.reviews import BLUE, RED, predict, round_cells

MISSED = [(550, 400, 11), (620, 400, 8)]


@pytest.fixture
def slide_path(tmp_path):
    """With two dark cells that no count has found."""
    return saved(tmp_path / "marrow.tif", drawn(800, 600, MISSED), um_per_px=0.5)


@pytest.fixture
def counted(window):
    """A blue cell at (200, 200), a red one that touches it at (260, 200), and a blue one at (400, 200); radius 30."""
    centres, confidence = [(200, 200), (260, 200), (400, 200)], [0.9, 0.5, 0.7]
    cells = round_cells(centres, 30, [BLUE, RED, BLUE], nucleus_radius=15, confidence=confidence)
    predict(window.document.review, cells)
    return window
