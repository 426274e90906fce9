"""Smears: the fast network outlines each nucleated cell, and a classifier names it."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from cellseg_desktop.errors import FileError
from cellseg_desktop.geometry import Outlines
from cellseg_desktop.segmentation.cell_crops import CROP_ZOOM, crop_boxes, isolate_cell, mask_in
from cellseg_desktop.segmentation.devices import Device
from cellseg_desktop.segmentation.embedding_cache import cached_by_cell
from cellseg_desktop.segmentation.found import FoundCells
from cellseg_desktop.segmentation.model_folder import CARD_NAME, Model
from cellseg_desktop.segmentation.runtime import Network
from cellseg_desktop.segmentation.scaled import ScaledSlide
from cellseg_desktop.segmentation.section import SectionMethod

if TYPE_CHECKING:
    from cellseg_desktop.slides import Slide

CLASSIFIER = "classifier"
UNSURE_BELOW = 0.7
_BATCH = 32


class SmearMethod(SectionMethod):
    def __init__(self, model: Model, device: Device) -> None:
        super().__init__(model, device)
        if model.card.networks.get(CLASSIFIER, {}).get("classes") != len(model.card.classes):
            raise FileError(model.folder / CARD_NAME, "does not fit its method: it has no classifier for its classes")
        self._classifier = Network(model, CLASSIFIER, device)

    def describe(self, cells: FoundCells, slide: "Slide", downsample: float) -> FoundCells:
        if not len(cells):
            return cells
        logits, _ = self.classify(cells.outlines, slide, downsample)
        chances = softmax(logits, axis=1)
        confidence = chances.max(1)
        return replace(cells, class_index=chances.argmax(1), confidence=confidence, unsure=confidence < UNSURE_BELOW)

    @cached_by_cell
    def classify(self, outlines: Outlines, slide: "Slide", downsample: float) -> tuple[NDArray, NDArray]:
        """Calibrated class logits and embeddings of one or more outlines, which are in slide pixels.

        `downsample` is slide pixels to a working pixel. The logits are a linear function of the embeddings:
        `head.weight` and `head.bias` in the classifier's weights.
        """
        scaled = ScaledSlide(slide, downsample / CROP_ZOOM)
        outlines = outlines.transformed(1 / scaled.downsample, 0, 0)
        boxes = crop_boxes(outlines)
        answers = []
        for first in range(0, len(boxes), _BATCH):
            batch = enumerate(boxes[first : first + _BATCH], start=first)
            crops = [isolate_cell(scaled.read(box)[0], mask_in(box, outlines, index)) for index, box in batch]
            answers.append(self._two_looks(np.stack(crops)))
        logits, embeddings = (np.concatenate(parts) for parts in zip(*answers, strict=True))
        return logits, embeddings

    def _two_looks(self, crops: NDArray[np.uint8]) -> list[NDArray]:
        """The mean of the answers for each crop and for its mirror image, which is right a little more often."""
        mirrored = crops[:, ::-1, ::-1].swapaxes(1, 2)
        return [(one + other) / 2 for one, other in zip(*map(self._classifier, (crops, mirrored)), strict=True)]


def load(model: Model, device: Device) -> SmearMethod:
    return SmearMethod(model, device)
