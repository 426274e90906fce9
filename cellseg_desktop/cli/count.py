import os
from pathlib import Path
from typing import Annotated

import typer

from cellseg_desktop.cli.options import Device, DeviceName, Region, Scene, UmPerPx, parse_region


def count(
    slides: Annotated[list[Path], typer.Argument(metavar="SLIDE|FOLDER...")],
    model: Annotated[str, typer.Option(metavar="NAME|PATH", help="See `cellseg models`.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the reviews, counts.csv and exports.")],
    um_per_px: UmPerPx = None,
    region: Region = None,
    scene: Scene = None,
    export: Annotated[
        list[str] | None,
        typer.Option(metavar="FORMATS", help="Any of geojson,csv,labels,crops,overlay,imagej,coco."),
    ] = None,
    device: Device = DeviceName.AUTO,
    tile_size: Annotated[
        int | None, typer.Option(metavar="N", help="The side of a tile, in the model's pixels.")
    ] = None,
    workers: Annotated[
        int | None, typer.Option(min=1, max=256, metavar="N", help="Threads; by default, one for each core.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Count on the workers of this Dask scheduler.")
    ] = None,
) -> None:
    """Find and count the cells of slides. A review that is already in DIR is continued."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # or its idle threads spin on the cores that tiles need
    from cellseg_desktop.cli.counting import count_into
    from cellseg_desktop.jobs.count import Settings
    from cellseg_desktop.jobs.threads import usual_threads
    from cellseg_desktop.segmentation.model_folder import find_model
    from cellseg_desktop.segmentation.tiling import USUAL_TILE_SIZE

    settings = Settings(
        find_model(model),
        device.value,
        USUAL_TILE_SIZE if tile_size is None else tile_size,
        workers or usual_threads(),
        parse_region(region) if region else None,
        skip_if_done=True,
    )
    formats = ",".join(export or ()).lower().replace(",", " ").split()
    if not count_into(out, slides, settings, um_per_px, scene, formats, scheduler):
        raise typer.Exit(1)
