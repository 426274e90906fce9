import sys
from pathlib import Path
from typing import Annotated

import typer

from cellseg_desktop.cli.options import Device, DeviceName


def train(
    data: Annotated[Path, typer.Argument(metavar="DATA")],
    out: Annotated[Path, typer.Option(metavar="MODEL", help="A new folder for the model.")],
    recipe: Annotated[str, typer.Option(metavar="NAME", help="Make this shipped model again, from its public sets.")],
    minutes: Annotated[float, typer.Option(min=0.01, metavar="N", help="The schedule is fitted to this time.")] = 60,
    seed: Annotated[int, typer.Option(min=0, metavar="N")] = 0,
    device: Device = DeviceName.AUTO,
) -> None:
    """Train a model. The same command goes on with a run that was stopped."""
    from cellseg_desktop.segmentation.devices import choose_device
    from cellseg_desktop.training.loop import TrainingProgress
    from cellseg_desktop.training.recipes import train_recipe

    def show(progress: TrainingProgress) -> None:
        print(f"{progress.stage}: {progress.done:.0%}, step {progress.step}, loss {progress.loss:.3f}", file=sys.stderr)

    model = train_recipe(recipe, data, out, minutes, choose_device(device.value).kind, seed, show)
    print(f"The model is in {model.folder}")
