"""Files in scanners' own formats, built from their published descriptions."""

import struct
from itertools import product

import imagecodecs
import numpy as np
import tifffile
from pydicom import Dataset, FileMetaDataset, encaps, uid

from cellseg_desktop.geometry import Box


def write_dicom(path, pixels, *, series="1.2.3", tile=64, sparse_without=None, offset_table=True, kind="VOLUME"):
    """One level in lossless JPEG 2000, at 0.25 µm. `pixels` may be a stack of focal planes."""
    planes = pixels if pixels.ndim == 4 else pixels[None]
    whole = Box(0, 0, planes.shape[2], planes.shape[1])
    boxes = [box for box in whole.grid(tile) if box != sparse_without]
    frames = [imagecodecs.jpeg2k_encode(plane[box.slices_in(whole)], level=0) for plane, box in product(planes, boxes)]
    image = _dataset(
        SOPClassUID=uid.VLWholeSlideMicroscopyImageStorage,
        SOPInstanceUID=uid.generate_uid(),
        SeriesInstanceUID=series,
        ImageType=["ORIGINAL", "PRIMARY", kind, "NONE"],
        DimensionOrganizationType="TILED_SPARSE" if sparse_without else "TILED_FULL",
        TotalPixelMatrixColumns=whole.width,
        TotalPixelMatrixRows=whole.height,
        TotalPixelMatrixFocalPlanes=len(planes),
        Rows=tile,
        Columns=tile,
        NumberOfFrames=len(frames),
        SamplesPerPixel=3,
        PhotometricInterpretation="YBR_RCT",
        BitsAllocated=8,
        BitsStored=8,
        SharedFunctionalGroupsSequence=[_dataset(PixelMeasuresSequence=[_dataset(PixelSpacing=[0.00025, 0.00025])])],
        PixelData=encaps.encapsulate(frames, has_bot=offset_table),
    )
    if sparse_without:
        places = [
            _dataset(ColumnPositionInTotalImagePixelMatrix=box.x + 1, RowPositionInTotalImagePixelMatrix=box.y + 1)
            for box in boxes
        ]
        image.PerFrameFunctionalGroupsSequence = [_dataset(PlanePositionSlideSequence=[place]) for place in places]
    image.file_meta = FileMetaDataset(_dataset(TransferSyntaxUID=uid.JPEG2000Lossless))
    image.save_as(path, enforce_file_format=True)
    return path


def _dataset(**values):
    dataset = Dataset()
    dataset.update(values)
    return dataset


def write_mrxs(path, pixels, *, first_tile=(2, 1), tile=128):
    """A 3DHISTECH slide at 0.25 µm, whose scanned part starts at `first_tile` of an otherwise empty grid."""
    folder, whole = path.with_suffix(""), Box(0, 0, pixels.shape[1], pixels.shape[0])
    folder.mkdir()
    path.write_bytes(imagecodecs.jpeg8_encode(pixels[::8, ::8].copy()))
    data, entries = b"", []
    for box in whole.grid(tile):
        encoded = imagecodecs.png_encode(pixels[box.slices_in(whole)].copy())
        entries += [(box.y // tile + first_tile[1]) * 8 + box.x // tile + first_tile[0], len(data), len(encoded), 0]
        data += encoded
    (folder / "Data0000.dat").write_bytes(data)
    head = b"01.02" + b"a" * 32
    at = len(head)
    numbers = [at + 8, at + 8, at + 12, 0, at + 20, len(entries) // 4, 0, *entries]
    (folder / "Index.dat").write_bytes(head + struct.pack(f"<{len(numbers)}i", *numbers))
    (folder / "Slidedat.ini").write_text(
        f"[GENERAL]\nSLIDE_VERSION=1.9\nSLIDE_ID={'a' * 32}\nIMAGENUMBER_X=8\nIMAGENUMBER_Y=8\n"
        "OBJECTIVE_MAGNIFICATION=40\nCameraImageDivisionsPerSide=1\n"
        "[HIERARCHICAL]\nHIER_COUNT=1\nNONHIER_COUNT=1\nINDEXFILE=Index.dat\nHIER_0_NAME=Slide zoom level\n"
        "HIER_0_COUNT=1\nHIER_0_VAL_0_SECTION=LEVEL_0\nNONHIER_0_NAME=Other\nNONHIER_0_COUNT=1\nNONHIER_0_VAL_0=Other\n"
        "[DATAFILE]\nFILE_COUNT=1\nFILE_0=Data0000.dat\n"
        "[LEVEL_0]\nOVERLAP_X=0\nOVERLAP_Y=0\nMICROMETER_PER_PIXEL_X=0.25\nMICROMETER_PER_PIXEL_Y=0.25\n"
        f"IMAGE_FORMAT=PNG\nIMAGE_FILL_COLOR_BGR=16777215\nDIGITIZER_WIDTH={tile}\nDIGITIZER_HEIGHT={tile}\n"
        "IMAGE_CONCAT_FACTOR=0\n"
    )
    return path


def write_philips(path, pixels):
    """Two levels at 0.25 µm, the second padded to whole tiles as the scanner does."""
    levels = "".join(
        '<DataObject ObjectType="PixelDataRepresentation">'
        f'<Attribute Name="DICOM_PIXEL_SPACING">"{mm}" "{mm}"</Attribute></DataObject>'
        for mm in (0.00025, 0.0005)
    )
    description = f'<DataObject ObjectType="DPUfsImport"><Attribute><Array>{levels}</Array></Attribute></DataObject>'
    half = pixels[::2, ::2]
    padded = np.pad(half, [(0, -half.shape[0] % 256), (0, -half.shape[1] % 256), (0, 0)])
    options = {"tile": (256, 256), "software": "Philips DP v1.0", "metadata": None}
    with tifffile.TiffWriter(path) as writer:
        writer.write(pixels, description=description, **options)
        writer.write(padded, subfiletype=1, **options)
    return path


def write_scn(path, regions):
    """A Leica slide with one image, at 0.5 µm, for each of the named regions."""
    images = "".join(
        f'<image name="{name}"><pixels><dimension r="0" ifd="{page}"/></pixels></image>'
        for page, name in enumerate(regions)
    )
    description = f'<?xml version="1.0"?><scn><collection>{images}</collection></scn>'
    options = {"tile": (128, 128), "resolution": (2e4, 2e4), "resolutionunit": "centimeter", "metadata": None}
    with tifffile.TiffWriter(path, bigtiff=True) as writer:
        for pixels in regions.values():
            writer.write(pixels, description=description, **options)
    return path
