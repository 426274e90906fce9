import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

from cellseg_desktop import count_cells
from cellseg_desktop.errors import CellsegError, FileError
from cellseg_desktop.exchange.progress import Watch
from cellseg_desktop.jobs import class_learning
from cellseg_desktop.jobs.class_learning import LEARNED_DETAIL, learn_classes, save_learned
from cellseg_desktop.paths import cache_folder
from cellseg_desktop.review import Case, Review
from cellseg_desktop.review.edits import rename_class
from cellseg_desktop.segmentation import appearance, embedding_cache
from cellseg_desktop.segmentation.class_layers import Seen, verdicts
from cellseg_desktop.segmentation.devices import Device
from cellseg_desktop.segmentation.method import load_method
from cellseg_desktop.segmentation.model_folder import find_model
from cellseg_desktop.segmentation.own_models import rename_model
from cellseg_desktop.training import refitting
from cellseg_desktop.training.refitting import refit
from tests.support.counting import saved
from tests.support.drawn_smears import UM_PER_PX, drawn_smear
from tests.support.learning import as_counted, counted_review, fixed_model, name_cells, names_of, two_kinds
from tests.support.reviews import all_cells, square_cells, state_of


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


def test_a_correction_made_while_it_learns_is_kept(taught, monkeypatch):
    review, pale = taught
    last = np.flatnonzero(pale)[-1:]

    def correcting_meanwhile(logits):
        name_cells(review, last, "mine")
        return verdicts(logits)

    monkeypatch.setattr(class_learning, "verdicts", correcting_meanwhile)
    learn(review)

    assert names_of(review)[last] == ["mine"]


def test_the_network_sees_a_section_once_though_a_sample_of_it_is_needed_first(taught, monkeypatch):
    review, _ = taught
    monkeypatch.setattr(class_learning, "_MOST_OTHERS", review.cell_count // 4)
    asked = []

    def submit(task, *arguments):
        asked.append(len(arguments[-1]))
        return pool.submit(task, *arguments)

    with ThreadPoolExecutor(1) as pool:
        learn_classes(Case([review]), "cpu", submit=submit)

    assert sum(asked) == review.cell_count
    assert max(asked) == np.sum(review.columns().predicted)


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


def test_a_smear_that_was_counted_before_a_restart_is_learned_without_the_worker(tmp_path):
    saved(tmp_path / "smear.tif", drawn_smear([(70, 70, 32, 21), (180, 170, 32, 14)]).rgb, UM_PER_PX)
    count_cells(tmp_path / "smear.tif", "smear", review=tmp_path / "smear.cellseg", device="cpu").close()

    with Review.open(tmp_path / "smear.cellseg") as review:
        name_cells(review, [0], "mast cell")
        assert learn_classes(Case([review]), submit=lambda *_: pytest.fail("looked again")).examples == 1


def test_the_cache_keeps_to_its_size_and_a_damaged_one_is_made_again(taught, monkeypatch):
    review, pale = taught
    path = cache_folder() / embedding_cache.CACHE_NAME
    path.write_bytes(b"not a database" * 100)
    monkeypatch.setattr(embedding_cache, "CACHE_BYTES", 24_000)

    learn(review)

    assert np.mean((names_of(review) == "pale") == pale) > 0.95
    assert 0 < len(recalled_of(review)) < len(pale)


def recalled_of(review):
    return embedding_cache.recalled(find_model("section"), all_cells(review).outlines, review.slide.fingerprint, 1)


def test_an_embedding_that_was_damaged_on_the_disk_is_not_recalled(taught):
    review, path = taught[0], cache_folder() / embedding_cache.CACHE_NAME
    learn(review)
    before = recalled_of(review)
    stored = before[0][1].tobytes()

    path.write_bytes(path.read_bytes().replace(stored, bytes(len(stored))))

    assert recalled_of(review).keys() == before.keys() - {0}


def test_a_cache_that_another_program_holds_is_passed_by_and_kept(taught):
    review = taught[0]
    learn(review)
    with closing(sqlite3.connect(cache_folder() / embedding_cache.CACHE_NAME)) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert not recalled_of(review)
    assert len(recalled_of(review)) == review.cell_count


@pytest.mark.skipif(sys.platform == "win32", reason="there the user's folder decides who may read")
def test_only_its_owner_can_read_the_cache(taught):
    learn(taught[0])
    assert (cache_folder() / embedding_cache.CACHE_NAME).stat().st_mode & 0o077 == 0


def test_cells_that_the_edge_cuts_have_no_say_in_the_mix_of_classes(taught, monkeypatch):
    as_counted(taught[0], square_cells([(0, 43), (0, 91), (43, 43)]).outlines)
    given = []
    monkeypatch.setattr(refitting, "refit", lambda *arguments: given.append(arguments[2]) or refit(*arguments))
    learn(taught[0])
    assert (np.sum(all_cells(taught[0]).predicted), len(given[0].logits)) == (3, 1)


def test_a_model_that_cannot_learn_is_refused_before_any_work(taught):
    as_counted(taught[0], all_cells(taught[0]).outlines, fixed_model())
    with pytest.raises(CellsegError, match="“fixed” cannot learn from corrections"):
        learn_classes(Case([taught[0]]), submit=lambda *_: pytest.fail("worked"))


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


def kinds_of_cell(shares, apart=0.3):
    """Overlapping kinds in these shares, and what the best possible model makes of them."""
    random = np.random.default_rng(0)
    truth, means = random.choice(len(shares), 2000, p=shares), random.normal(0, apart, (len(shares), 32))
    embeddings = means[truth] + random.normal(0, 1, (2000, 32))
    return truth, embeddings @ means.T - np.square(means).sum(1) / 2 + np.log(shares), embeddings


def named_after_learning(examples, truth, logits, embeddings):
    layer = refit(Seen(logits[examples], embeddings[examples]), truth[examples], Seen(logits, embeddings), 4)
    return layer(logits, embeddings).argmax(1)


def test_ten_examples_of_each_class_do_not_make_a_rare_class_common():
    truth, *seen = kinds_of_cell([0.6, 0.25, 0.12, 0.03])
    examples = np.concatenate([np.flatnonzero(truth == kind)[:10] for kind in range(4)])
    assert np.mean(named_after_learning(examples, truth, *seen) == 3) < 0.06


def test_correcting_only_mistakes_does_not_spoil_the_right_answers():
    truth, logits, embeddings = kinds_of_cell([0.4, 0.3, 0.2, 0.1], apart=0.45)
    right = logits.argmax(1) == truth
    named = named_after_learning(np.flatnonzero(~right)[:25], truth, logits, embeddings)
    assert np.mean(named[right] == truth[right]) > 0.76


def test_classes_without_examples_are_kept():
    random, truth = np.random.default_rng(0), np.repeat(np.arange(5), 100)
    embeddings = random.normal(0, 1, (5, 32))[truth] + random.normal(0, 0.6, (500, 32))
    logits = 5 * np.eye(4)[np.minimum(truth, 3)]  # it takes the fifth kind for the fourth

    layer = refit(Seen(logits[-10:], embeddings[-10:]), truth[-10:], Seen(logits[:-10], embeddings[:-10]), 5)

    right = layer(logits, embeddings).argmax(1) == truth
    assert right[truth < 4].all()
    assert right[truth == 4].mean() > 0.8
    assert not layer.weight[:4].any()
