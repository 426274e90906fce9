import pytest

from cellseg_desktop import count_cells
from cellseg_desktop.errors import FileError
from tests.support.counting import blob_model, drawn, lattice, saved


@pytest.mark.parametrize("name", [None, "named.cellseg"])
def test_a_slide_is_counted_again_while_the_first_result_is_open(tmp_path, monkeypatch, name):
    model, _ = blob_model(tmp_path / "model", monkeypatch)
    path = saved(tmp_path / "a.tif", drawn(128, 128, lattice(128, 128)), 0.5)

    with count_cells(path, model, review=name and tmp_path / name, region=(0, 0, 50, 128)) as first:
        count_cells(path, model, review=name and tmp_path / name).close()
        with pytest.raises(FileError, match="another slide"):
            count_cells(saved(tmp_path / "b.tif", drawn(64, 64)), model, review=first.path, um_per_px=2)

        assert (first.cell_count, first.pixel_size.um_per_px, first.closed) == (9, 0.5, False)
    assert first.closed
