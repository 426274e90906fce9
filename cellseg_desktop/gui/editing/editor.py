"""What the editing tools of one window share: their settings, the chosen region, and the way to make an edit."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike
from PySide6.QtCore import QObject, Signal

from cellseg_desktop.gui.document import STILL_SAVING
from cellseg_desktop.gui.main_window import MainWindow
from cellseg_desktop.gui.settings import recall, remember
from cellseg_desktop.gui.tool import Pointer
from cellseg_desktop.review import CellClass, CellColumns, Cells, Change, Edit, Region, Review
from cellseg_desktop.review.editing.placing import Manner, Refusal, visible

T = TypeVar("T")
REACH = 7  # screen pixels by which a click may miss a point, a handle or an outline
BRUSH_SIZES = 2, 200  # screen pixels across
_MOST_AT_ONCE = 3000  # cells: an edit of more is saved in the background
_FIRST_CLASS = "cell"


class Editor(QObject):
    settings_changed = Signal()
    classes_changed = Signal()  # the list, or which is active
    region_changed = Signal()  # another is chosen, or any has changed

    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self.window, self.document, self.view = window, window.document, window.view
        self.paint_over = self.nucleus = False
        self.fill_holes = self.includes = True
        self.brush_size: int = recall("brush_size", 18)
        self._region_id: int | None = None
        self._first_class: CellClass | None = None
        self._last_active: CellClass | None = None
        self.document.leaving.connect(self._start_afresh)
        self.document.edited.connect(self._follow)
        self.document.active_class_changed.connect(self.classes_changed)
        self.document.opened.connect(self.region_changed)
        self.document.selection_changed.connect(self._prefer_cells)
        window.closing.connect(lambda: remember("brush_size", self.brush_size))

    @property
    def review(self) -> Review:
        return self.document.review

    @property
    def manner(self) -> Manner:
        if not (cell_class := self.document.active_class):
            cell_class = self._first_class = self._first_class or self.review.classes_named([_FIRST_CLASS])[0]
        return Manner(cell_class, self.paint_over, self.fill_holes, self.nucleus)

    @property
    def region(self) -> Region | None:
        return self.review.contents.regions.get(self._region_id) if self._region_id else None

    def set(self, setting: str, value: object) -> None:
        setattr(self, setting, value)
        self.settings_changed.emit()
        self.view.update()

    def resize_brush(self, larger: bool) -> None:
        step = max(1, self.brush_size // 5)
        self.set("brush_size", int(np.clip(self.brush_size + (step if larger else -step), *BRUSH_SIZES)))

    def choose_region(self, region: Region | None) -> None:
        if region is self.region:
            return
        self._region_id = region.id if region else None
        if region:
            self.document.select()
        self.region_changed.emit()
        self.window.action_list.refresh()
        self.view.update()

    def cell_under(self, pointer: Pointer) -> Cells:
        return self.review.cell_at(*pointer.point, tolerance=REACH * pointer.pixel)

    def select(self, ids: ArrayLike, pointer: Pointer) -> None:
        """Shift adds to the selection, and Alt takes from it."""
        chosen, selection = np.asarray(ids, np.int64), self.document.selection
        if pointer.alt:
            chosen = selection[~np.isin(selection, chosen)]
        elif pointer.shift or pointer.control:
            chosen = np.concatenate([selection, chosen])
        self.document.select(chosen)

    def select_at(self, pointer: Pointer) -> None:
        """A click. With Shift, it takes a cell that is selected out again."""
        if not self.document.is_open:
            return
        self.choose_region(None)
        ids, selection = self.cell_under(pointer).ids, self.document.selection
        if (pointer.shift or pointer.control) and len(ids) and ids[0] in selection:
            self.document.select(selection[selection != ids[0]])
        else:
            self.select(ids, pointer)

    def apply(self, make: Callable[[], Edit]) -> Edit | None:
        """Make an edit and save it, or say in the status bar why there is none."""
        try:
            self._check_writable()
            edit = make()
        except Refusal as refusal:
            self.window.notify(str(refusal))
            return None
        if stored := self.document.apply(edit):
            self.window.statusBar().clearMessage()
            self._bring_into_sight(stored)
        return stored

    def apply_made(self, edit: Edit) -> None:
        """For an edit that was worked out beforehand."""
        self.apply(lambda: edit)

    def run(self, work: Callable[[], T], done: Callable[[T], object], *, key: object = None) -> None:
        """As `Document.run`, with a refusal going to the status bar."""
        self.document.run(partial(_or_refusal, work), partial(self._unless_refused, done), key=key)

    def apply_to_selection(self, make: Callable[[Review, CellColumns], Edit]) -> None:
        """For edits that need no outlines, and so suit any number of cells."""
        review, ids = self.review, self.document.selection
        if len(ids) <= _MOST_AT_ONCE or review.read_only:
            self.apply(lambda: make(review, review.columns_with(ids)))
        else:
            self.apply_in_background(lambda: make(review, review.columns_with(ids)))

    def apply_in_background(self, make: Callable[[], Edit]) -> None:
        review = self.review
        self.document.select()
        self.window.notify("Working…")
        save = partial(_or_refusal, lambda: review.apply(make()))
        self.document.save_in_background(save, partial(self._unless_refused, self._announce))

    def _unless_refused(self, done: Callable[[T], object], result: T | Refusal) -> None:
        if isinstance(result, Refusal):
            self.window.notify(str(result))
        else:
            done(result)

    def _announce(self, edit: Edit) -> None:
        self.window.notify(f"Done: {edit.label}.")
        self.window.action_list.refresh()

    def _check_writable(self) -> None:
        if self.review.read_only:
            raise Refusal("This review is read-only, so nothing was changed.")
        if self.document.saving:
            raise Refusal(STILL_SAVING)

    def _bring_into_sight(self, edit: Edit) -> None:
        """What was just drawn must be seen, or it would be drawn again."""
        for each in self.review.classes:
            if not each.visible and each.id in edit.added.class_ids:
                self.review.set_visible(each.id, True)
        layers = self.window.layers
        if edit.added and not layers.shows_cells:
            layers.toggle_cells()
        if edit.regions and not layers.looks["Regions"].visible:
            layers.toggle("Regions")

    def _follow(self, change: Change) -> None:
        active = self.document.active_class  # A count by another model may change it.
        if change.classes or active != self._last_active:
            self._last_active = active
            self.classes_changed.emit()
        if change.regions or change.details:  # The pixel size is a detail.
            self.region_changed.emit()
        if change.classes or change.cells:
            self._deselect_hidden()

    def _deselect_hidden(self) -> None:
        review, ids = self.review, self.document.selection
        if len(ids) and not all(each.visible for each in review.classes):

            def keep(cells: CellColumns) -> None:
                if self.document.selection is ids:
                    self.document.select(cells.ids[visible(review, cells)])

            self.run(lambda: review.columns_with(ids), keep, key=self)

    def _prefer_cells(self) -> None:
        if len(self.document.selection) and self._region_id:
            self.choose_region(None)

    def _start_afresh(self) -> None:
        self._first_class = self._last_active = self._region_id = None


def _or_refusal(work: Callable[[], T]) -> T | Refusal:
    try:
        return work()
    except Refusal as refusal:
        return refusal
