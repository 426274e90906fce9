"""The commands that act on the selection, in the Edit menu and on a right click."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import QObject, Qt
from PySide6.QtWidgets import QMenu

from cellseg_desktop.gui.actions import Action
from cellseg_desktop.gui.editing.class_keys import class_edit, class_keys
from cellseg_desktop.gui.editing.editor import Editor
from cellseg_desktop.gui.editing.options import SWITCHES
from cellseg_desktop.gui.editing.select_dialog import SelectDialog
from cellseg_desktop.gui.editing.separating import Separating
from cellseg_desktop.gui.tool import Pointer
from cellseg_desktop.review import CellClass, Cells, Edit, Review
from cellseg_desktop.review.classes import class_named
from cellseg_desktop.review.editing import areas, outlining
from cellseg_desktop.review.editing.choosing import Wanted, cells_wanted, ids_wanted
from cellseg_desktop.review.editing.painting import fill_holes
from cellseg_desktop.review.editing.placing import Refusal
from cellseg_desktop.review.editing.splitting import merge_cells
from cellseg_desktop.review.edits import confirm_cells, delete_cells, forget_deletions
from cellseg_desktop.slides import Slide

MOST_RESHAPED = 300  # cells whose outlines one command changes
MOST_POINTS = 2000


class Commands(QObject):
    def __init__(self, editor: Editor) -> None:
        super().__init__(editor)
        self._editor, self._document, self._window = editor, editor.document, editor.window
        self._separating = Separating(editor)
        self._add_selecting()
        self._on_cells = self._window.add_actions("Edit", self._cell_actions())
        confirm = self._on_cells[0]
        # Enter belongs to a field that is being typed in.
        confirm.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        editor.view.addAction(confirm)
        class_keys(self._window).on_page(self._window.slide_page, self._set_class)
        forget = Action(
            "Forget deleted cells",
            self._forget_deletions,
            tip="Let the next count find cells again where they were deleted",
            enabled_when=lambda: self._has(0)() and bool(editor.review.contents.marks.buckets),
        )
        self._window.add_actions("Edit", [forget])
        self._add_settings()
        editor.view.clicked.connect(self._click)
        editor.view.context_requested.connect(self._show_menu)

    def _cell_actions(self) -> list[Action]:
        editor = self._editor
        on_selection = partial(Action, enabled_when=self._has(1))
        return [
            on_selection(
                "Confirm",
                partial(editor.apply_to_selection, lambda _, cells: confirm_cells(cells)),
                "Return; Enter",
                "mdi6.check",
                "Mark the selected cells as right, so that no count replaces them",
            ),
            Action(
                "Delete",
                self._delete,
                "Del; Backspace",
                "mdi6.delete-outline",
                enabled_when=lambda: self._has(0 if editor.region else 1)(),
            ),
            Action("Merge cells", self._merge, "J", "mdi6.set-all", enabled_when=self._has(2)),
            on_selection("Separate again…", self._separate, "Shift+X", tip="Run the watershed again, with a slider"),
            on_selection("Fill holes", self._fill_holes, "H"),
            Action(
                "Turn points into outlines",
                self._outline_points,
                "Shift+C",
                tip="The selected points, or all of them when nothing is selected",
                enabled_when=self._has(0),
            ),
        ]

    def _add_selecting(self) -> None:
        editor, view = self._editor, self._editor.view
        on_slide = partial(Action, enabled_when=self._window.slide_page.isVisible)

        def select(wanted: Wanted) -> None:
            editor.run(partial(ids_wanted, editor.review, wanted), self._document.select)

        def select_none() -> None:
            self._document.select()
            editor.choose_region(None)

        self._window.add_actions(
            "Edit",
            [
                on_slide("Select all in view", lambda: select(Wanted(within=view.visible_box)), "Ctrl+A"),
                on_slide("Select none", select_none, "Ctrl+Shift+A"),
                on_slide("Select by…", lambda: SelectDialog(editor).open(), "Ctrl+F", "mdi6.filter-outline"),
            ],
        )

    def _add_settings(self) -> None:
        editor = self._editor
        on_slide = partial(Action, enabled_when=self._window.slide_page.isVisible)

        def switch(setting: str) -> Action:
            text, key, tip = SWITCHES[setting]
            is_on = partial(getattr, editor, setting)
            return on_slide(text, lambda: editor.set(setting, not is_on()), key, tip=tip, checked_when=is_on)

        sizes = [
            on_slide("Smaller brush", partial(editor.resize_brush, larger=False), "["),
            on_slide("Larger brush", partial(editor.resize_brush, larger=True), "]"),
        ]
        self._window.add_actions("Tools", [*map(switch, SWITCHES), *sizes])
        editor.settings_changed.connect(self._window.action_list.refresh)

    def _has(self, least: int) -> Callable[[], bool]:
        document = self._document
        return lambda: self._window.slide_page.isVisible() and document.can_edit and len(document.selection) >= least

    def _click(self, pointer: Pointer) -> None:
        if self._window.tools.current is self._window.tools.move_tool:
            self._editor.select_at(pointer)

    def _show_menu(self, pointer: Pointer) -> None:
        editor = self._editor
        cell = editor.cell_under(pointer)
        if cell and cell.ids[0] not in self._document.selection:
            self._document.select(cell.ids)
        if len(self._document.selection):
            menu = QMenu(self._window)
            menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            menu.addMenu(class_keys(self._window).menu)
            menu.addActions(self._on_cells)
            menu.popup(editor.view.mapToGlobal(editor.view.to_screen(*pointer.point).toPoint()))

    def _set_class(self, chosen: CellClass) -> None:
        editor = self._editor
        if len(self._document.selection):
            editor.apply_to_selection(partial(class_edit, cell_class=chosen))
        elif not class_named(editor.review.classes, chosen.name):
            editor.apply(lambda: replace(class_edit(editor.review, Cells.empty(), chosen), label="Add class"))
        if own := class_named(editor.review.classes, chosen.name):
            self._document.set_active_class(own.id)

    def _delete(self) -> None:
        if region := self._editor.region:
            self._editor.apply(partial(areas.delete_region, region))
        else:
            self._editor.apply_to_selection(lambda _, cells: delete_cells(cells))

    def _forget_deletions(self) -> None:
        review = self._editor.review
        self._editor.apply_in_background(lambda: forget_deletions(review.marks()))

    def _few_selected(self) -> Cells:
        if len(self._document.selection) > MOST_RESHAPED:
            raise Refusal(f"That works on at most {MOST_RESHAPED} cells at a time. Select fewer.")
        return self._document.selected_cells()

    def _merge(self) -> None:
        def merged() -> Edit:
            edit = merge_cells(self._editor.review, self._few_selected())
            self._document.select()
            return edit

        self._editor.apply(merged)

    def _fill_holes(self) -> None:
        self._editor.apply(lambda: fill_holes(self._editor.review, self._few_selected(), self._editor.manner))

    def _separate(self) -> None:
        try:
            cells = self._few_selected()
            if not (cells := cells.take(cells.outlines.has_rings())):
                raise Refusal("Points have no outlines to separate.")
        except Refusal as refusal:
            self._window.notify(str(refusal))
        else:
            self._separating.begin(cells)

    def _outline_points(self) -> None:
        document, pixel = self._document, self._editor.view.pixel
        self._editor.apply_in_background(partial(_outlined, document.review, document.slide, document.selection, pixel))


def _outlined(review: Review, slide: Slide, ids: np.ndarray, pixel: float) -> Edit:
    from cellseg_desktop.review.editing.colour import outline_around

    chosen = review.columns_with(ids) if len(ids) else cells_wanted(review, Wanted())
    ids = chosen.ids[chosen.areas == 0]
    if not 0 < len(ids) <= MOST_POINTS:
        raise Refusal(f"Select from 1 to {MOST_POINTS:,} tallied points to outline.")
    points = review.cells_with(ids)
    shapes = [
        outline_around(slide, point, outlining.usual_width(review, point, class_id, pixel))
        for point, class_id in zip(points.centres.tolist(), points.class_ids, strict=True)
    ]
    return outlining.outline_points(review, points, shapes)
