"""Whatever a person and a model do, in whatever order."""

from collections import Counter
from contextlib import suppress

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from cellseg_desktop.analysis.counts import count_classes
from cellseg_desktop.errors import CellsegError
from cellseg_desktop.geometry import Box
from cellseg_desktop.review import NEW, Edit, Region, Review, edits
from tests.support.reviews import CLASSES, new_review, round_cells, state_of

# The true cells. Some lie astride the squares that cells are filed under, and astride the tiles.
TRUTH = np.array([(x, y) for x in (100, 1000, 1024, 1500, 2048) for y in (200, 1024, 1400)], float)
TILES = [Box(x, y, 1500, 1100) for x in (0, 1500) for y in (0, 1100)]


class Session:
    def __init__(self, review, random):
        self.review, self.random, self.run, self.waiting = review, random, None, []

    def some_cells(self):
        ids = self.review.columns().ids.copy()
        return self.review.cells_with(self.random.permutation(ids)[: self.random.integers(1, 4)])

    def some_class(self):
        return self.review.classes[self.random.integers(len(self.review.classes))]

    def apply(self, edit):
        self.review.apply(edit)

    def count_a_tile(self):
        if not self.run:
            self.run = self.review.begin_run("model", "hash", {}, [*CLASSES, f"extra {self.random.integers(2)}"])
            self.waiting = [TILES[index] for index in self.random.permutation(4)]
            self.seen = TRUTH + self.random.uniform(-1, 1, TRUTH.shape)
        tile = self.waiting.pop()
        centres = self.seen[tile.holds(self.seen)]
        cells = round_cells(centres, class_ids=self.random.choice(self.run.class_ids, len(centres)), nucleus_radius=3)
        self.review.add_tile(self.run, tile, shapely.Point(1200, 900).buffer(self.random.uniform(500, 2000)), cells)
        if not self.waiting:
            self.end_count()

    def count_the_rest(self):
        self.count_a_tile()
        while self.run:
            self.count_a_tile()

    def end_count(self):
        if self.run:
            self.review.finish_run(self.run, complete=not self.waiting)
        self.run = None

    def draw(self):
        place = TRUTH[self.random.integers(len(TRUTH))]
        if not self.review.cell_at(*place):
            self.apply(Edit("Draw", added=round_cells(place, class_ids=self.some_class().id)))

    def delete(self):
        self.apply(edits.delete_cells(self.some_cells()))

    def reshape(self):
        cells = self.some_cells()
        self.apply(Edit("Reshape", removed=cells, added=cells.moved(*self.random.uniform(-0.3, 0.3, 2))))

    def reclassify(self):
        self.apply(edits.reclassify_cells(self.some_cells(), self.some_class().id))

    def learn(self):
        with suppress(CellsegError):
            self.apply(edits.suggest_classes("Learn", self.review.columns(), self.some_class().id, 0.5, True))

    def merge_classes(self):
        with suppress(CellsegError):
            self.apply(edits.merge_classes(self.review.columns(), [self.some_class()], self.some_class()))

    def add_region(self):
        shape = shapely.Point(self.random.uniform(0, 2500, 2)).buffer(self.random.uniform(100, 2500))
        self.apply(Edit("Add region", regions=(Region(NEW, "Region", shape, included=self.random.random() < 0.6),)))

    def remove_region(self):
        self.apply(Edit("Remove region", removed_regions=self.review.regions[:1]))

    def comment(self):
        self.apply(edits.set_details(comment=[None, "thin", "thick"][self.random.integers(3)]))

    def undo(self):
        self.review.undo()

    def redo(self):
        self.review.redo()


ACTIONS = [name for name in vars(Session) if name not in ("some_cells", "some_class", "apply") and name[0] != "_"]
ACTIONS += ["count_a_tile", "undo", "undo", "redo"]


def recounted(review):
    """One cell and one region at a time."""
    cells, counts = review.columns(), Counter()
    for centre, class_id in zip(shapely.points(cells.centres), cells.class_ids, strict=True):
        holders = [region.included for region in review.regions if region.shape.contains(centre)]
        if all(holders) and (holders or not any(region.included for region in review.regions)):
            counts[class_id] += 1
    return counts


@pytest.mark.parametrize("outline_memory", [0, 10**6])
@settings(max_examples=30)
@given(st.integers(0, 2**32))
def test_undo_restores_the_start_redo_the_end_and_no_cell_is_ever_doubled(tmp_path_factory, outline_memory, seed):
    path, random = tmp_path_factory.mktemp("review") / "slide.cellseg", np.random.default_rng(seed)
    new_review(path).close()
    with Review.open(path, outline_memory=outline_memory) as review:
        start, session = state_of(review), Session(review, random)
        for action in random.choice(ACTIONS, 25):
            getattr(session, action)()
            counted = {each.cell_class.id: each.count for each in count_classes(review).classes}
            assert Counter(counted) == recounted(review)
            places = np.linalg.norm(review.columns().centres[:, None] - TRUTH, axis=2).argmin(axis=1)
            assert len(set(places)) == len(places)
        session.end_count()
        end, steps = state_of(review), len(review.history.done)

        for _ in range(steps):
            review.undo()
        assert state_of(review) == start
        for _ in range(steps):
            review.redo()
        assert state_of(review) == end
    with Review.open(path) as reopened:
        assert state_of(reopened) == end
