"""Learning classes from the cells that a person has named, and naming the others again."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from cellseg_desktop.analysis.measurements import touches_edge
from cellseg_desktop.errors import CellsegError
from cellseg_desktop.jobs.embeddings import Embedder
from cellseg_desktop.jobs.worker import shared_worker
from cellseg_desktop.review import Case, CellClass, Edit, Review
from cellseg_desktop.review.classes import class_named, name_key
from cellseg_desktop.review.edits import suggest_classes
from cellseg_desktop.segmentation.class_layers import ClassLayer, Seen, verdicts, with_layer
from cellseg_desktop.segmentation.model_folder import Model, ModelClass, list_models, load_model, own_models_folder
from cellseg_desktop.segmentation.own_models import adding, copy_files
from cellseg_desktop.training.tuning import check_can_learn

LEARNED_DETAIL = "learned_classes"
_LABEL = "Learn classes"
_MOST_EXAMPLES, _MOST_OTHERS = 300, 4000  # of each class, and in all
_CELLS_AT_ONCE, _MOST_PREPARED = 8000, 20_000
_DENSE_SAMPLE = 1 / 25


@dataclass(frozen=True, eq=False)
class LearnedClasses:
    model: Model  # the one that counted
    classes: tuple[ModelClass, ...]  # its own, then the new ones
    layer: ClassLayer
    examples: int
    changed: int = 0  # cells that got another class


def model_of(case: Case) -> Model:
    """The model of the last count. Its hash finds it under a new name too."""
    runs = [review.runs[-1] for review in case.reviews if review.runs]
    if not runs:
        raise CellsegError("Count the slide first: learning starts from the model that counted it.")
    last, models = max(runs, key=lambda run: run.started), list_models()
    named = [model for model in models if model.card.name == last.model_name]
    if found := next((model for model in [*named, *models] if model.hash == last.model_hash), None):
        return found
    if named:
        return named[0]
    raise CellsegError(
        f"The model “{last.model_name}” that counted this slide is not installed. "
        "Import it in Learn > Models, or count again."
    )


def prepare_classes(case: Case, device: str, on_progress: Callable[[int], object]) -> None:
    """Fill the cache for `learn_classes`, on one core, and only as far as a few minutes allow."""
    model, prepared = model_of(case), 0
    check_can_learn(model.card)
    embedder = Embedder(model, device, shared_worker().submit, on_progress, tasks_at_once=1)
    for review in case.reviews:
        for chunk in review.snapshot().chunks(_CELLS_AT_ONCE // 4):
            if cells := chunk.take(chunk.areas > 0):
                embedder.seen(review, cells)
            if (prepared := prepared + len(cells)) >= _MOST_PREPARED:
                return


def learn_classes(
    case: Case,
    device: str = "auto",
    on_progress: Callable[[int], object] = lambda cells: None,
    submit: Callable[..., Future] | None = None,
) -> LearnedClasses:
    """Refit, and name the unreviewed cells again as one undo step. `on_progress` is as an `Embedder`'s."""
    model = model_of(case)
    check_can_learn(model.card)
    reviews = [review for review in case.reviews if not review.read_only]
    embedder = Embedder(model, device, submit or shared_worker().submit, on_progress)
    learned = _fit(model, reviews, embedder)
    named = {review: _named_again(review, learned, embedder) for review in reviews}
    edits = {review: _edit(review, learned, *columns) for review, columns in named.items() if columns}
    changed = sum(
        np.count_nonzero(edit.relabelled.class_ids != review.columns_with(edit.relabelled.ids).class_ids)
        for review, edit in edits.items()
    )
    case.apply(edits)
    return replace(learned, changed=int(changed))


def save_learned(learned: LearnedClasses, name: str) -> Model:
    """As one of the user's own models, which then counts like any other."""
    base = learned.model
    settings, layers = with_layer(base, learned.layer)
    card = replace(
        base.card,
        name=name,
        description=f"“{base.card.name}”, with classes learned from {learned.examples:,} cells.",
        classes=learned.classes,
        settings=settings,
        command="",
        scores={},
        notes=(f"Its last layer was refitted from {base.card.name} ({base.hash}), and not scored.", *base.card.notes),
    )
    with adding(card) as folder:
        copy_files(base, folder)
        Model(folder, card).class_layers_path.write_bytes(layers)
    return load_model(own_models_folder() / name)


def _fit(model: Model, reviews: Sequence[Review], embedder: Embedder) -> LearnedClasses:
    from cellseg_desktop.training.refitting import refit  # loading scipy while someone types would stall the window

    classes, random = list(model.card.classes), np.random.default_rng(0)
    examples, indices, others = [], [], []
    for review in reviews:
        columns = review.columns()
        columns = columns.take(columns.areas > 0)
        # Cut cells are often named wrongly, and would falsify the mix of classes that the layer leans to.
        whole = ~touches_edge(columns, review.slide.box)
        reviewed, predicted = columns.take(~columns.predicted), columns.ids[columns.predicted & whole]
        for each in review.classes:
            if ids := random.permutation(reviewed.ids[reviewed.class_ids == each.id])[:_MOST_EXAMPLES].tolist():
                examples.append(embedder.seen(review, review.cells_with(ids)))
                indices += [_index_among(classes, each, review)] * len(examples[-1].logits)
        if ids := random.permutation(predicted)[: _MOST_OTHERS // len(reviews) + 1].tolist():
            if _DENSE_SAMPLE * len(predicted) < len(ids) < len(predicted):
                # It would take the network over the whole section, so the cache may as well gain every cell.
                embedder.seen(review, review.cells_with(predicted))
            others.append(embedder.seen(review, review.cells_with(ids)))
    if not examples:
        raise CellsegError("Give some cells their right class first. About ten of a class are enough.")
    layer = refit(Seen.concatenate(examples), np.array(indices), Seen.concatenate(others or examples), len(classes))
    return LearnedClasses(model, tuple(classes), layer, len(indices))


def _index_among(classes: list[ModelClass], wanted: CellClass, review: Review) -> int:
    """A class that is not among them joins them. One that was renamed or merged is found by its earlier names."""
    same = [index for index, each in enumerate(classes) if class_named(review.classes, each.name) == wanted]
    if not same:
        classes.append(ModelClass(wanted.name, wanted.colour, wanted.counted))
    return min(same or [len(classes) - 1], key=lambda index: name_key(classes[index].name) != name_key(wanted.name))


def _named_again(review: Review, learned: LearnedClasses, embedder: Embedder) -> list[NDArray]:
    """Ids, class indices, confidence and doubt of the unreviewed cells; nothing if there are none."""
    parts = []
    for chunk in review.snapshot().chunks(_CELLS_AT_ONCE):
        cells = chunk.take(chunk.predicted & (chunk.areas > 0))
        if cells:
            parts.append((cells.ids, *verdicts(learned.layer(*embedder.seen(review, cells)))))
    return [np.concatenate(column) for column in zip(*parts, strict=True)]


def _edit(review: Review, learned: LearnedClasses, ids: NDArray, indices: NDArray, *sureness: NDArray) -> Edit:
    """The person may have gone on correcting meanwhile, so it starts from the cells as they are now."""
    cells = review.columns_with(ids)
    left = np.isin(ids, cells.ids)
    classes = review.classes_named((each.name, each.colour, each.counted) for each in learned.classes)
    class_ids = np.take([each.id for each in classes], indices[left])
    confidence, unsure = (column[left] for column in sureness)
    used = set(np.unique(class_ids).tolist()) - set(review.contents.classes)
    source = {"model_name": learned.model.card.name, "model_hash": learned.model.hash, "examples": learned.examples}
    return replace(
        suggest_classes(_LABEL, cells, class_ids, confidence, unsure),
        classes=tuple(each for each in classes if each.id in used),
        details={LEARNED_DETAIL: source},
    )
