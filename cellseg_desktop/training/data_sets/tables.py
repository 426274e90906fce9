"""The CSV files that go with a folder of pictures."""

import csv
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import TypeVar

from cellseg_desktop.errors import FileError

T = TypeVar("T")


def rows_by_image(
    path: Path, images: Collection[str], columns: Sequence[str], parse: Callable[[dict[str, str]], T]
) -> dict[str, list[T]]:
    """The parsed rows for each of these picture stems; none if there is no such file."""
    rows: dict[str, list[T]] = defaultdict(list)
    for number, row in enumerate(_read(path, ["image", *columns]) if path.is_file() else (), 2):
        image = row["image"] if row["image"] in images else Path(row["image"]).stem
        if image not in images:
            raise FileError(path, f"line {number} names the picture “{row['image']}”, which is not in images/")
        try:
            rows[image].append(parse(row))
        except ValueError as error:
            raise FileError(path, f"line {number} cannot be read: {error}") from error
    return dict(rows)


def _read(path: Path, columns: Sequence[str]) -> list[dict[str, str]]:
    try:
        reader = csv.reader(path.read_text("utf-8-sig").splitlines())
        heading = [name.strip().casefold() for name in next(reader, [])]
        rows = [
            dict(zip(heading, map(str.strip, row + [""] * len(heading)), strict=False)) for row in reader if any(row)
        ]
    except (OSError, UnicodeError, csv.Error) as error:
        raise FileError(path, f"cannot be read as a UTF-8 CSV file: {error}") from error
    if not set(columns) <= set(heading):
        raise FileError(path, f"must start with the heading {','.join(columns)}, with commas between the columns")
    return rows
