"""What follows a count of a picture: the marrow mask, the pictures that are exported, and a model's stages."""

from functools import partial

from benchmarks.speed.driving import open_afresh, shown_window
from benchmarks.speed.figures import Figure, Figures, S, across
from benchmarks.speed.timing import cellseg, seconds
from benchmarks.speed.work import CAMERA, SOLID, Work
from cellseg_desktop.gui.counting.stage_viewer import StageViewer
from tests.support.window import dialog, settle, trigger, wait_until


def tools(work: Work) -> Figures:
    def measure(size: tuple[int, int]) -> Figures:
        count = partial(cellseg, "count", work.picture(size), "--model", "section", "--out", work.fresh())
        count("--device", "cpu")
        for name in ("overlay", "labels", "crops"):
            yield Figure(f"`--export {name}`, once counted", count("--export", name).seconds, S)
        open_afresh(window, work, work.picture(size))
        proposing = seconds(lambda: (trigger(window, "Propose a marrow mask"), settle(window)))
        if not window.document.review.regions:
            raise RuntimeError("no mask was proposed")
        yield Figure("Propose a marrow mask", proposing, S)

    def show_stages() -> None:
        trigger(window, "Show a model's stages…")
        wait_until(dialog(window, StageViewer).pictures.thumbnails.count)

    with shown_window() as window:
        yield from across({"{} x {}".format(*work.size(each)): each for each in ((512, 512), CAMERA, SOLID)}, measure)
        open_afresh(window, work, work.picture((1600, 1200), "smear"))
        yield Figure("Show a model's stages on a smear, with the worker's start", seconds(show_stages), S)
