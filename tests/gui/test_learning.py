import subprocess
import sys

import numpy as np
import psutil
import pytest
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog, QMessageBox

from cellseg_desktop.geometry import Box
from cellseg_desktop.gui.learning.comparing import CompareDialog, Comparison
from cellseg_desktop.gui.learning.model_manager import ModelManager
from cellseg_desktop.gui.learning.naming import NameDialog
from cellseg_desktop.gui.learning.panel import LearnPanel
from cellseg_desktop.gui.learning.training_dialog import TrainingDialog
from cellseg_desktop.jobs.training_job import TrainingJob
from cellseg_desktop.review.edits import delete_cells
from cellseg_desktop.segmentation.model_folder import find_model, list_models
from cellseg_desktop.segmentation.own_models import is_own
from cellseg_desktop.training.tuning import Request
from tests.support.learning import SIZE, as_counted, complete, name_cells, names_of, two_kinds
from tests.support.reviews import all_cells, draw, round_cells, state_of
from tests.support.window import (
    LEFT,
    dialog,
    drag,
    messages,
    open_path,
    press_keys,
    screen,
    settle,
    trigger,
    wait_until,
)


@pytest.fixture
def counted(empty_window, tmp_path):
    """A window on a counted slide, and which of its cells are pale."""
    outlines, pale = two_kinds(tmp_path / "kinds.tif")
    open_path(empty_window, tmp_path / "kinds.tif")
    as_counted(empty_window.document.review, outlines)
    empty_window.view.centre_on(SIZE / 2, SIZE / 2, pixel=0.5)
    return empty_window, pale


def push(control):
    assert control.isVisible()
    assert control.isEnabled()
    QTest.mouseClick(control, LEFT)


def give_name(window, name):
    asking = dialog(window, NameDialog)
    asking.name.selectAll()
    QTest.keyClicks(asking.name, name)
    QTest.keyClick(asking.name, "\r")
    return asking


def own_names():
    return [model.card.name for model in list_models() if is_own(model)]


def test_classes_are_learned_with_one_key_saved_by_name_and_undone(counted):
    window, pale = counted
    review = window.document.review
    press_keys(window, "Ctrl+Shift+L")
    settle(window)
    assert "right class first" in messages(window)[0]
    name_cells(review, np.flatnonzero(pale)[:10], "pale")

    press_keys(window, "Ctrl+Shift+L")
    settle(window)

    assert np.mean((names_of(review) == "pale") == pale) > 0.95
    trigger(window, "Save the learned classes as a model…")
    asking = give_name(window, "section")
    settle(window)
    assert "already" in asking.refusal.text()
    give_name(window, "mine")
    settle(window)
    assert own_names() == ["mine"]
    press_keys(window, "Ctrl+Z")
    assert np.sum(names_of(review) == "pale") == 10


def test_a_dragged_rectangle_is_complete_and_listed_until_it_is_unmarked(counted):
    window, _ = counted
    panel = window.findChild(LearnPanel)
    window.show_panel(panel)
    press_keys(window, "Ctrl+Shift+M")
    drag(window, (24, 24), (60, 60), (120, 72))
    settle(window)

    assert np.sum(~all_cells(window.document.review).predicted) == 8
    wait_until(panel.regions.topLevelItemCount)
    item = panel.regions.topLevelItem(0)
    assert (item.text(0), item.text(1)) == ("Complete 1", "8")
    QTest.mouseClick(panel.regions.viewport(), LEFT, pos=panel.regions.visualItemRect(item).center())
    assert panel.regions.geometry().bottom() < panel.unmark.y()
    push(panel.unmark)
    assert window.document.review.regions == ()


def test_a_model_is_compared_with_the_person_in_three_colours(counted):
    window, _ = counted
    review = window.document.review
    review.apply(delete_cells(all_cells(review).take([0, 1])))
    draw(review, round_cells([(48, 48)], radius=3, class_ids=review.classes[0].id))
    name_cells(review, [0], "red cell")
    complete(review, Box(0, 0, 96, 96))
    before = state_of(review)

    trigger(window, "Compare models…")
    push(dialog(window, CompareDialog).compare)
    shown = screen(window).reshape(-1, 3)

    bar = window.findChild(Comparison)
    assert [text.text() for text in bar.counts] == ["Matched 13", "Missed 2", "Extra 3"]
    assert all((shown == colour).all(1).any() for colour in [(0, 213, 176), (255, 212, 0), (255, 45, 45)])
    push(bar.end_button)
    assert window.layers.shows_cells
    assert state_of(review) == before


def test_the_manager_exports_imports_renames_counts_with_and_deletes(counted, tmp_path, monkeypatch):
    window, _ = counted
    for name in ("getSaveFileName", "getOpenFileName"):
        monkeypatch.setattr(QFileDialog, name, lambda *_: (str(tmp_path / "model.zip"), ""))
    trigger(window, "Models…")
    manager = dialog(window, ModelManager)
    settle(window)
    shipped = manager.chosen
    assert shipped.hash in manager.card.toPlainText()
    assert not manager.delete.isEnabled()
    for control in (manager.export, manager.import_button, manager.rename):
        push(control)
        settle(window)
    give_name(window, "ours")
    settle(window)

    push(manager.count)
    wait_until(lambda: not window.counter.running)

    run = window.document.review.runs[-1]
    assert (run.model_name, run.model_hash) == ("ours", shipped.hash)
    trigger(window, "Models…")
    settle(window)
    manager.list.setCurrentItem(manager.list.topLevelItem(manager.list.topLevelItemCount() - 1))
    push(manager.delete)
    push(next(each for each in dialog(window, QMessageBox).buttons() if each.text() == "Delete"))
    settle(window)
    assert own_names() == []


def test_a_run_whose_window_closed_resumes_and_its_model_is_kept_only_on_request(counted, new_window):
    window, _ = counted
    review = window.document.review
    complete(review, Box(0, 0, 192, 192))
    others = set(psutil.Process().children())
    trigger(window, "Learn outlines…")
    training = dialog(window, TrainingDialog)
    assert training.choices.request == Request((review.path.resolve(),), find_model("section").folder, 3)
    push(training.choices.start)
    wait_until(
        lambda: any("spawn_main" in " ".join(each.cmdline()) for each in set(psutil.Process().children()) - others)
    )
    trainers = [each for each in set(psutil.Process().children()) - others if "spawn_main" in " ".join(each.cmdline())]
    job = training.job

    window.close()
    wait_until(lambda: not any(each.is_running() for each in trainers))

    window = new_window()
    trigger(window, "Learn outlines…")
    training = dialog(window, TrainingDialog)
    assert training.job.request == job.request
    training.job.request = job.request._replace(steps=3)
    push(training.curves.resume)
    wait_until(training.side_by_side.isVisible, 200)
    assert training.curves.loss.getData()[0][-1] == training.curves.score.getData()[0][-1] == 100
    assert all(0 < float(figure.text()) <= 1 for figure in training.side_by_side.figures["f1"])
    assert own_names() == []
    push(training.side_by_side.keep)
    give_name(window, "our stain")
    settle(window)
    assert own_names() == ["our stain"]
    assert TrainingJob.unfinished() is None


def test_the_window_learns_without_torch():
    modules = ["gui.learning.training_dialog", "gui.learning.comparing", "jobs.class_learning", "jobs.training_set"]
    imports = "; ".join(f"import cellseg_desktop.{module}" for module in modules)
    subprocess.run([sys.executable, "-c", f"import sys; {imports}; sys.exit('torch' in sys.modules)"], check=True)
