"""The differential panel: the numbers, and how far they can be trusted."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QMenu, QProgressBar, QToolButton, QWidget

from cellseg_desktop.analysis import wording
from cellseg_desktop.analysis.differential import Differential, Row
from cellseg_desktop.gui.background import in_turn
from cellseg_desktop.gui.differential.counting import DifferentialCount
from cellseg_desktop.gui.differential.steps import Commands, State, state_of, step_towards
from cellseg_desktop.gui.differential.table import ARROWS, DifferentialTable
from cellseg_desktop.gui.main_window import MainWindow
from cellseg_desktop.gui.next_step import Step
from cellseg_desktop.gui.theme import icon
from cellseg_desktop.gui.widgets import Notice, action_button, column, empty_state, framed, label, named, row, set_role
from cellseg_desktop.review import Case

_INTRODUCTION = (
    "For an aspirate smear. On a whole slide it counts thin, sharp fields near the marrow particles. "
    "Camera pictures are counted whole, and can be grouped as one case."
)


class DifferentialPanel(QWidget):
    def __init__(self, window: MainWindow, count: DifferentialCount, commands: Commands) -> None:
        super().__init__()
        self._window, self._document, self._count, self._commands = window, window.document, count, commands
        self._state = State()
        self.is_behind = False  # the numbers on show are from before the case opened, or before its last count
        self._catch_ups = 0
        self._lay_out()
        window.document.case_changed.connect(partial(self._show, State()))
        for signal in (window.document.case_changed, window.counter.finished):
            signal.connect(self._catch_up)
        window.document.changed.connect(self.recalculate)

    @property
    def differential(self) -> Differential | None:
        return self._state.differential

    def next_step(self) -> Step | None:
        """None unless the case has a differential, or is about to."""
        if self._count.searching:
            return Step("Choosing where to count…")
        return step_towards(self._state, self._window, self._commands)

    def recalculate(self) -> None:
        case = self._document.case
        if case.reviews:
            show = partial(self._show_if_open, case, self._catch_ups)
            self._window.background.run(partial(in_turn, state_of, case), show, key=self)

    def _catch_up(self) -> None:
        self.is_behind, self._catch_ups = True, self._catch_ups + 1
        self.recalculate()
        self._window.action_list.refresh()

    def _show_if_open(self, case: Case, catch_ups: int, state: State) -> None:
        if case is self._document.case and catch_ups == self._catch_ups:
            self.is_behind = False
            self._show(state)

    def _lay_out(self) -> None:
        commands = self._commands
        self.counted, self.target, self.status = label(role="title"), label(role="muted"), label(role="warning")
        self.progress = named(QProgressBar(), "Cells counted")
        more = named(QToolButton(), "More for the differential")
        more.setToolTip("Count more, fields, case and conventions")
        more.setIcon(icon("mdi6.dots-vertical"))
        more.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        more.setMenu(menu := QMenu(more))
        menu.addActions([each for each in commands if each is not commands.gallery])
        self.figures = {name: _Figure(name) for name in ("Blasts", "Plasma cells", "M:E")}
        self.table, self.cautions = DifferentialTable(), Notice()
        self.advice, self.reviewed, self.notes = (label(role="muted", wrap=True) for _ in range(3))
        heading = row(self.counted, self.target, None, spacing=6)
        heading.addWidget(self.status, 0, Qt.AlignmentFlag.AlignVCenter)
        heading.addWidget(more)
        figures, self.add_pictures = row(*self.figures.values(), spacing=4), action_button(commands.add_pictures)
        parts = heading, self.progress, self.reviewed, figures, self.cautions, self.table, self.add_pictures
        self._results = framed(column(*parts, self.notes, None, spacing=5))
        offers = action_button(commands.count_cells, "Count as a smear"), action_button(commands.group)
        self._empty = empty_state("No differential yet", self.advice, *offers)
        layout = column(self._results, self._empty)
        layout.setContentsMargins(12, 4, 12, 12)
        self.setLayout(layout)
        self._show(State())

    def _show(self, state: State) -> None:
        before, self._state, side = self._state, state, self._window.side
        self._results.setVisible(state.differential is not None)
        self._empty.setVisible(state.differential is None)
        self._commands.count_cells.setText(f"Count {state.target} cells")
        self.advice.setText(state.fault or _INTRODUCTION)
        if state.differential:
            self._show_numbers(state.differential)
            self.add_pictures.setVisible(state.needs_pictures)
            if before.differential is None:
                side.show_panel(self)
        elif state.has_other_cells and not before.has_other_cells and self.isVisible():
            side.show_panel(side.results.panels[0])
        self._window.action_list.refresh()

    def _show_numbers(self, differential: Differential) -> None:
        target, ratio = differential.conventions.target, differential.ratio
        self.counted.setText(f"{differential.counted:,}")
        self.target.setText(f"of {target} cells" if differential.counted < target else "cells")
        self.progress.setRange(0, target)
        self.progress.setValue(min(differential.counted, target))
        self.status.setText("Preliminary" if differential.preliminary else "✓ Checked")
        self.status.setToolTip(wording.status_text(differential))
        set_role(self.status, "warning" if differential.preliminary else "done")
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
        self.cautions.say(" ".join(wording.cautions(differential)))
        rules = wording.rules_text(differential)
        notes = wording.convention_text(differential), wording.status_text(differential), wording.LIMITS, rules
        self.notes.setText("\n\n".join(notes))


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
