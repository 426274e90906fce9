import shutil
import threading

import psutil
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog

from cellseg_desktop import Review
from cellseg_desktop.analysis.study import read_entry
from cellseg_desktop.errors import CellsegError
from cellseg_desktop.exchange.writers.crops import LISTING
from cellseg_desktop.gui.counting.specimen import SpecimenDialog
from cellseg_desktop.gui.messages import log_path
from cellseg_desktop.gui.opening import recent_files
from cellseg_desktop.gui.study import folder as reading
from cellseg_desktop.gui.study.batch import QueueBar
from cellseg_desktop.gui.study.commands import Study
from cellseg_desktop.gui.study.details_dialog import DetailsDialog
from cellseg_desktop.gui.study.sheet_dialog import SheetDialog
from cellseg_desktop.jobs.worker import shared_worker
from cellseg_desktop.review.edits import confirm_cells, delete_cells
from cellseg_desktop.segmentation.model_folder import own_models_folder
from tests.support.counting import blob_model, blobs_in_the_window, drawn, lattice, saved
from tests.support.window import LEFT, PLAIN, dialog, messages, open_path, press_keys, settle, trigger, wait_until

WIDTHS = {"m1.tif": 128, "m2.tif": 160, "m10.tif": 192}  # with 9, 12 and 15 nuclei


@pytest.fixture
def folder(tmp_path):
    for name, width in WIDTHS.items():
        saved(tmp_path / "study" / name, drawn(width, 128, lattice(width, 128)), um_per_px=0.5)
    return tmp_path / "study"


@pytest.fixture
def window(empty_window, folder):
    open_path(empty_window, folder)
    return empty_window


@pytest.fixture
def study(window):
    return window.findChild(Study)


@pytest.fixture
def method(monkeypatch):
    with blobs_in_the_window(monkeypatch) as method:
        yield method


def index_of(study, row, title):
    model = study.page.model
    return model.index(row, [column.title for column in model.columns].index(title))


def shown(study, title):
    return [index_of(study, row, title).data() for row in range(study.page.model.rowCount())]


def click_cell(study, row, title, modifier=PLAIN):
    QTest.mouseClick(study.page.switches.button(1), LEFT)
    table, index = study.page.table, index_of(study, row, title)
    table.scrollTo(index)
    QTest.mouseClick(table.viewport(), LEFT, modifier, table.visualRect(index).center())


def type_in(study, row, title, text):
    click_cell(study, row, title)
    window = study.parent()
    press_keys(window, "F2")
    QTest.keyClicks(window.focusWidget(), text)
    press_keys(window, "Return")
    settle(window)


def start_batch(window):
    trigger(window, "Count the images…")
    question = dialog(window, SpecimenDialog)
    question.choices["section"].click()
    question.model.setCurrentText("blobs")
    QTest.mouseClick(question.count, LEFT)
    assert window.findChild(Study).queue.active


def count_all(window):
    start_batch(window)
    settle(window)


def test_opening_and_paging_through_a_folder_leaves_nothing_in_it(window, study, folder):
    assert (shown(study, "Image"), shown(study, "State")) == (list(WIDTHS), ["New"] * 3)
    wait_until(lambda: study.page.thumbnails.get(folder / "m1.tif").width() == 128)
    press_keys(window, "Home")
    press_keys(window, "Return")
    seen = []
    for keys in (["PgUp"], ["PgDown", "PgDown"], ["PgDown"], ["PgUp"]):
        settle(window)
        for key in keys:
            press_keys(window, key)
        settle(window)
        seen.append(window.document.slide.name)
    assert seen == ["m1.tif", "m10.tif", "m10.tif", "m2.tif"]
    press_keys(window, "Ctrl+W")
    assert study.page.isVisible()
    assert study.page.selected == [folder / "m2.tif"]
    assert {path.name for path in folder.iterdir()} == set(WIDTHS)
    assert recent_files() == [folder]
    open_path(window, folder / "m1.tif")
    assert window.document.can_edit


def test_a_slide_opened_by_itself_leads_to_its_neighbours(empty_window, folder):
    open_path(empty_window, folder / "m2.tif")
    press_keys(empty_window, "PgDown")
    settle(empty_window)
    assert empty_window.document.slide.name == "m10.tif"


def test_a_folder_without_slides_says_so_and_the_study_stays(window, study, tmp_path):
    (tmp_path / "empty/inner").mkdir(parents=True)
    open_path(window, tmp_path / "empty")
    assert "holds no slides" in messages(window)[0]
    assert shown(study, "Image") == list(WIDTHS)


def test_a_batch_counts_all_but_a_bad_file_and_a_copy_and_then_skips_them(window, study, folder, method):
    (folder / "bad.png").write_text("not a picture")
    shutil.copy(folder / "m1.tif", folder / "z, a copy.tif")
    press_keys(window, "F5")
    settle(window)
    (folder / "m2.tif").rename(folder / "m2.away")
    count_all(window)
    assert shown(study, "State") == ["Cannot be read", "Counted", "Cannot be read", "Counted", "Copy"]
    assert "Not counted: m2.tif: the file does not exist" in study.notes.message.text()

    (folder / "m2.away").rename(folder / "m2.tif")
    press_keys(window, "F5")
    settle(window)
    count_all(window)
    assert shown(study, "Cells") == shown(study, "blue cell") == [None, "9", "12", "15", None]
    assert window.statusBar().currentMessage() == "1 image counted. 2 counted before."
    assert [path.stem for path in study.page.reviews_to_report()[0]] == ["m1", "m2", "m10"]


def test_a_folder_lists_its_own_slides_then_those_of_its_subfolders_but_no_exports(window, study, folder):
    for width, name in enumerate(("control/a.tif", "set/images/a.tif", "set/labels/a.tif", "cells/blast/a.tif"), 40):
        saved(folder / name, drawn(width, 40))
    (folder / "cells" / LISTING).write_text("blast/a.tif")
    press_keys(window, "F5")
    settle(window)
    assert shown(study, "Image") == [*WIDTHS, "control/a.tif"]
    trigger(window, "Use the folders as groups")
    assert shown(study, "Group") == ["", "", "", "control"]


def test_the_page_hears_of_a_batch_now_and_then_but_misses_nothing(window, study, method):
    study.queue._announce_soon.setInterval(60_000)
    announced = []
    study.queue.counted.connect(announced.append)
    count_all(window)
    assert [len(paths) for paths in announced] == [3]
    assert shown(study, "State") == ["Counted"] * 3


def test_corrections_show_in_the_study_and_survive_a_count_at_another_pixel_size(window, study, folder, method):
    open_path(window, folder / "m1.tif")
    press_keys(window, "Ctrl+3")
    count_all(window)
    review = window.document.review
    press_keys(window, "Ctrl+1")
    window.document.apply(delete_cells(review.cell_at(32, 32)))
    window.document.apply(confirm_cells(review.columns()))
    press_keys(window, "Ctrl+3")
    settle(window)
    assert shown(study, "State") == ["Reviewed", "Counted", "Counted"]

    press_keys(window, "Ctrl+A")
    trigger(window, "Set details…")
    form = dialog(window, DetailsDialog)
    for text in ("40x", "0,25"):
        form.fields["pixel_size"].selectAll()
        QTest.keyClicks(form.fields["pixel_size"], text)
        assert form.problem.isVisible() == (text == "0,25")
        QTest.keyClick(form, Qt.Key.Key_Return)
    settle(window)
    count_all(window)
    assert (shown(study, "µm/px"), shown(study, "Cells")) == (["0.25"] * 3, ["8", "12", "15"])
    assert (window.statusBar().currentMessage(), study.notes.message.text()) == ("3 images counted.", "")
    assert len(review.runs) == 2


def test_a_batch_pauses_goes_on_within_a_slide_and_lets_that_slide_be_edited(window, study, folder, method):
    nuclei, tiles = lattice(2400, 300, spacing=64), threading.Semaphore(1)
    wide = saved(folder / "wide.tif", drawn(2400, 300, nuclei), um_per_px=0.5)
    press_keys(window, "F5")
    settle(window)
    QTest.keyClicks(study.page.search, "wide")
    method.before_each = lambda: tiles.acquire(timeout=30)
    start_batch(window)
    wait_until(lambda: shown(study, "State") == ["Counting 33%"])
    window.opener.open(wide)
    wait_until(lambda: window.document.is_open)
    assert (window.document.can_edit, window.counter.can_start) == (True, False)
    window.document.apply(delete_cells(window.document.review.cell_at(64, 64)))
    press_keys(window, "Ctrl+W")
    bar = window.findChild(QueueBar)
    QTest.mouseClick(bar.pause, LEFT)
    settle(window)
    assert bar.title.text() == "Paused: 0 of 1 image done"
    assert 0 < int(*shown(study, "Cells")) < len(nuclei) / 2
    tiles.release(20)
    QTest.mouseClick(bar.pause, LEFT)
    settle(window)
    assert (shown(study, "State"), shown(study, "Cells")) == (["Counted"], [str(len(nuclei) - 1)])
    assert study.queue.outcomes[wide].cells < len(nuclei) * 0.8
    assert not bar.isVisible()


def test_a_cancelled_batch_leaves_the_rest_to_do(window, study, method):
    gate = threading.Event()
    method.before_each = lambda: gate.wait(30)
    start_batch(window)
    QTest.mouseClick(window.findChild(QueueBar).cancel, LEFT)
    settle(window)
    gate.set()
    assert set(shown(study, "State")) <= {"New", "Partly counted"}
    assert window.statusBar().currentMessage() == "0 images counted. Count again to go on."


def test_closing_during_a_batch_leaves_no_process(window, monkeypatch):
    blob_model(own_models_folder() / "blobs", monkeypatch)
    start_batch(window)
    wait_until(lambda: shared_worker().pid)
    worker = psutil.Process(shared_worker().pid)
    window.close()
    wait_until(lambda: not worker.is_running(), seconds=10)
    assert shared_worker().pid is None


def test_typed_details_are_saved_and_images_of_one_case_pool(window, study, folder, method):
    count_all(window)
    open_path(window, folder / "m1.tif")
    press_keys(window, "Ctrl+3")
    for row, case in enumerate(["Mouse 1", "mouse  1", "<b>2"]):
        type_in(study, row, "Case id", case)
    assert shown(study, "In the case") == ["21 in 2 images", "21 in 2 images", "15 in 1 image"]
    assert [review.slide.name for review in window.document.case.reviews] == ["m1.tif", "m2.tif"]
    type_in(study, 1, "Specimen", "tibia")
    assert shown(study, "In the case")[0] == "9 in 1 image"
    assert len(window.document.case.reviews) == 1
    type_in(study, 2, "µm/px", "big")
    assert "not a pixel size" in messages(window)[0]
    with Review.open(folder / "m10.cellseg") as review:
        assert dict(review.details) == {"case_id": "<b>2"}
        type_in(study, 2, "Group", "sham")
    assert "m10.cellseg: cannot be changed" in study.notes.message.text()
    assert shown(study, "Group") == [""] * 3


def test_a_case_sheet_is_previewed_and_is_saved_whole_though_the_window_closes(window, study, folder, monkeypatch):
    sheet = folder.parent / "mice.csv"
    sheet.write_text("Femurs\nFile;Mouse;Gruppe\nm1;A;sham\nm10.tif;B;treated\nm3;C;sham\n")
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(sheet), ""))
    trigger(window, "Load a case sheet…")
    preview = dialog(window, SheetDialog)
    assert "2 of 3 images, which makes 2 cases. 1 image will have no case id." in preview.summary.text()
    assert preview.left_out.toPlainText() == "Row 5: “m3” is not in this folder."
    QTest.keyClicks(preview.columns["group"], "G")
    QTest.mouseClick(preview.ok, LEFT)
    assert shown(study, "Group") == ["sham", "", "treated"]
    window.close()
    assert {path.stem for path in folder.glob("*.cellseg")} == {"m1", "m10"}
    with Review.open(folder / "m10.cellseg") as review:
        assert dict(review.details) == {"case_id": "B", "group": "treated"}


def test_sorting_and_selecting_set_what_is_counted(window, study, method):
    study.page.table.sortByColumn(0, Qt.SortOrder.DescendingOrder)
    click_cell(study, 0, "Image")
    assert window.action_list.named("Count the images…").text() == "Count 3 images…"
    click_cell(study, 1, "Image", Qt.KeyboardModifier.ShiftModifier)
    count_all(window)
    assert shown(study, "Cells") == ["15", "12", None]
    study.page.table.sortByColumn(index_of(study, 0, "Cells").column(), Qt.SortOrder.AscendingOrder)
    assert shown(study, "Image") == list(WIDTHS)


def test_a_report_and_a_count_wait_until_the_details_are_saved(study, folder):
    study.folder.set_details({folder / "m1.tif": {"case_id": "A"}})
    with pytest.raises(CellsegError, match="still being read or saved"):
        study.page.reviews_to_report()
    assert not study.parent().action_list.named("Count the images…").isEnabled()
    settle(study.parent())
    assert study.page.reviews_to_report()[0] == [folder / "m1.cellseg"]


def test_a_fault_of_ours_in_one_image_is_logged_and_the_others_are_read(window, study, monkeypatch):
    monkeypatch.setattr(reading, "read_entry", lambda path, lab: 1 / 0 if path.stem == "m2" else read_entry(path, lab))
    press_keys(window, "F5")
    settle(window)
    assert shown(study, "State") == ["New", "Cannot be read", "New"]
    assert "ZeroDivisionError" in log_path().read_text()


def test_only_the_pictures_on_screen_are_decoded(empty_window, tmp_path):
    for number in range(120):
        saved(tmp_path / f"many/{number}.tif", drawn(16 + number, 16))
    page, decoded = empty_window.findChild(Study).page, []
    page.thumbnails.arrived.connect(decoded.append)
    open_path(empty_window, tmp_path / "many")
    wait_until(lambda: decoded)
    settle(empty_window)
    assert len(decoded) < 40
    assert page.summary.text() == "120 images  ·  120 new"


def test_the_study_page_neither_undoes_nor_recounts_the_slide_behind_it(window, study, folder, method):
    count_all(window)
    open_path(window, folder / "m1.tif")
    review = window.document.review
    window.document.apply(confirm_cells(review.columns()))
    press_keys(window, "Ctrl+3")
    type_in(study, 1, "Group", "a slip")
    press_keys(window, "Ctrl+Z")
    assert not review.columns().predicted.any()
    on_the_slide = "Count the slide", "Count 500 cells", "Set the pixel size…", "Import annotations…"
    assert not any(window.action_list.named(name).isEnabled() for name in on_the_slide)
    assert window.windowTitle() == "study – CellSeg"
