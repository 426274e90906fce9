import copy
import errno
import struct
import zlib
from contextlib import suppress

import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st

from cellseg_desktop.errors import FileError
from cellseg_desktop.geometry import Box
from cellseg_desktop.slides import DamagedRegionError, SlideUnavailableError, files, open_slide
from tests.support.scanner_files import write_dicom
from tests.support.slides import damage_tile, tissue, write_picture, write_slide


def refusal_of(path):
    with pytest.raises(FileError) as caught:
        open_slide(path)
    assert path.name in str(caught.value)
    return caught.value.cause


def write_any(path, pixels):
    if path.suffix == ".tif":
        return write_slide(path, pixels, tile=32, levels=2, compression=path.stem)
    return (write_dicom if path.suffix == ".dcm" else write_picture)(path, pixels)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("gone.svs", None, "does not exist"),
        ("empty.svs", b"", "empty"),
        ("letter.tif", b"Dear colleague", "not an image"),
        ("header.tif", b"II*\0\x00\x10\0\0", "cut short"),
        ("pointer.czi", b"version https://git-lfs.github.com/spec/v1", "unfinished download"),
        ("olympus.vsi", b"II*\0", "bfconvert"),
        ("philips.iSyntax", b"<DataObject", "isyntax2raw"),
    ],
)
def test_a_file_that_is_no_slide_is_refused_with_the_cause(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    assert cause in refusal_of(tmp_path / name)


def test_an_ordinary_folder_is_refused(tmp_path):
    assert "folder" in refusal_of(tmp_path)


@pytest.mark.parametrize("name", ["jpeg.tif", "a.png", "a.jpg", "a.bmp", "a.webp", "a.jp2", "a.dcm"])
@pytest.mark.parametrize("share", [0.02, 0.5, 0.97])
def test_a_truncated_file_is_refused_when_it_is_opened(tmp_path, name, share):
    path = write_any(tmp_path / name, tissue(128, 128))
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    assert "cut short" in refusal_of(path)


@pytest.mark.parametrize("tile", [64, None])
@pytest.mark.parametrize("side", [30_000, 400_000, 4_000_000_000])
def test_a_tiff_that_claims_an_absurd_size_is_refused(tmp_path, side, tile):
    path = write_slide(tmp_path / "a.tif", tissue(64, 64), tile=tile)
    with tifffile.TiffFile(path, mode="r+") as tiff:
        for name in ("ImageWidth", "ImageLength") + (() if tile else ("RowsPerStrip",)):
            tiff.pages.first.tags[name].overwrite(side, dtype="I")
    assert "claims" in refusal_of(path)


def test_a_png_that_claims_an_absurd_size_is_refused(tmp_path):
    data = write_picture(tmp_path / "a.png", tissue(64, 64)).read_bytes()
    header = b"IHDR" + struct.pack(">II", 30_000, 30_000) + data[24:29]
    (tmp_path / "a.png").write_bytes(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])
    assert "claims" in refusal_of(tmp_path / "a.png")


@pytest.mark.parametrize(
    ("description", "cause"),
    [
        ('<!DOCTYPE OME [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;">]><OME>&b;</OME>', "entities"),
        ('<OME><Image><Pixels SizeZ="99999" SizeT="99999" SizeC="3"/></Image></OME>', "planes"),
        ("ImageJ=1.5\nslices=2000000000\n", "planes"),
    ],
)
def test_a_description_that_would_explode_is_refused(tmp_path, description, cause):
    assert cause in refusal_of(write_slide(tmp_path / "a.tif", tissue(64, 64), description=description))


@pytest.mark.parametrize("compression", ["jpeg", "zlib"])
@pytest.mark.parametrize("downsample", [1, 1.4, 2, 4])
def test_a_damaged_tile_is_named_and_spares_the_rest(tmp_path, compression, downsample):
    path = write_slide(tmp_path / "a.tif", compression=compression)
    damage_tile(path, 1)
    with open_slide(path) as slide:
        with pytest.raises(DamagedRegionError) as caught:
            slide.read(slide.box, downsample)
        assert slide.read(Box(0, 0, 240, 512), downsample).mean() == pytest.approx(tissue()[:, :240].mean(), abs=1)
        assert slide.thumbnail(64)[:32, 32:].mean() < 120  # never mistaken for glass
    # An error is rebuilt from its arguments when it leaves the worker process.
    assert copy.copy(caught.value).box == Box(256, 0, 256, 256)


def test_corrupt_data_inside_a_jpeg_tile_counts_as_damage(tmp_path):
    path = write_slide(tmp_path / "a.tif", tissue(256, 256), compression="jpeg")
    data = path.read_bytes()
    path.write_bytes(data[:-4000] + bytes(4000))
    with open_slide(path) as slide:
        assert slide.read_marked(slide.box, 1)[1] == [slide.box]


def test_damage_is_located_in_the_upright_picture(tmp_path):
    path = write_slide(tmp_path / "a.tif", tissue(512, 300), extratags=[(274, "H", 1, 6)])
    damage_tile(path, 1)
    with open_slide(path) as slide:
        assert slide.read_marked(slide.box, 1)[1] == [Box(44, 256, 256, 256)]


def test_a_vanished_drive_is_not_damage_and_reading_resumes_when_it_returns(tmp_path, monkeypatch):
    class OnDrive(files.FileIO):
        connected = True

        def read(self, size):
            if not self.connected:
                raise OSError(errno.EIO, "Input/output error")
            return super().read(size)

    monkeypatch.setattr(files, "FileIO", OnDrive)
    with open_slide(write_slide(tmp_path / "a.tif")) as slide:
        OnDrive.connected = False
        with pytest.raises(SlideUnavailableError, match="drive"):
            slide.read_marked(slide.box, 1)
        OnDrive.connected = True
        assert np.array_equal(slide.read(slide.box), tissue())


@pytest.fixture(scope="module")
def sound_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuzz")
    return [write_any(folder / name, tissue(64, 64)) for name in ("jpeg.tif", "lzw.tif", "a.png", "a.bmp", "a.dcm")]


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=200)
@given(st.integers(0, 4), st.dictionaries(st.integers(0, 700), st.integers(0, 255), min_size=1, max_size=6))
def test_a_scrambled_header_opens_or_is_refused_in_words(sound_files, which, changes):
    data = bytearray(sound_files[which].read_bytes())
    for position, value in changes.items():
        data[position] = value
    path = sound_files[which].with_name("scrambled")
    path.write_bytes(data)
    with suppress(FileError), open_slide(path) as slide:
        assert slide.read_marked(Box(0, 0, 50, 40), 1.5)[0].shape == (40, 50, 3)


def test_absurdly_nested_xml_in_a_description_is_refused(tmp_path):
    description = "<OME>" + "<a>" * 1000 + "</a>" * 1000 + "</OME>"
    tifffile.imwrite(tmp_path / "a.ome.tif", tissue(64, 64), description=description, metadata=None)
    assert "levels of XML" in refusal_of(tmp_path / "a.ome.tif")
