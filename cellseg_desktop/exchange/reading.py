"""Tell an annotation file's format from its content, and read it."""

import struct
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from cellseg_desktop.errors import FileError
from cellseg_desktop.exchange.readers import json_stream
from cellseg_desktop.exchange.readers.coco import read_coco
from cellseg_desktop.exchange.readers.geojson import read_geojson
from cellseg_desktop.exchange.readers.labelme import read_labelme
from cellseg_desktop.exchange.readers.via import is_via, read_via
from cellseg_desktop.exchange.readers.viewer_xml import read_viewer_xml
from cellseg_desktop.exchange.shapes import MALFORMED, Picture, Shape

_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_NAMES_SHOWN = 5
_UNKNOWN = "is not GeoJSON, COCO, VIA or LabelMe JSON, ASAP, Aperio or HALO XML, ImageJ ROIs or a PNG or TIFF mask"


class WhichImageError(FileError):
    """A file is about several images, and the user has to say which."""

    def __init__(self, path: Path, wanted: str, names: list[str]) -> None:
        listed = ", ".join(names[:_NAMES_SHOWN]) + (", …" if len(names) > _NAMES_SHOWN else "")
        super().__init__(path, f'has no single image named "{wanted}"; choose with --image among {listed}')
        self.names = names


def read_pictures(path: Path) -> list[Picture]:
    """The shapes of each image that the file is about."""
    with _as_file_error(path):
        pictures = _pictures(path)
    for picture in pictures:
        picture.shapes = _guarded(path, picture.shapes)
    return pictures


def read_picture(path: Path, slide_name: str, image: str | None = None) -> Picture:
    """The shapes of the image named `image`, or else of the only one, or else of the one named like the slide."""
    pictures = read_pictures(path)
    if not pictures:
        raise FileError(path, "lists no images")
    if len(pictures) == 1 and not (image and pictures[0].name):
        return pictures[0]
    wanted = image or slide_name
    alike = [picture for picture in pictures if picture.is_named(wanted)]
    same = [picture for picture in alike if f"/{picture.name}".replace("\\", "/").endswith(f"/{wanted}")]
    exact = [picture for picture in pictures if picture.name == wanted]
    for candidates in (exact, same, alike):
        if len(candidates) == 1:
            return candidates[0]
    raise WhichImageError(path, wanted, [picture.name for picture in pictures])


def _pictures(path: Path) -> list[Picture]:
    with path.open("rb") as file:
        start = file.read(4096)
    if start.startswith((b"\x89PNG", *_TIFF_STARTS)):
        from cellseg_desktop.exchange.readers import label_image, label_pixels

        opener = label_pixels.open_tiff if start.startswith(_TIFF_STARTS) else label_pixels.open_png
        return [label_image.read_label_image(path, *opener(path))]
    if start.startswith((b"Iout", b"PK")):
        from cellseg_desktop.exchange.readers import imagej

        return [Picture(imagej.read_roi(path) if start.startswith(b"Iout") else imagej.read_roi_set(path))]
    first_mark = start.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n")[:1]
    if first_mark == b"<":
        return [Picture(read_viewer_xml(path))]
    if first_mark in (b"{", b"["):
        return _json_pictures(path)
    raise FileError(path, _UNKNOWN if start else "is empty")


def _json_pictures(path: Path) -> list[Picture]:
    if json_stream.starts_a_feature_list(path):
        return [Picture(read_geojson(json_stream.read_features(path)))]
    document = json_stream.read_document(path)
    if "annotations" in document and "images" in document:
        return read_coco(document)
    if "shapes" in document:
        return [read_labelme(document)]
    if document.keys() & {"features", "geometry", "coordinates", "geometries"}:
        return [Picture(read_geojson([[document]]))]
    if is_via(document):
        return read_via(document)
    raise FileError(path, _UNKNOWN)


def _guarded(path: Path, shapes: Iterable[Shape]) -> Iterator[Shape]:
    with _as_file_error(path):
        yield from shapes


@contextmanager
def _as_file_error(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FileError(path, f"cannot be read: {error.strerror or error}") from error
    except UnicodeError as error:
        raise FileError(path, "is not UTF-8 text; save it again as UTF-8") from error
    except KeyError as error:
        raise FileError(path, f"lacks the entry {error}") from error
    # Pillow reports a damaged PNG as a SyntaxError, and imagecodecs a damaged tile as a RuntimeError.
    except (*MALFORMED, RuntimeError, SyntaxError, struct.error) as error:
        raise FileError(path, f"is damaged, or not laid out as its format requires: {error}") from error
