import pytest

from tests.support.reviews import new_review


@pytest.fixture
def review(tmp_path):
    with new_review(tmp_path / "a.cellseg", width=600, height=400) as opened:
        yield opened
