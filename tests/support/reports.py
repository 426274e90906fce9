"""Drawn marrow sections, small studies, and reports read back."""

import csv

import cv2
import numpy as np
import openpyxl
import pypdfium2

from cellseg_desktop.review.edits import set_details
from tests.support.reviews import BLUE, RED, new_review, predict, round_cells

GLASS, STROMA, NUCLEUS, BONE = (243, 242, 244), (214, 140, 190), (70, 40, 120), (228, 135, 170)
SECTION_UM_PER_PX = 0.5


def drawn_section(fat_radius, bone_width=0, side=1400, glass=200):
    """A square of marrow on glass, with fat cells on a hexagonal lattice, and its true areas in mm²."""
    random = np.random.default_rng(0)
    picture, truth = np.full((side, side, 3), STROMA, np.uint8), np.zeros((side, side), np.uint8)
    for x, y in np.mgrid[:side:22, :side:22].reshape(2, -1).T + random.integers(-4, 5, (1 + side // 22) ** 2)[:, None]:
        cv2.circle(picture, (x, y), 6, NUCLEUS, -1)
    membranes = np.zeros_like(truth)
    for row, y in enumerate(range(70, side, 121)):
        for x in range(70 * (row % 2), side + 70, 140):
            cv2.circle(truth, (x, y), fat_radius, 1, -1)
            cv2.circle(membranes, (x, y), fat_radius, 1, 1)
    rim = np.pad(np.zeros((side - 24,) * 2, bool), 12, constant_values=True)
    truth[rim] = 0
    picture[(truth == 1) & (membranes == 0)] = GLASS
    truth[:, 500 : 500 + bone_width], picture[:, 500 : 500 + bone_width] = 2, BONE
    for y in range(40, side, 90) if bone_width else ():
        cv2.ellipse(picture, (500 + random.integers(30, bone_width - 30), y), (4, 8), 0, 0, 360, NUCLEUS, -1)
    picture = cv2.copyMakeBorder(picture, *[glass] * 4, cv2.BORDER_CONSTANT, value=GLASS)
    noisy = (picture + random.integers(-5, 6, picture.shape)).astype(np.uint8)
    return noisy, np.bincount(truth.ravel(), minlength=3) * SECTION_UM_PER_PX**2 / 1e6


def lattice_cells(blue, red=0, **columns):
    """In rows of twenty, from the top left."""
    down, across = np.divmod(np.arange(blue + red), 20)
    return round_cells(np.column_stack([across, down]) * 30 + 25, 8, np.repeat([BLUE, RED], [blue, red]), **columns)


def counted_picture(path, blue, red=0, um_per_px=1.0, area=None, fingerprint=None, **details):
    """A closed review of 1,000 x 1,000 pixels: 1 mm² unless told otherwise."""
    with new_review(path, width=1000, height=1000, um_per_px=um_per_px, fingerprint=fingerprint) as review:
        predict(review, lattice_cells(blue, red), area)
        review.apply(set_details(**details))
    return path


def pdf_text(pdf):
    """On one line."""
    with pypdfium2.PdfDocument(pdf) as document:
        return " ".join(" ".join(page.get_textpage().get_text_range() for page in document).split())


def excel_tables(path):
    """Each sheet as a list of rows. A formula would be read as its result."""
    book = openpyxl.load_workbook(path, data_only=True)
    sheets = {sheet.title: list(sheet.values) for sheet in book}
    return {title: [dict(zip(columns, row, strict=True)) for row in rows] for title, (columns, *rows) in sheets.items()}


def csv_table(path, name):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return [row for row in csv.DictReader(file) if row["table"] == name]
