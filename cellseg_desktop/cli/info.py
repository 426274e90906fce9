import json
from pathlib import Path
from typing import Annotated

import typer

from cellseg_desktop.cli.options import Scene


def info(
    slide: Annotated[Path, typer.Argument(metavar="SLIDE")],
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    scene: Scene = None,
) -> None:
    """Show a slide's size, levels and pixel size."""
    from cellseg_desktop.slides import open_slide

    with open_slide(slide, scene) as opened:
        facts = {
            "name": opened.name,
            "width": opened.width,
            "height": opened.height,
            "um_per_px": opened.pixel_size.um_per_px if opened.pixel_size else None,
            "levels": [level._asdict() for level in opened.levels],
            "scenes": list(opened.scenes),
            "scene": opened.scene,
            "fingerprint": opened.fingerprint,
            "properties": opened.properties,
        }
    if as_json:
        print(json.dumps(facts, indent=1))
        return
    for name, value in opened.properties.items():
        # A file's own text must not move the cursor or start a new line.
        print("".join(letter if letter.isprintable() else " " for letter in f"{name}: {value}"))
