"""The differential panel: the numbers, how far they can be trusted, and what to do next."""

from functools import partial
from typing import NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QComboBox, QFrame, QMenu, QProgressBar, QToolButton, QWidget

from cellseg_desktop.analysis import wording
from cellseg_desktop.analysis.conventions import FULL_COUNT, conventions_of
from cellseg_desktop.analysis.differential import Differential, Row, differential_of, is_marrow
from cellseg_desktop.analysis.fields import is_camera_field, marked_fields
from cellseg_desktop.errors import CellsegError
from cellseg_desktop.gui.differential.counting import DifferentialCount, waiting_pictures
from cellseg_desktop.gui.differential.table import ARROWS, DifferentialTable
from cellseg_desktop.gui.main_window import MainWindow
from cellseg_desktop.gui.theme import icon
from cellseg_desktop.gui.widgets import action_button, button, column, framed, label, named, row
from cellseg_desktop.review import Case

_INTRODUCTION = (
    "For an aspirate smear. On a whole slide it counts thin, sharp fields near the marrow particles. "
    "Camera pictures are counted whole, and can be grouped as one case."
)


class Commands(NamedTuple):
    count_cells: QAction
    gallery: QAction
    look_over: QAction
    draw_field: QAction
    group: QAction
    add_pictures: QAction
    take_out: QAction
    conventions: QAction


class _State(NamedTuple):
    differential: Differential | None = None
    waiting: int = 0  # pictures that are not counted yet
    target: int = FULL_COUNT
    fault: str = ""


class DifferentialPanel(QWidget):
    def __init__(self, window: MainWindow, count: DifferentialCount, commands: Commands) -> None:
        super().__init__()
        self._window, self._document, self._count, self._commands = window, window.document, count, commands
        self._state = _State()
        self._next: QAction | None = None
        self._lay_out()
        window.document.case_changed.connect(partial(self._show, _State()))
        window.document.changed.connect(self.recalculate)
        window.counter.finished.connect(self.recalculate)
        for changed in (count.changed, window.counter.progressed, window.counter.finished, window.page_changed):
            changed.connect(self._offer_next_step)

    @property
    def differential(self) -> Differential | None:
        return self._state.differential

    def recalculate(self) -> None:
        case = self._document.case
        if case.reviews:
            self._list_pictures()
            self._window.background.run(partial(_state_of, case), partial(self._show_if_open, case), key=self)

    def _show_if_open(self, case: Case, state: _State) -> None:
        if case is self._document.case:
            self._show(state)

    def _lay_out(self) -> None:
        commands = self._commands
        self.counted, self.target, self.status = label(role="title"), label(role="muted"), label(role="warning")
        self.progress = named(QProgressBar(), "Cells counted")
        self.next_step = button("", lambda: self._next.trigger() if self._next else None, "primary")
        self.pictures = named(QComboBox(), "Pictures of the case")
        self.pictures.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.pictures.activated.connect(lambda at: self._window.opener.open_member(self._document.case.reviews[at]))
        more = named(QToolButton(), "More for the differential")
        more.setToolTip("Count more, fields, case and conventions")
        more.setIcon(icon("mdi6.dots-vertical"))
        more.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        more.setMenu(menu := QMenu(more))
        menu.addActions([each for each in commands if each is not commands.gallery])
        self.figures = {name: _Figure(name) for name in ("Blasts", "Plasma cells", "M:E")}
        self.table = DifferentialTable()
        self.cautions, self.notes = label(role="warning", wrap=True), label(role="muted", wrap=True)
        self.advice, self.reviewed = label(role="muted", wrap=True), label(role="muted", wrap=True)
        heading = row(self.counted, self.target, None, spacing=6)
        heading.addWidget(self.status, 0, Qt.AlignmentFlag.AlignVCenter)
        self._head = framed(column(heading, self.progress, self.reviewed, spacing=6))
        self._body = framed(column(row(*self.figures.values(), spacing=4), self.cautions, self.table, self.notes))
        self._group = action_button(commands.group)
        steps = row(self.next_step, more, spacing=4)
        self.setLayout(column(self._head, self.advice, steps, self._group, self._body, self.pictures, None, margin=12))
        self._show(_State())

    def _list_pictures(self) -> None:
        reviews = self._document.case.reviews
        names = [f"Picture {number} of {len(reviews)}: {each.slide.name}" for number, each in enumerate(reviews, 1)]
        if names != [self.pictures.itemText(at) for at in range(self.pictures.count())]:
            self.pictures.clear()
            self.pictures.addItems(names)
        self.pictures.setCurrentIndex(reviews.index(self._document.review))
        self.pictures.setVisible(len(reviews) > 1)

    def _show(self, state: _State) -> None:
        is_news, self._state, differential = self.differential is None, state, state.differential
        for part in (self._head, self._body):
            part.setVisible(differential is not None)
        for offer in (self.advice, self._group):
            offer.setVisible(differential is None)
        self._commands.count_cells.setText(f"Count {state.target} cells")
        self.advice.setText(state.fault or _INTRODUCTION)
        if differential:
            self._show_numbers(differential)
            if is_news:
                self._window.show_panel(self)
                self._window.make_room_for_results()
        self._offer_next_step()

    def _show_numbers(self, differential: Differential) -> None:
        target, ratio = differential.conventions.target, differential.ratio
        self.counted.setText(f"{differential.counted:,}")
        self.target.setText(f"of {target} cells" if differential.counted < target else "cells")
        self.progress.setRange(0, target)
        self.progress.setValue(min(differential.counted, target))
        self.status.setText("Preliminary" if differential.preliminary else "✓ Checked")
        self.status.setToolTip(wording.status_text(differential))
        _set_role(self.status, "warning" if differential.preliminary else "done")
        share = 100 * differential.reviewed // max(differential.listed, 1)
        fields = f"{differential.fields_checked} of {wording.number_of(differential.fields, 'field')}"
        self.reviewed.setText(f"{share}% confirmed  ·  {fields} looked over")
        self.figures["Blasts"].show_row(differential.blasts)
        self.figures["Plasma cells"].show_row(differential.plasma_cells)
        self.figures["M:E"].show_texts(
            f"{ARROWS[ratio.flag]}{ratio.estimate.value:.2f}" if ratio.estimate else "–",
            wording.interval_text(ratio.estimate, 2) or wording.ratio_text(ratio),
            f"ref. {ratio.reference}" if ratio.reference else "",
        )
        self.table.show_rows(differential.rows)
        self.cautions.setText("\n".join(wording.cautions(differential)))
        self.cautions.setVisible(bool(self.cautions.text()))
        rules = wording.rules_text(differential)
        notes = wording.convention_text(differential), wording.status_text(differential), wording.LIMITS, rules
        self.notes.setText("\n\n".join(notes))

    def _offer_next_step(self) -> None:
        if self._document.is_open:
            text, self._next = self._next_step()
            self.next_step.setText(text)
            self.next_step.setEnabled(self._next is not None and self._next.isEnabled())

    def _next_step(self) -> tuple[str, QAction | None]:
        commands, (differential, waiting, target, fault) = self._commands, self._state
        if self._count.searching or self._window.counter.running:
            return "Choosing where to count…" if self._count.searching else "Counting…", None
        if fault:
            return "Choose other conventions…", commands.conventions
        if waiting > 1 or (waiting and differential):
            return f"Count {wording.number_of(waiting, 'picture')}", commands.count_cells
        is_camera = all(map(is_camera_field, self._document.case.reviews))
        if differential is None:
            return "Count this picture" if is_camera else f"Count {target} cells", commands.count_cells
        pending = differential.listed - differential.reviewed
        has_fields = is_camera or marked_fields(self._document.review)
        if not has_fields and (pending > 2 * target or differential.partial):
            return f"Next: choose fields for {target} cells", commands.count_cells
        if pending:
            return f"Next: confirm {wording.number_of(pending, 'cell')}", commands.gallery
        if unchecked := differential.fields - differential.fields_checked:
            return f"Next: look over {wording.number_of(unchecked, 'field')}", commands.look_over
        if differential.counted >= target:
            return "Next: make the report", self._window.action_list.named("Report")
        if is_camera:
            return "Add pictures for more cells…", commands.add_pictures
        return f"Count {target - differential.counted} more", commands.count_cells


class _Figure(QFrame):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.value, self.interval, self.note = label(role="figure"), label(role="muted"), label(role="muted")
        self.interval.setToolTip("95% interval")
        self.setLayout(column(label(name, "muted"), self.value, self.interval, self.note, spacing=0))

    def show_row(self, sums: Row | None) -> None:
        if sums and sums.percent:
            self.note.setToolTip(wording.SPREAD)
            spread = f"fields {wording.spread_text(sums)}" if sums.spread else ""
            self.show_texts(
                f"{ARROWS[sums.flag]}{sums.percent.value:.1f}%", wording.interval_text(sums.percent), spread
            )
        else:
            self.show_texts("–", "", "")

    def show_texts(self, value: str, interval: str, note: str) -> None:
        for line, text in ((self.value, value), (self.interval, interval), (self.note, note)):
            line.setText(text)


def _set_role(widget: QWidget, role: str) -> None:
    if widget.property("role") != role:
        widget.setProperty("role", role)
        widget.style().unpolish(widget)
        widget.style().polish(widget)


def _state_of(case: Case) -> _State:
    try:
        differential = differential_of(case) if is_marrow(case) else None
        return _State(differential, len(waiting_pictures(case)), conventions_of(case.reviews).target)
    except CellsegError as error:
        return _State(fault=str(error))
