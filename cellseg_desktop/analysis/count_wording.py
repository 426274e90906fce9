"""How counts and areas are printed, in the same way in the window and in reports."""

import numpy as np

from cellseg_desktop.analysis.counts import MM2, ClassCount, Counts
from cellseg_desktop.analysis.marrow_area import MarrowArea

NOTHING = "–"


def amount_text(amount: float | None) -> str:
    """A density or a mean: whole from 100 up, and to three figures below that."""
    if amount is None:
        return NOTHING
    return f"{amount:,.0f}" if abs(amount) >= 100 else f"{amount:.3g}"


def area_text(area: float | None, unit: str | None) -> str:
    if area is None:
        return NOTHING
    figures = np.format_float_positional(area, precision=4, fractional=False, trim="-")
    return f"{figures} {MM2 if unit == MM2 else 'megapixels'}"


def plural(class_name: str) -> str:
    """Only of names such as "blue cell": others may be in any language."""
    return f"{class_name}s" if class_name.endswith("cell") else class_name


def share_text(counts: Counts, of: ClassCount) -> str:
    """Where only one class was looked for or found, "100%" would say nothing about the specimen."""
    has_shares = sum(each.cell_class.counted and each.count > 0 for each in counts.classes) > 1
    return f"{of.percent:.1f}" if has_shares and of.percent is not None else NOTHING


def partial_text(counts: Counts) -> str:
    if counts.damaged:
        return "Partly counted: some of this is damaged, and was left out."
    return "Partly counted: these numbers cover only the area counted so far." if counts.partial else ""


def left_out_text(counts: Counts) -> str:
    cells = counts.left_out
    return f"The regions leave out {cells:,} other cell{'' if cells == 1 else 's'}." if cells else ""


def cellularity_text(marrow: MarrowArea) -> str:
    return NOTHING if marrow.cellularity is None else f"{marrow.cellularity:.0f}%"


def marrow_density_name(of: ClassCount, marrow: MarrowArea) -> str:
    return f"{plural(of.name)} per {marrow.unit} of marrow"


def mask_status_text(marrow: MarrowArea) -> str:
    return "A person has accepted the mask." if marrow.accepted else "Estimate: no person has accepted the mask yet."
