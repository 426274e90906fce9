"""What every way of finding cells offers. A card's `method` names the module, whose `load` makes one."""

from importlib import import_module
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import NDArray

from cellseg_desktop.errors import FileError
from cellseg_desktop.segmentation.devices import Device
from cellseg_desktop.segmentation.found import FoundCells
from cellseg_desktop.segmentation.model_folder import CARD_NAME, CLASS_LAYERS, Model

if TYPE_CHECKING:
    from cellseg_desktop.slides import Slide

# A card only chooses among these, so loading a model runs no code from it.
METHODS = ("section", "smear")
USUAL_SPLITTING = 0.5


class Method(Protocol):
    """Both steps are called from several threads at once."""

    def outline(self, picture: NDArray[np.uint8], splitting: float = USUAL_SPLITTING) -> FoundCells:
        """The cells of an RGB picture at the working scale, in its pixels. `splitting` is from 0 to 1, the readiest.

        The answer for a cell depends on its surroundings only, never on statistics of the whole picture.
        """

    def describe(self, cells: FoundCells, slide: "Slide", downsample: float) -> FoundCells:
        """The same cells, in slide pixels, with whatever is too costly to work out for those that a tile drops."""


def load_method(model: Model, device: Device) -> Method:
    if model.card.method not in METHODS:
        raise FileError(model.folder / CARD_NAME, f"names a method that this version lacks: {model.card.method}")
    if CLASS_LAYERS in model.card.settings:
        from cellseg_desktop.segmentation.class_layers import load_learned

        return load_learned(model, device)
    method: Method = import_module(f"cellseg_desktop.segmentation.{model.card.method}").load(model, device)
    return method
