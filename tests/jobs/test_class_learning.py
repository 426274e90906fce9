from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from cellseg_desktop import count_cells
from cellseg_desktop.errors import CellsegError, FileError
from cellseg_desktop.exchange.progress import Watch
from cellseg_desktop.jobs.class_learning import LEARNED_DETAIL, learn_classes, save_learned
from cellseg_desktop.review import Case
from cellseg_desktop.review.edits import rename_class
from cellseg_desktop.segmentation import appearance
from cellseg_desktop.segmentation.devices import Device
from cellseg_desktop.segmentation.method import load_method
from cellseg_desktop.segmentation.model_folder import find_model
from cellseg_desktop.segmentation.own_models import rename_model
from cellseg_desktop.training.refitting import Seen, refit
from tests.support.learning import counted_review, name_cells, names_of, two_kinds
from tests.support.reviews import all_cells, state_of


def learn(*reviews, **options):
    with ThreadPoolExecutor(1) as pool:
        return learn_classes(Case(reviews), "cpu", submit=pool.submit, **options)


@pytest.fixture
def taught(tmp_path):
    """A review in which ten pale nuclei have been given a new class, and which of its cells are pale."""
    review, pale = counted_review(tmp_path / "first.tif")
    with review:
        name_cells(review, np.flatnonzero(pale)[:10], "pale")
        yield review, pale


def test_a_new_class_is_learned_on_a_section_from_ten_examples_in_one_undo_step(taught):
    review, pale = taught
    before = state_of(review)

    learned = learn(review)

    assert np.mean((names_of(review) == "pale") == pale) > 0.95
    assert (learned.examples, learned.changed) == (10, np.sum(names_of(review) != "blue cell") - 10)
    assert np.sum(~all_cells(review).predicted) == 10
    assert review.details[LEARNED_DETAIL]["model_hash"] == find_model("section").hash
    review.undo()
    assert state_of(review) == before


def test_a_correction_made_while_it_learns_is_kept(taught):
    review, pale = taught
    last = np.flatnonzero(pale)[-1:]

    learn(review, on_progress=lambda cells: cells > len(pale) and name_cells(review, last, "mine"))

    assert names_of(review)[last] == ["mine"]


def test_examples_on_one_picture_teach_the_others_of_the_case(taught, tmp_path):
    other, pale = counted_review(tmp_path / "second.tif", seed=1)
    with other:
        learn(taught[0], other)
        assert np.mean((names_of(other) == "pale") == pale) > 0.95


def test_a_saved_model_counts_later_slides_and_learns_further(taught, tmp_path):
    model = save_learned(learn(taught[0]), "with pale")
    outlines, pale = two_kinds(tmp_path / "later.tif", seed=2)

    with count_cells(tmp_path / "later.tif", "with pale", device="cpu") as review:
        nearest = np.linalg.norm(all_cells(review).centres[:, None] - outlines.centres(), axis=2).argmin(1)
        assert len(nearest) > 0.8 * len(pale)
        assert np.mean((names_of(review) == "pale") == pale[nearest]) > 0.9
        assert (review.runs[-1].model_name, review.runs[-1].model_hash) == ("with pale", model.hash)
        assert model.hash != find_model("section").hash

        rename_model(model, "renamed")
        name_cells(review, np.flatnonzero(~pale[nearest])[:10], "dark")
        again = save_learned(learn(review), "with both")
        assert np.mean(names_of(review) == np.where(pale[nearest], "pale", "dark")) > 0.9
    assert [each.name for each in again.card.classes] == ["blue cell", "red cell", "pale", "dark"]


def test_a_renamed_class_is_still_the_models_own(taught):
    review, pale = taught
    review.apply(rename_class(review.classes[0], "nucleus"))
    name_cells(review, np.flatnonzero(~pale)[:5], "nucleus")

    assert [each.name for each in learn(review).classes] == ["blue cell", "red cell", "pale"]
    assert set(names_of(review)) == {"nucleus", "pale"}


def test_cells_are_looked_at_once(taught, monkeypatch):
    learn(taught[0])
    monkeypatch.setattr(appearance, "appearance_of", lambda *_: pytest.fail("looked again"))
    assert learn(taught[0]).changed == 0


def test_cancelling_changes_nothing(taught):
    before, watch = state_of(taught[0]), Watch()
    watch.stop()
    with pytest.raises(CellsegError, match="cancelled"):
        learn(taught[0], on_progress=watch)
    assert state_of(taught[0]) == before


def test_it_says_so_when_there_are_no_examples(tmp_path):
    with counted_review(tmp_path / "slide.tif")[0] as review, pytest.raises(CellsegError, match="right class first"):
        learn(review)


def test_damaged_class_layers_are_named(taught):
    model = save_learned(learn(taught[0]), "mine")
    model.class_layers_path.write_bytes(b"not this")
    with pytest.raises(FileError, match=r"class_layers\.safetensors: is missing or damaged"):
        load_method(find_model("mine"), Device())


def test_classes_without_examples_are_kept():
    random, truth = np.random.default_rng(0), np.repeat(np.arange(5), 100)
    embeddings = random.normal(0, 1, (5, 32))[truth] + random.normal(0, 0.6, (500, 32))
    logits = 5 * np.eye(4)[np.minimum(truth, 3)]  # it takes the fifth kind for the fourth

    layer = refit(Seen(logits[-10:], embeddings[-10:]), truth[-10:], Seen(logits[:-10], embeddings[:-10]), 5)

    assert np.mean(layer(logits, embeddings).argmax(1) == truth) > 0.97
    assert not layer.weight[:4].any()
