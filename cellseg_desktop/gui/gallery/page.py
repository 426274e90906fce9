"""The gallery page: the classes, the grid of cells, and the slide, which follows the selection."""

from functools import partial

from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtWidgets import QBoxLayout, QComboBox, QSizePolicy, QSplitter, QWidget

from cellseg_desktop.gui.actions import Action
from cellseg_desktop.gui.background import in_turn
from cellseg_desktop.gui.editing.class_keys import class_keys
from cellseg_desktop.gui.gallery.class_list import ClassList
from cellseg_desktop.gui.gallery.grid import USUAL_SIDE, CellGrid
from cellseg_desktop.gui.gallery.sheet import Group, Sheet, Show, arrange
from cellseg_desktop.gui.gallery.verdicts import Verdicts
from cellseg_desktop.gui.main_window import MainWindow
from cellseg_desktop.gui.settings import recall, remember
from cellseg_desktop.gui.widgets import action_button, column, framed, label, named, row, slider

_FOLLOW_MS = 120  # another picture is opened only once the selection rests
_PICTURES_ACROSS, _VIEW_PIXELS = 2.5, 300  # how much the slide shows around the current cell
_HINT = "Enter confirms  ·  a class’s key, C or a drag reclassifies  ·  Shift+Enter confirms the class"
_DONE = "Every cell here is confirmed."


def install(window: MainWindow) -> None:
    page = GalleryPage(window)
    window.add_page("Gallery", "mdi6.view-grid-outline", page, "Ctrl+2")


class GalleryPage(QWidget):
    def __init__(self, window: MainWindow) -> None:
        super().__init__()
        self._window, self._document, self._view = window, window.document, window.view
        self.grid, self.classes = CellGrid(), ClassList()
        self._verdicts, self._keys = Verdicts(window, self.grid), class_keys(window)
        self._is_open = self._is_selecting = False
        self._home = _layout_holding(window.slide_page, window.view)
        self._follow_later = QTimer(self, singleShot=True, interval=_FOLLOW_MS)
        self._lay_out()
        self._connect()

    def _lay_out(self) -> None:
        confirm, confirm_class, _, _ = self._window.add_actions("Edit/In the gallery", self._actions())
        self.show_only = named(QComboBox(), "Which cells to show")
        self.show_only.addItems(list(Show))
        size = slider("Size of the pictures", 64, 224, recall("gallery_side", USUAL_SIDE), self.grid.set_side)
        size.setFixedWidth(90)
        self.grid.set_side(size.value())
        self._window.closing.connect(lambda: remember("gallery_side", size.value()))
        buttons = action_button(confirm_class, "Confirm class"), action_button(confirm, "Confirm", "primary")
        size.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.hint = label(_HINT, "muted")
        self.hint.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        bar = framed(row(self.show_only, label("Size", "muted"), size, None, *buttons, margin=6, spacing=10), "bar")
        self._seat = column()
        left, across = QSplitter(Qt.Orientation.Vertical), QSplitter()
        right = framed(column(bar, self.grid, framed(row(self.hint, margin=6), "panel"), spacing=0))
        for splitter, parts, sizes in (
            (left, (self.classes, framed(self._seat)), [480, 300]),
            (across, (left, right), [316, 750]),
        ):
            splitter.setHandleWidth(1)
            splitter.setChildrenCollapsible(False)
            for part in parts:
                splitter.addWidget(part)
            splitter.setSizes(sizes)
        left.setMinimumWidth(290)
        across.setStretchFactor(1, 1)
        self.setLayout(row(across))
        self.setFocusProxy(self.grid)

    def _actions(self) -> list[Action]:
        verdicts = self._verdicts
        on_cells = partial(
            Action, enabled_when=lambda: self._is_open and self._document.can_edit and len(self.grid.sheet) > 0
        )
        return [
            on_cells("Confirm and move on", verdicts.confirm, "Return; Enter"),
            on_cells("Confirm the whole class", verdicts.confirm_class, "Shift+Return; Shift+Enter"),
            on_cells("Choose a class…", verdicts.offer_classes, "C"),
            on_cells("Delete and move on", verdicts.delete, "Del; Backspace"),
        ]

    def _connect(self) -> None:
        window, document, grid = self._window, self._document, self.grid
        window.page_changed.connect(self._follow_page)
        window.tools.changed.connect(self._leave_for_tool)
        window.closing.connect(grid.pictures.close)
        document.case_changed.connect(self._start_afresh)
        document.changed.connect(self._arrange)
        document.failed.connect(self._arrange)  # the sheet took the cells for confirmed
        document.selection_changed.connect(self._adopt_selection)
        self.show_only.currentIndexChanged.connect(self._arrange)
        self.show_only.activated.connect(lambda: grid.setFocus())
        self._keys.on_page(self, self._verdicts.reclassify)
        self._keys.changed.connect(self._list_classes)
        self._follow_later.timeout.connect(self._open_current_picture)
        self.classes.picked.connect(lambda group: grid.select(group.start if len(group) else grid.current))
        grid.pictures.failed.connect(window.show_error)
        grid.chosen.connect(self._follow_selection)
        grid.opened.connect(lambda: window.show_page(window.slide_page))
        grid.dragged.connect(self._aim)
        grid.dropped.connect(self._drop)
        grid.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        grid.customContextMenuRequested.connect(self._verdicts.offer_classes)

    def _follow_page(self) -> None:
        """The slide's view moves in while the gallery is on show, and leaves the keys to the grid."""
        is_open = self._window.pages.currentWidget() is self
        if is_open == self._is_open:
            return
        self._is_open = is_open
        (self._seat if is_open else self._home).addWidget(self._view)
        self._view.setFocusProxy(self.grid if is_open else None)  # type: ignore[arg-type]
        self._view.show()
        self._view.setFocus()
        if is_open:
            self._window.tools.put_down()
            self._adopt_selection()
            self._follow_selection()
            self._arrange()
        else:
            self.grid.pictures.release()
        self._window.action_list.refresh()

    def _leave_for_tool(self) -> None:
        if self._is_open and self._window.tools.current is not self._window.tools.move_tool:
            self._window.show_page(self._window.slide_page)

    def _start_afresh(self) -> None:
        self.grid.pictures.release()
        self.grid.empty_text = ""
        self.grid.show_sheet(Sheet())

    def _arrange(self) -> None:
        if self._is_open and self._document.is_open:
            reviews, shown = self._document.case.reviews, Show(self.show_only.currentText())
            work = partial(in_turn, arrange, reviews, shown, self.grid.sheet)
            self._window.background.run(work, self._show, key=self)

    def _show(self, sheet: Sheet) -> None:
        if sheet.reviews != self._document.case.reviews:
            return
        has_cells = any(review.cell_count for review in sheet.reviews)
        self.grid.empty_text = "No such cells are left." if has_cells else "No cells yet. Count the slide first."
        self.grid.show_sheet(sheet)
        self._list_classes()
        self.hint.setText(_HINT if sheet.pending.any() or not len(sheet) else _DONE)
        self._window.action_list.refresh()

    def _list_classes(self) -> None:
        self.classes.show_sheet(self.grid.sheet, self._keys.key_of)
        self._mark_class()

    def _mark_class(self) -> None:
        self.classes.mark(self.grid.sheet.group_of(self.grid.current) if len(self.grid.sheet) else None)

    def _follow_selection(self) -> None:
        sheet, current = self.grid.sheet, self.grid.current
        if not (self._is_open and len(sheet)):
            return
        self._mark_class()
        self._is_selecting = True
        self._document.select(sheet.ids_by_review(self.grid.selection).get(self._document.review, ()))
        self._is_selecting = False
        if sheet.review_of(current) is self._document.review:
            across = _PICTURES_ACROSS * sheet.sides[sheet.picture_of(current)]
            x, y = sheet.cells.centres[current].tolist()
            self._view.centre_on(x, y, pixel=across / _VIEW_PIXELS)
        else:
            self._follow_later.start()

    def _open_current_picture(self) -> None:
        """Not during a count, which moving to another picture would stop."""
        if self._is_open and len(self.grid.sheet) and not self._window.counter.running:
            review = self.grid.sheet.review_of(self.grid.current)
            if review is not self._document.review and review.slide_path:
                self._window.opener.open_member(review, self._follow_selection)

    def _adopt_selection(self) -> None:
        """Of cells that were clicked on the slide."""
        document, grid = self._document, self.grid
        if self._is_open and not self._is_selecting and len(document.selection):
            places = grid.sheet.places_of(document.review, document.selection)
            if not grid.selected[places].all():
                grid.select(int(places[0]), places)

    def _aim(self, position: QPoint) -> Group | None:
        in_grid = self.grid.aim_at(position)
        target = self.classes.group_at(position) if in_grid is None else in_grid
        self.classes.mark(target)
        return target

    def _drop(self, position: QPoint) -> None:
        target, selection = self._aim(position), self.grid.selection
        self.grid.aim_at(None)
        # A slip of the hand within a class must not confirm its cells.
        if target is not None and target.cell_class and self.grid.selected[target.places].sum() < len(selection):
            self._verdicts.reclassify(target.cell_class)
        self._mark_class()


def _layout_holding(page: QWidget, widget: QWidget) -> QBoxLayout:
    return next(layout for layout in page.findChildren(QBoxLayout) if layout.indexOf(widget) >= 0)
