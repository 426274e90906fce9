import random

import numpy as np
import shapely

from cellseg_desktop.analysis.counts import count_classes
from cellseg_desktop.errors import FileError
from cellseg_desktop.geometry import Box
from cellseg_desktop.review import NEW, Edit, Region, Review
from cellseg_desktop.review.edits import set_pixel_size
from cellseg_desktop.slides import PixelSize
from tests.support.reviews import new_review, predict, square_cells


def test_a_review_with_any_one_byte_changed_opens_or_is_refused_in_words_and_is_left_alone(tmp_path):
    path, chance, refused = tmp_path / "a.cellseg", random.Random(0), 0
    with new_review(path) as review:
        predict(review, square_cells([(10, 10), (50, 50)]), area=Box(0, 0, 100, 100))
        review.apply(set_pixel_size(PixelSize(0.5, "typed")))
        review.apply(Edit("Add region", regions=(Region(NEW, "Marrow", shapely.box(0, 0, 80, 80)),)))
    original = path.read_bytes()

    for place in np.flatnonzero(np.frombuffer(original, np.uint8))[::2]:
        damaged = bytearray(original)
        damaged[place] = chance.choice(b'\0\xff"-9ex{ ')
        path.write_bytes(damaged)
        try:
            with Review.open(path) as review:
                count_classes(review)
                list(review.chunks())
        except FileError:
            refused += 1
        assert path.read_bytes() == damaged

    assert refused > 500
