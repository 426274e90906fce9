"""A process that edits a review until it is killed, and the check that nothing it finished was lost."""

import subprocess
import sys
import time
from pathlib import Path

from cellseg_desktop.review import Edit, Review
from tests.support.reviews import round_cells

CELLS_PER_EDIT = 3


def kill_while_editing(path, seconds):
    """Returns how many edits the process reported as saved, and how many the file holds."""
    command = [sys.executable, "-m", __name__, str(path)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=Path(__file__).parents[2]) as editor:
        first = editor.stdout.readline()
        time.sleep(seconds)
        editor.kill()
        reported = int((first + editor.stdout.read()).split()[-1])
    with Review.open(path) as review:
        assert not review.read_only
        saved = review.details["edits"]
        assert review.cell_count == saved * CELLS_PER_EDIT
    return reported, saved


def edit_for_ever(path):
    review = Review.open(path)
    while True:
        number = review.details.get("edits", 0) + 1
        centres = [(1100 * square + number % 900, number % 2900) for square in range(CELLS_PER_EDIT)]
        review.apply(Edit("Draw", added=round_cells(centres), details={"edits": number}))
        sys.stdout.write(f"{number}\n")
        sys.stdout.flush()


if __name__ == "__main__":
    edit_for_ever(sys.argv[1])
