"""How each shipped model is made. A recipe module has `train(data, out, run) -> Model`."""

import shutil
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

import torch

from cellseg_desktop.errors import CellsegError, FileError
from cellseg_desktop.segmentation.model_folder import CARD_NAME, Model
from cellseg_desktop.training.loop import Run, TrainingProgress

RECIPES = ("section", "smear")


def train_recipe(
    name: str,
    data: Path,
    out: Path,
    minutes: float,
    device: str,
    seed: int,
    on_progress: Callable[[TrainingProgress], None],
) -> Model:
    if name not in RECIPES:
        raise CellsegError(f"{name}: there is no such recipe ({', '.join(RECIPES)})")
    if (out / CARD_NAME).exists():
        raise FileError(out, "holds a model already; choose another folder")
    checkpoints = out / ".checkpoints"
    run = Run(minutes, torch.device(device), seed, checkpoints=checkpoints, on_progress=on_progress)
    model: Model = import_module(f"{__name__}.{name}").train(data, out, run)
    shutil.rmtree(checkpoints)
    return model
