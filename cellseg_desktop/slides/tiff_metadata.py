"""What each dialect of TIFF says about its pixel size and its origin."""

import re
from contextlib import suppress
from math import prod

from tifffile import RESUNIT, TiffFile, TiffPage

from cellseg_desktop.slides.pixel_size import UM_PER_UNIT, spacing_of_resolution

Spacing = tuple[float, float] | None
_DIALECTS = {
    "svs": "Aperio SVS",
    "ndpi": "Hamamatsu NDPI",
    "scn": "Leica SCN",
    "philips": "Philips TIFF",
    "qpi": "Akoya QPTIFF",
    "ome": "OME-TIFF",
    "imagej": "ImageJ TIFF",
    "bigtiff": "BigTIFF",
}
_TAG_UNITS = {RESUNIT.INCH: "inch", RESUNIT.CENTIMETER: "cm", RESUNIT.MILLIMETER: "mm", RESUNIT.MICROMETER: "um"}
_SHOWN_TAGS = {"Make": 271, "Model": 272, "Software": 305, "DateTime": 306}
_NDPI_MAGNIFICATION = 65421
_STACK_SIZES = re.compile(r"""\b(?:Size[ZCT]|channels|slices|frames)\s*=\s*["']?\s*(\d+)""")


def format_of(tiff: TiffFile) -> str:
    return next((name for flag, name in _DIALECTS.items() if getattr(tiff, f"is_{flag}")), "TIFF")


def spacing_of(tiff: TiffFile, page: TiffPage, series_number: int) -> Spacing:
    """Microns across and down a pixel. A value that cannot be read leaves the size unknown, and the slide usable."""
    with suppress(ValueError, LookupError, SyntaxError, TypeError, ZeroDivisionError):
        if mpp := _aperio_fields(page).get("MPP"):
            return (float(mpp.replace(",", ".")),) * 2
        if tiff.is_philips:
            return _philips_spacing(tiff.pages.first.description)
        if tiff.is_ome and (spacing := _ome_spacing(tiff.pages.first.description, series_number)):
            return spacing
        if tiff.is_imagej and (unit := (tiff.imagej_metadata or {}).get("unit")):
            return spacing_of_resolution(*page.resolution, UM_PER_UNIT[str(unit).lower()])
        return spacing_of_resolution(*page.resolution, UM_PER_UNIT[_TAG_UNITS[RESUNIT(page.resolutionunit)]])
    return None


def planes_claimed_in(description: str) -> int:
    """What an OME or ImageJ description would have tifffile allocate, found without parsing it."""
    stacks = [_STACK_SIZES.findall(part) for part in description.split("<")]
    runs = re.findall(r"""\b(?:PlaneCount|NumPlanes|IFD)\s*=\s*["']\s*(\d+)""", description)
    return max([sum(prod(map(int, sizes)) for sizes in stacks if sizes), *map(int, runs)])


def properties_of(page: TiffPage) -> dict[str, str]:
    properties = {"Compression": getattr(page.compression, "name", ""), "Bits per sample": page.bitspersample}
    properties |= {name: page.tags.valueof(code) for name, code in _SHOWN_TAGS.items()}
    aperio = _aperio_fields(page)
    properties["Objective power"] = aperio.pop("AppMag", None) or page.tags.valueof(_NDPI_MAGNIFICATION)
    return {name: str(value) for name, value in (properties | aperio).items() if value}


def _aperio_fields(page: TiffPage) -> dict[str, str]:
    if not page.description.startswith("Aperio"):
        return {}
    fields = (field.partition("=") for field in page.description.split("|")[1:])
    return {name.strip(): re.split("[;\r\n]", value)[0].strip() for name, _, value in fields}


def _ome_spacing(description: str, series_number: int) -> Spacing:
    from defusedxml.ElementTree import fromstring

    pixels = fromstring(description).findall("{*}Image/{*}Pixels")[series_number].attrib
    sides = [
        float(pixels[name]) * UM_PER_UNIT[pixels.get(f"{name}Unit", "um")]
        for name in ("PhysicalSizeX", "PhysicalSizeY")
        if name in pixels
    ]
    return (sides[0], sides[-1]) if sides else None


def _philips_spacing(description: str) -> Spacing:
    from defusedxml.ElementTree import fromstring

    root = fromstring(description)
    # The scanned image's own figure is measured; those of its levels may be nominal.
    for owner in ("DPScannedImage", "PixelDataRepresentation"):
        for image in root.iterfind(f".//DataObject[@ObjectType='{owner}']"):
            spacing = image.findtext("Attribute[@Name='DICOM_PIXEL_SPACING']")
            if spacing and image.findtext("Attribute[@Name='PIM_DP_IMAGE_TYPE']", "WSI") == "WSI":
                down, across = (float(mm) * UM_PER_UNIT["mm"] for mm in spacing.replace('"', " ").split())
                return across, down
    return None
