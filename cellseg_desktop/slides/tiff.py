"""TIFF and the formats built on it: which pages make a scene, and which are its levels."""

import logging
import re
from itertools import islice
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tifffile
from tifffile import COMPRESSION, PHOTOMETRIC, TiffFile, TiffPageSeries

from cellseg_desktop.slides import colour, faults
from cellseg_desktop.slides.faults import UnusableError
from cellseg_desktop.slides.files import OpenFiles
from cellseg_desktop.slides.source import Source, StoredLevel
from cellseg_desktop.slides.tiff_metadata import format_of, properties_of, spacing_of
from cellseg_desktop.slides.tiff_pixels import stored_level

logging.getLogger("tifffile").setLevel(logging.CRITICAL)  # what matters is raised; a failure is one line
_NOT_THE_SPECIMEN = re.compile(r"(thumbnail|label|macro|overview|map|probability)( image)?", re.IGNORECASE)
_AXIS_NAMES = {"Z": "focal plane", "T": "time point"}
_ORIENTATION = 274


class _Scene(NamedTuple):
    name: str
    series: TiffPageSeries
    series_number: int
    pages: list[int]  # within the series, one for each channel


def read_source(path: Path, scene: int | None, files: OpenFiles) -> Source:
    with TiffFile(path, is_shaped=False) as tiff:
        _check_structure(tiff)
        if tiff.is_bif or tiff.pages.first.software.startswith("MedScan"):  # their tiles overlap
            from cellseg_desktop.slides import vendor

            return vendor.read_source(path, scene, files)
        scenes = _scenes_of(tiff)
        scene = faults.pick_scene(scene, [_area(each.series) for each in scenes])
        chosen = scenes[scene]
        page = chosen.series.keyframe
        orientation = page.tags.valueof(_ORIENTATION)
        return Source(
            format=format_of(tiff),
            main_file=path,
            levels=_levels_of(chosen, path, files),
            spacing=spacing_of(tiff, page, chosen.series_number),
            orientation=int(orientation) if orientation in range(1, 9) else 1,
            icc_profile=page.iccprofile,
            scenes=tuple(each.name for each in scenes),
            scene=scene,
            notice=_notice_of(page, len(chosen.pages)),
            properties=properties_of(page),
        )


def _check_structure(tiff: TiffFile) -> None:
    """Refuse what would keep tifffile busy, or make it allocate, out of all proportion."""
    if not tiff.pages:
        raise UnusableError(faults.CUT_SHORT)
    first = tiff.pages.first
    faults.check_size(first.imagewidth, first.imagelength)
    faults.check_limit(len(tiff.pages), faults.MAX_PLANES, "pages")
    text = first.description
    if "<!ENTITY" in text:
        raise UnusableError("its description defines XML entities, which no scanner writes and which are not expanded")
    claims = [
        re.findall(r"""\bSize[ZCT]\s*=\s*["']\s*(\d+)""", pixels) for pixels in re.findall(r"Pixels\s[^>]*", text)
    ]
    claims += [[count] for count in re.findall(r"""\bPlaneCount\s*=\s*["'](\d+)""", text) if count != "1"][:1]
    claims.append(re.findall(r"^(?:channels|slices|frames)=(\d+)", text, re.MULTILINE))
    faults.check_limit(sum(prod(map(int, sizes)) for sizes in claims), 4 * faults.MAX_PLANES, "planes")


def _scenes_of(tiff: TiffFile) -> list[_Scene]:
    numbered = [(number, series) for number, series in enumerate(tiff.series) if _area(series)]
    specimens = [pair for pair in numbered if not _NOT_THE_SPECIMEN.fullmatch(pair[1].name)] or numbered
    scenes = []
    for position, (number, series) in enumerate(specimens, 1):
        rank = len(series.shape) - len(series.keyframe.shape)
        axes, pages = series.axes[:rank], np.arange(prod(series.shape[:rank])).reshape(series.shape[:rank])
        if "C" in axes and series.keyframe.samplesperpixel == 1:
            axes, pages = axes.replace("C", ""), np.moveaxis(pages, axes.index("C"), -1)
        else:
            pages = pages[..., None]
        name = series.name if series.name and len(specimens) > 1 else f"Image {position}"
        for index in islice(np.ndindex(pages.shape[:-1]), faults.MAX_PLANES):
            planes = [f"{_AXIS_NAMES.get(axis, 'page')} {at + 1}" for axis, at in zip(axes, index, strict=True)]
            scenes.append(_Scene(", ".join([name, *planes]), series, number, pages[index].tolist()))
    if not scenes:
        raise UnusableError("it holds no picture")
    return scenes


def _levels_of(scene: _Scene, path: Path, files: OpenFiles) -> list[StoredLevel]:
    first = scene.series.keyframe
    subsampled = first.is_subsampled and first.photometric == PHOTOMETRIC.YCBCR
    if not first.jpegheader and (
        first.compression == COMPRESSION.OJPEG or (subsampled and first.compression != COMPRESSION.JPEG)
    ):
        return [_level_through_pillow(path, first.index, files)]
    # A level with fewer planes than the first cannot be matched to the scene.
    stacks = [level for level in scene.series.levels if len(level) == len(scene.series)]
    channels = [[level[index] for index in scene.pages] for level in stacks]
    if any(page is None for pages in channels for page in pages):
        raise UnusableError("some of its planes are missing: it is cut short, or a file that belongs with it is absent")
    return [stored_level(pages, files, sampled=channels[-1]) for pages in channels]


def _level_through_pillow(path: Path, frame: Any, files: OpenFiles) -> StoredLevel:
    """For the encodings that only libtiff decodes."""
    from cellseg_desktop.slides.picture import Image, whole_level

    with Image.open(path) as image:
        image.seek(frame)
        return whole_level(image, files.shared(path), frame)


def _notice_of(page: tifffile.TiffPage, channels: int) -> str:
    is_grey = page.photometric in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)
    if is_grey:
        channels *= page.samplesperpixel - sum(map(bool, page.extrasamples))
    return colour.notice_of_channels(channels) if is_grey or channels > 1 else ""


def _area(series: TiffPageSeries) -> int:
    return series.keyframe.imagewidth * series.keyframe.imagelength
