"""Refitting a model's last layer to a few examples. It needs no torch, and takes a fraction of a second."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from cellseg_desktop.segmentation.class_layers import ClassLayer, beliefs

MEMORY = 3.0  # what the model knows of a class is worth this many examples
FADING = 2.0  # examples of a class that halve that worth
STIFFNESS = 0.1  # against changing the weights
TRUST_STIFFNESS = 4.0
_FULL_SAY = 20  # examples, past which a class's say grows slowly: a common class must not swallow a rare one
_BIAS_SCALE = 2.0
_LEAST_TRUST = 0.2
_LEAST_SPREAD = 0.03  # what barely varies on this slide must not decide on the next


class Seen(NamedTuple):
    """What a model makes of some cells."""

    logits: NDArray
    embeddings: NDArray

    @classmethod
    def concatenate(cls, parts: Sequence["Seen"]) -> "Seen":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def refit(examples: Seen, classes: NDArray, others: Seen, class_count: int) -> ClassLayer:
    """A layer that gives the examples their classes, and names other cells as before where no example says otherwise.

    Only the rows of classes with examples change, so the order among all other classes stays as it was.
    """
    counts = np.bincount(classes, minlength=class_count)
    taught = np.flatnonzero(counts)
    embeddings = np.concatenate([examples.embeddings, others.embeddings]).astype(np.float32)
    mean, spread = embeddings.mean(0), (embeddings.std(0) + _LEAST_SPREAD) * embeddings.shape[1] ** 0.5
    features = np.pad((embeddings - mean) / spread, ((0, 0), (0, 1)), constant_values=_BIAS_SCALE).astype(np.float32)
    earlier = beliefs(np.concatenate([examples.logits, others.logits]), class_count).astype(np.float32)
    says = np.minimum(1, np.sqrt(_FULL_SAY / counts[classes]))
    targets = np.concatenate([np.eye(class_count)[classes] * says[:, None], _memories(others.logits, counts)])
    targets = targets.astype(np.float32)

    def cost(parameters: NDArray) -> tuple[float, NDArray]:
        trust, rows = float(parameters[0]), parameters[1:].reshape(len(taught), -1).astype(np.float32)
        logits = trust * earlier
        logits[:, taught] += features @ rows.T
        log_chances = log_softmax(logits, axis=1)
        slopes = np.exp(log_chances) * targets.sum(1, keepdims=True) - targets
        penalty = STIFFNESS * np.square(rows).sum() + TRUST_STIFFNESS * (trust - 1) ** 2
        trust_slope = (slopes * earlier).sum() + TRUST_STIFFNESS * (trust - 1)
        gradient = np.append(trust_slope, slopes[:, taught].T @ features + STIFFNESS * rows)
        return penalty / 2 - (targets * log_chances).sum(dtype=float), gradient.astype(float)

    start = np.append(1.0, np.zeros(len(taught) * features.shape[1]))
    bounds = [(_LEAST_TRUST, 1.0)] + [(-np.inf, np.inf)] * (len(start) - 1)
    best = minimize(cost, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": 100, "ftol": 1e-6}).x
    rows = np.zeros((class_count, features.shape[1]), np.float32)
    rows[taught] = best[1:].reshape(len(taught), -1)
    weight = rows[:, :-1] / spread
    return ClassLayer(weight, rows[:, -1] * _BIAS_SCALE - weight @ mean, best[:1].astype(np.float32))


def _memories(logits: NDArray, counts: NDArray) -> NDArray:
    """The model's own answers as weak examples, each class's worth shared among the cells that it is given to."""
    chances = np.pad(softmax(logits, axis=1), ((0, 0), (0, len(counts) - logits.shape[1])))
    answers = chances.argmax(1)
    worth = MEMORY * 0.5 ** (counts / FADING) / np.bincount(answers, minlength=len(counts)).clip(MEMORY)
    return chances * worth[answers, None]
