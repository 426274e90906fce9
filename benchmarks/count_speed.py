"""Time `cellseg count`, whole process, against a peer's command, and show where a count's time goes.

    python benchmarks/count_speed.py FIELDS --peer "python peer.py {image} --um-per-px {um_per_px} --bare"

FIELDS is a folder of H&E pictures at 0.25 µm/px, which are laid side by side as solid tissue.
"""

import argparse
import pkgutil
import shlex
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from unittest.mock import patch

from inputs import SOLID_FORMS, solid_tissue, write_giant_slide, write_solid_tissue
from PIL import Image
from rich.console import Console
from rich.table import Table

from cellseg_desktop import count_cells
from cellseg_desktop.geometry import Box
from cellseg_desktop.slides import slides_in

UM_PER_PX = 0.25
CAMERA = 2748, 2200
SMALL = 512
STEPS = {
    "Reading": "slides.Slide.read_marked",
    "Network": "segmentation.runtime.Network.__call__",
    "Watershed and outlines": "segmentation.section.separate_cells",
    "Seams and saving": "jobs.tile_queue.TileQueue.store",
}


def seconds_for(command: Sequence[object]) -> float:
    start = time.perf_counter()
    subprocess.run([str(part) for part in command], check=True, capture_output=True)
    return time.perf_counter() - start


def count_seconds(path: Path, repeats: int, *options: object) -> float:
    """The median, each time into a new folder so that nothing is skipped."""
    times = []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as out:
            command = [sys.executable, "-m", "cellseg_desktop", "count", path, "--model", "section", "--out", out]
            times.append(seconds_for([*command, "--um-per-px", UM_PER_PX, *options]))
    return sorted(times)[repeats // 2]


def split_of_time(path: Path, folder: Path, device: str) -> dict[str, float]:
    """CPU seconds in each step of a count, once the imports are paid for."""
    spent: Counter[str] = Counter()

    def timed(step: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: object) -> Any:
            start = time.thread_time()
            result = function(*arguments)
            spent[step] += time.thread_time() - start
            return result

        return call

    options = {"um_per_px": UM_PER_PX, "device": device, "workers": 1}
    count_cells(path, "section", review=folder / "warm.cellseg", region=(0, 0, 256, 256), **options).close()
    with ExitStack() as patches:
        for step, name in STEPS.items():
            target = f"cellseg_desktop.{name}"
            patches.enter_context(patch(target, timed(step, pkgutil.resolve_name(target))))
        start = time.process_time()
        count_cells(path, "section", review=folder / "split.cellseg", **options).close()
    return {**spent, "The rest": time.process_time() - start - sum(spent.values())}


def write_small_pictures(folder: Path, fields: Path, side: int) -> Path:
    folder.mkdir()
    pixels, whole = solid_tissue(fields, side), Box(0, 0, side, side)
    for box in whole.grid(SMALL):
        Image.fromarray(pixels[box.slices_in(whole)]).save(folder / f"{box.x}-{box.y}.jpg", quality=85)
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("fields", type=Path)
    parser.add_argument("--peer", help="a command with {image} and {um_per_px} in it")
    parser.add_argument("--form", choices=SOLID_FORMS, default="flat", help="the file format of the large picture")
    parser.add_argument("--side", type=int, default=8192)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    side, repeats, device = arguments.side, arguments.repeats, ("--device", arguments.device)

    table = Table("Input", "Seconds", "Peer's seconds", "Comparison")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        solid = write_solid_tissue(folder, arguments.fields, (arguments.form,), side=side)[arguments.form]
        camera = folder / "camera.tif"
        Image.fromarray(solid_tissue(arguments.fields, CAMERA[0])[: CAMERA[1]]).save(camera)
        count_seconds(camera, 1, *device)  # the first count after an installation compiles the watershed

        ours = {path: count_seconds(path, repeats, *device) for path in (solid, camera)}
        for path, name in ((solid, f"{side} x {side}, solid tissue"), (camera, "{} x {}, camera".format(*CAMERA))):
            against: tuple[str, ...] = ()
            if arguments.peer:
                peer = seconds_for(
                    [part.format(image=path, um_per_px=UM_PER_PX) for part in shlex.split(arguments.peer)]
                )
                against = f"{peer:.1f}", f"{peer / ours[path]:.1f}x as fast"
            table.add_row(name, f"{ours[path]:.2f}", *against)

        one = count_seconds(solid, repeats, *device, "--workers", 1)
        table.add_row("The solid tissue, on one thread", f"{one:.2f}", "", f"{one / ours[solid]:.2f}x the time")
        small = write_small_pictures(folder / "small", arguments.fields, side)
        many = count_seconds(small, repeats, *device)
        table.add_row(
            f"The same as {len(slides_in(small))} files", f"{many:.2f}", "", f"{many / ours[solid]:.2f}x the time"
        )
        blank = count_seconds(write_giant_slide(folder / "blank.tif", tissue_share=0), repeats, *device)
        cheaper = ours[solid] / side**2 / (blank / 100_000**2)
        table.add_row("100000 x 100000, blank glass", f"{blank:.2f}", "", f"{cheaper:.0f}x cheaper per pixel")

        split = Table("Step", "CPU seconds")
        for step, seconds in split_of_time(solid, folder, arguments.device).items():
            split.add_row(step, f"{seconds:.2f}")
    Console().print(table, split)


if __name__ == "__main__":
    main()
