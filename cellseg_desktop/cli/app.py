"""The `cellseg` command. Each command imports what it needs when it runs, so that `--help` is quick."""

import gc
import io
import multiprocessing
import sys
from collections.abc import Sequence
from pathlib import Path

import typer

from cellseg_desktop.cli import count, crop, evaluate, export, import_annotations, info, models, report, train, window
from cellseg_desktop.cli.messages import complain, explained

app = typer.Typer(
    help="Find, correct and count every cell on a bone marrow slide.\n\n"
    "With no command, `cellseg [PATH]` opens the window, on a slide, a review or a folder.",
    add_completion=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(info.info)
app.command()(crop.crop)
app.command()(count.count)
app.command("import")(import_annotations.import_annotations)
app.command()(export.export)
app.command()(report.report)
app.command()(train.train)
app.command()(evaluate.evaluate)
app.command()(models.models)
app.command("open", hidden=True)(window.open_window)
app.command(hidden=True)(window.sample)


def run(arguments: Sequence[str]) -> int:
    """Do what the arguments say, and return the exit status."""
    command = typer.main.get_group(app)
    if not arguments or (arguments[0] not in command.commands and _is_path(arguments[0])):
        arguments = ["open", *arguments]
    try:
        return int(command.main(arguments, "cellseg", standalone_mode=False) or 0)
    except typer.TyperException as error:
        complain(error.format_message())
        return error.exit_code
    except Exception as error:
        complain(explained(error))
        return 1


def _is_path(word: str) -> bool:
    """A bare word that names no file is taken for a mistyped command."""
    return not word.startswith("-") and (not word.isalpha() or Path(word).exists())


def main() -> None:
    multiprocessing.freeze_support()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a pipe on Windows cannot take every file name
    # Looking for garbage among the libraries' objects, as they load and at exit, would take a third of a short count.
    gc.set_threshold(20_000)
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)
