"""What an import did with each shape, in words."""

from dataclasses import dataclass, field


@dataclass
class ImportReport:
    shapes: int = 0  # objects in the file
    cells: int = 0
    points: int = 0  # tallied as cells without outlines
    regions: int = 0
    markers: int = 0  # lines, and points kept as regions
    sized_as_cells: int = 0
    sized_as_regions: int = 0
    cell_size: str = ""  # the largest that was taken for a cell
    mended: int = 0
    skipped: int = 0
    off_slide: int = 0
    partly_off_slide: int = 0
    already_there: int = 0
    against_edits: int = 0
    replaced_predictions: int = 0
    replaced_edits: int = 0
    left_out: int = 0  # of all the review's cells, by the regions, if the file brings any that limit counts
    remarks: list[str] = field(default_factory=list)

    def summary(self) -> str:
        kinds = (self.cells, "cell"), (self.points, "point"), (self.regions, "region"), (self.markers, "marker")
        taken = ", ".join(_counted(number, noun) for number, noun in kinds if number)
        return f"{taken or 'nothing'} from {_counted(self.shapes, 'shape')}"

    def details(self) -> list[str]:
        numbers = {
            f"Taken as cells, being at most {self.cell_size} across": self.sized_as_cells,
            f"Taken as regions, being over {self.cell_size} across": self.sized_as_regions,
            "Mended, having crossed or touched themselves": self.mended,
            "Skipped, being unreadable or without area": self.skipped,
            "Skipped, lying off the slide": self.off_slide,
            "Kept, though partly off the slide": self.partly_off_slide,
            "Already in the review": self.already_there,
            "Skipped, where a person had confirmed, edited or deleted a cell or region": self.against_edits,
            "Predicted cells replaced": self.replaced_predictions,
            "A person’s cells and regions replaced": self.replaced_edits,
            "Cells that the regions leave out of the counts": self.left_out,
        }
        return [f"{text}: {number:,}" for text, number in numbers.items() if number] + self.remarks


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
