"""“Count 500 cells”: every picture of a case of camera fields, or chosen fields of a whole smear."""

from functools import partial
from math import ceil
from typing import TYPE_CHECKING, NamedTuple

from PySide6.QtCore import QObject, QRectF
from PySide6.QtGui import QPainter, QPainterPath

from cellseg_desktop.analysis.conventions import conventions_of
from cellseg_desktop.analysis.counts import count_classes
from cellseg_desktop.analysis.differential import counted_cells, is_marrow
from cellseg_desktop.analysis.fields import add_fields, counted_area, is_camera_field, marked_fields
from cellseg_desktop.analysis.wording import NO_PARTICLE
from cellseg_desktop.errors import CellsegError
from cellseg_desktop.geometry import Box
from cellseg_desktop.gui.main_window import MainWindow
from cellseg_desktop.gui.view.paths import draw_guide
from cellseg_desktop.gui.widgets import Banner
from cellseg_desktop.jobs.progress import Outcome
from cellseg_desktop.review import Case, Review
from cellseg_desktop.review.counting import CountStep
from cellseg_desktop.review.history import History, next_moment
from cellseg_desktop.segmentation.model_folder import Model, list_models
from cellseg_desktop.slides import Slide

if TYPE_CHECKING:
    from cellseg_desktop.jobs.differential import FieldQuota
    from cellseg_desktop.segmentation.field_search import Search

MORE_CELLS = 100
_NO_FIELD = "No more thin, sharp areas with nucleated cells were found. Draw fields where you want to count."
_ALL_COUNTED = "Every picture is counted. Add pictures to the case for more cells."


class _Plan(NamedTuple):
    model: Model
    pictures: list[Review]  # to count whole
    search: "Search | None" = None
    wanted: int = 0  # cells in the fields of the open slide


class DifferentialCount(QObject):
    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window, self._document, self._counter = window, window.document, window.counter
        self.searching = False
        self._quota: FieldQuota | None = None
        self._wanted = 0
        self._pictures_since: int | None = None  # the moment at which a count of whole pictures began
        self._drawn: tuple[History, int] | None = None  # with the moment at which the field being counted was drawn
        self.notes = Banner()
        window.add_strip(self.notes)
        window.view.add_painter(self._paint_fields, height=20)
        window.counter.finished.connect(self._conclude)
        window.document.case_changed.connect(self.notes.hide)

    @property
    def can_start(self) -> bool:
        return self._counter.can_start and not self.searching

    def start(self, wanted: int | None = None, model: Model | None = None) -> None:
        """Up to the case's target, or some more past it. `wanted` overrides that for the open slide."""
        if not self.can_start:
            return
        document = self._document
        self.notes.hide()
        self._set_searching(True)
        work = partial(_plan, document.case, document.review, document.slide, wanted, model)
        self._window.background.run(work, partial(self._begin, document.slide), partial(self._fail, document.slide))

    def count_field(self, box: Box) -> None:
        review = self._document.review

        def count(model: Model | None) -> None:
            if model:
                self._drawn = review.history, moment
                self._counter.start(model.folder, box)

        if self._document.apply(add_fields(review, [box])):
            moment = review.history.last_new
            self._document.run(lambda: _smear_model(review) if needs_count(review, box) else None, count)

    def _set_searching(self, searching: bool) -> None:
        self.searching = searching
        self._window.action_list.refresh()

    def _is_open(self, slide: Slide) -> bool:
        return self._document.is_open and self._document.slide is slide

    def _is_on_show(self, quota: "FieldQuota") -> bool:
        return self._document.is_open and self._document.review is quota.review

    def _fail(self, slide: Slide, error: Exception) -> None:
        self._set_searching(False)
        if self._is_open(slide):
            self._window.show_error(error)

    def _begin(self, slide: Slide, plan: _Plan) -> None:
        from cellseg_desktop.jobs.differential import CaseCountJob, FieldQuota

        self._set_searching(False)
        if not (self._is_open(slide) and self._counter.can_start):
            return
        if plan.pictures:
            self._pictures_since = next_moment()
            self._counter.start(
                plan.model.folder, job=partial(CaseCountJob, self._document.case.reviews, plan.pictures)
            )
        elif plan.search is None:
            self._go_to_next_smear(otherwise=_ALL_COUNTED)
        elif not plan.search.fields:
            self.notes.say(_NO_FIELD if plan.search.particles else f"No marrow particle was found. {_NO_FIELD}")
        else:
            self.notes.say("" if plan.search.particles else NO_PARTICLE)
            quota = FieldQuota(self._document.review, plan.search, plan.wanted)
            self._quota, self._wanted = quota, plan.wanted
            self._window.view.show_box(Box.spanning(plan.search.fields))
            self._counter.start(
                plan.model.folder, restate=quota.in_cells, fields=plan.search.fields, enough=quota.enough
            )

    def _conclude(self, outcome: Outcome) -> None:
        quota, since, self._quota, self._pictures_since = self._quota, self._pictures_since, None, None
        if since:
            Case(self._counter.reviews).join_counts(since)
            self._window.action_list.refresh()
        if quota and quota.taken:
            self._mark_fields(quota)
        self._join_drawn_field()
        if outcome.error or outcome.cancelled or (quota and not self._is_on_show(quota)):
            return
        if quota and not quota.reached and outcome.cells:
            self.start(self._wanted)
        elif quota and not quota.reached:
            self.notes.say("The model found no cells in the chosen fields. Check the pixel size, or draw fields.")
        elif quota or (since and not self._counter.elsewhere):
            self._go_to_next_smear()

    def _mark_fields(self, quota: "FieldQuota") -> None:
        """They are undone with their count, unless the person has done something in between."""
        history = quota.review.history
        before = history.done[-1]
        self._document.apply_to_case({quota.review: quota.mark_taken()})
        if isinstance(before.step, CountStep):
            history.join_to(before.moment)

    def _join_drawn_field(self) -> None:
        drawn, self._drawn = self._drawn, None
        if drawn and any(isinstance(entry.step, CountStep) for entry in drawn[0].done[-1:]):
            drawn[0].join_to(drawn[1])

    def _go_to_next_smear(self, otherwise: str = "") -> None:
        others = (each for each in _smears_without_fields(self._document.case) if each is not self._document.review)
        if smear := next(others, None):
            self._window.opener.open_member(smear, self.start)
        elif otherwise:
            self.notes.say(otherwise)

    def _paint_fields(self, painter: QPainter, _pixel: float) -> None:
        """They become regions when the count ends."""
        if self._quota and self._is_on_show(self._quota):
            path = QPainterPath()
            for box in self._quota.taken:
                path.addRect(QRectF(*box))
            draw_guide(painter, path)


def needs_count(review: Review, area: Box | None = None) -> bool:
    """Whether it is still to be given marrow classes, by a model or from a file."""
    return not (is_marrow(review) and (review.runs or review.cell_count)) or count_classes(review, area).partial


def waiting_pictures(case: Case) -> list[Review]:
    return [each for each in case.reviews if is_camera_field(each) and not marked_fields(each) and needs_count(each)]


def _smears_without_fields(case: Case) -> list[Review]:
    return [each for each in case.reviews if not (is_camera_field(each) or marked_fields(each))]


def _plan(case: Case, review: Review, slide: Slide, wanted: int | None, chosen: Model | None) -> _Plan:
    from cellseg_desktop.jobs.differential import search_fields

    model, pictures = chosen or _smear_model(review), waiting_pictures(case)
    if pictures or is_camera_field(review):
        return _Plan(model, pictures)
    return _Plan(model, [], search_fields(review, slide), wanted or _share_of(case, review))


def _share_of(case: Case, review: Review) -> int:
    """How many cells this smear's fields should hold. Smears that have none yet share what is missing."""
    fresh = _smears_without_fields(case)
    counted = {each: counted_cells(each, counted_area(each)) for each in case.reviews if each not in fresh}
    missing = conventions_of(case.reviews).target - sum(counted.values())
    return counted.get(review, 0) + (ceil(missing / len({review, *fresh})) if missing > 0 else MORE_CELLS)


def _smear_model(review: Review) -> Model:
    """Of those that name marrow classes, the one that counted this slide last, or else the usual one."""
    models = {model.card.name: model for model in list_models() if model.card.method == "smear"}
    for name in (*(run.model_name for run in reversed(review.runs)), "smear", *models):
        if name in models:
            return models[name]
    raise CellsegError("No model for smears is installed.")
