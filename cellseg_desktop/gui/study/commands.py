"""The Study menu, and the word on how a batch or the saving of details ended."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QFileDialog

from cellseg_desktop.analysis.case_sheet import CaseSheet, read_case_sheets
from cellseg_desktop.analysis.study import Entry, Stage
from cellseg_desktop.analysis.wording import number_of
from cellseg_desktop.errors import FileError
from cellseg_desktop.gui.actions import Action
from cellseg_desktop.gui.counting.specimen import SpecimenDialog
from cellseg_desktop.gui.differential.cases import Cases
from cellseg_desktop.gui.main_window import MainWindow
from cellseg_desktop.gui.messages import brief_text, write_to_log
from cellseg_desktop.gui.next_step import NextStep, Step
from cellseg_desktop.gui.study.batch import Queue, QueueBar
from cellseg_desktop.gui.study.browsing import Browsing
from cellseg_desktop.gui.study.details_dialog import DetailsDialog
from cellseg_desktop.gui.study.folder import Details, Folder
from cellseg_desktop.gui.study.page import StudyPage
from cellseg_desktop.gui.study.sheet_dialog import SheetDialog
from cellseg_desktop.gui.study.steps import details_from_folders
from cellseg_desktop.gui.widgets import Banner, action_button
from cellseg_desktop.segmentation.model_folder import Model, list_models
from cellseg_desktop.slides import open_slide

_SHEETS = "Case sheets (*.xlsx *.xlsm *.csv *.tsv *.txt);;All files (*)"


def install(window: MainWindow) -> None:
    study = Study(window)
    folder, page, browsing = study.folder, study.page, Browsing(window, study.folder, study.page)
    window.opener.open_folder = browsing.open_folder
    window.add_page(
        "Study",
        "mdi6.folder-multiple-image",
        page,
        "Ctrl+3",
        enabled_when=lambda: folder.path is not None or window.document.is_open,
        with_panels=False,
    )
    on_page = partial(Action, enabled_when=lambda: page.isVisible() and folder.is_read)
    count, details, sheet, _, pool, _ = window.add_actions(
        "Study",
        [
            Action(
                "Count the images…",
                study.ask_for_model,
                tip="All that are shown, or two or more that are selected. Finished ones are skipped.",
                enabled_when=lambda: study.is_idle,
                text_when=study.count_text,
            ),
            on_page("Set details…", study.ask_for_details, tip="Case, group and pixel size of the selected images"),
            on_page("Load a case sheet…", study.ask_for_sheet, tip="Details for every image, from Excel or CSV"),
            Action(
                "Use the folders as groups",
                lambda: folder.set_details(details_from_folders(folder)),
                tip="Each subfolder is a group, and each folder in that a case. Typed details stay",
                enabled_when=lambda: page.isVisible() and folder.is_read and folder.is_nested,
            ),
            Action(
                "Make one differential…",
                study.ask_to_pool,
                tip="Group these camera fields of one smear as a case, and count them",
                enabled_when=lambda: study.is_idle and not window.counter.running,
            ),
            Action(
                "Read the folder again",
                lambda: browsing.open_folder(folder.path) if folder.path else None,
                "F5",
                enabled_when=page.isVisible,
            ),
        ],
    )
    queue = study.queue
    in_batch = partial(Action, enabled_when=lambda: queue.active)
    pause, cancel = window.add_actions(
        "Study",
        [
            in_batch("Pause the batch", queue.toggle_pause, checked_when=lambda: queue.active and queue.paused),
            in_batch("Cancel the batch", queue.cancel, tip="Stop, and keep what is counted"),
        ],
    )
    window.add_strip(QueueBar(queue, pause, cancel))
    on_slide = partial(Action, enabled_when=window.slide_page.isVisible)
    window.add_actions(
        "Study",
        [
            on_slide("Next image", partial(browsing.step, 1), "PgDown"),
            on_slide("Previous image", partial(browsing.step, -1), "PgUp"),
        ],
    )
    next_step = NextStep(window.action_list, study.next_step)
    next_step.setMinimumWidth(250)
    buttons = map(action_button, (details, sheet, pool), ("Details…", "Load sheet…", "One differential…"))
    page.add_commands([*buttons, next_step], [details, count, pool, window.action_list.named("Report")])
    for changed in (folder.changed, page.scope_changed, study.queue.active_changed):
        changed.connect(window.action_list.refresh)


class Study(QObject):
    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window = window
        self.folder, self.queue = Folder(self, window.opener.reviews), Queue(window)
        self.page, self.notes = StudyPage(self.folder, self.queue), Banner()
        window.add_strip(self.notes)
        self.page.model.refused.connect(window.show_error)
        self.queue.counted.connect(self.folder.read_again)
        self.queue.ended.connect(self._conclude)
        self.folder.saved.connect(self._follow_saved)
        window.closing.connect(self._close)

    @property
    def is_idle(self) -> bool:
        """A count must wait for the details too, since they may hold its pixel size."""
        return self.page.isVisible() and self.folder.is_read and not (self.queue.active or self.folder.unsaved)

    def next_step(self) -> Step:
        if not self.is_idle:
            work = "Saving the details…" if self.folder.unsaved else "Reading the folder…"
            return Step("Counting…" if self.queue.active else work)
        named, entries = self._window.action_list.named, self.folder.usable(self.page.scope)
        images = number_of(len(entries), "image")
        if not entries:
            return Step("No image to count")
        if self.folder.needs_recount or any(entry.stage in (Stage.NEW, Stage.PARTLY_COUNTED) for entry in entries):
            return Step(f"Next: count {images}…", named("Count the images…"))
        in_subfolders = any(entry.path.parent != self.folder.path for entry in entries)
        if in_subfolders and not any(entry.text_of("group") for entry in entries):
            return Step("Next: use the folders as groups", named("Use the folders as groups"))
        return Step(f"Next: report on {images}", named("Report"))

    def count_text(self) -> str:
        if not (self.page.isVisible() and self.folder.is_read):
            return "Count the images…"
        return f"Count {number_of(len(self.folder.usable(self.page.scope)), 'image')}…"

    def ask_for_model(self) -> None:
        if entries := self._usable(self.page.scope):
            self._window.background.run(partial(_choices, entries), partial(self._ask_for_model, entries), key=self)

    def ask_for_details(self) -> None:
        if entries := self._usable(self.page.selected or self.page.scope):
            dialog, paths = DetailsDialog(self._window, entries), [entry.path for entry in entries]
            dialog.accepted.connect(lambda: self._set_details(dict.fromkeys(paths, dialog.details)))
            dialog.open()

    def ask_to_pool(self) -> None:
        if entries := self._usable(self.page.scope):
            self._window.part(Cases).ask_for_names([entry.path for entry in entries])

    def ask_for_sheet(self) -> None:
        chosen, _ = QFileDialog.getOpenFileName(self._window, "Load a case sheet", str(self.folder.path), _SHEETS)
        if chosen:
            work = partial(read_case_sheets, Path(chosen), list(self.folder.entries))
            self._window.background.run(work, partial(self._preview_sheet, Path(chosen).name))

    def _set_details(self, changes: Mapping[Path, Details]) -> None:
        """The selection ends here, or the next count or report would silently cover only the last group."""
        self.page.table.clearSelection()
        self.folder.set_details(changes)

    def _usable(self, paths: Sequence[Path]) -> list[Entry]:
        if not (entries := self.folder.usable(paths)):
            self._window.notify("There is nothing to do for copies, or for files that cannot be read.")
        return entries

    def _ask_for_model(self, entries: Sequence[Entry], choices: tuple[list[Model], str]) -> None:
        used = next((entry.model_name for entry in entries if entry.model_name), None)
        dialog, paths = SpecimenDialog(self._window, *choices, used), [entry.path for entry in entries]
        dialog.count.setText(f"Count {number_of(len(paths), 'image')}")
        dialog.accepted.connect(lambda: self._count(paths, dialog.chosen) if dialog.chosen else None)
        dialog.open()

    def _count(self, paths: Sequence[Path], model: Model) -> None:
        self.folder.needs_recount = False
        self.notes.hide()
        self.queue.start(paths, model, list(self.folder.entries))

    def _preview_sheet(self, name: str, sheets: list[CaseSheet]) -> None:
        dialog = SheetDialog(self._window, name, sheets, self.folder.usable(self.folder.entries))
        dialog.accepted.connect(lambda: self._set_details(dialog.changes))
        dialog.open()

    def _follow_saved(self, errors: list[Exception]) -> None:
        self._window.part(Cases).find_members()
        if errors:
            self.notes.say_some([f"Not saved: {brief_text(error)}" for error in errors])

    def _conclude(self, cancelled: bool) -> None:
        outcomes = self.queue.outcomes
        failed = [path for path, outcome in outcomes.items() if outcome.error]
        skipped = sum(outcome.skipped for outcome in outcomes.values())
        sentences = [f"{number_of(len(outcomes) - len(failed) - skipped, 'image')} counted."]
        sentences += [f"{skipped:,} counted before."] * bool(skipped) + [f"{len(failed):,} failed."] * bool(failed)
        self._window.notify(" ".join(sentences + ["Count again to go on."] * cancelled))
        notes = [f"{path.name}: {note}" for path, outcome in outcomes.items() for note in outcome.notes]
        self.notes.say_some([f"Not counted: {_named(path, self.queue.failure_of(path))}" for path in failed] + notes)

    def _close(self) -> None:
        self.page.thumbnails.close()
        self.queue.close()
        for error in self.folder.close():
            write_to_log(error)


def _named(path: Path, failure: str) -> str:
    return failure if failure.startswith(path.stem) else f"{path.name}: {failure}"


def _choices(entries: Sequence[Entry]) -> tuple[list[Model], str]:
    """The models, and the specimen that the first image's stain suggests."""
    from cellseg_desktop.segmentation.specimen import likely_specimen

    with suppress(FileError), open_slide(entries[0].path) as slide:
        return list_models(), likely_specimen(slide)
    return list_models(), "section"
