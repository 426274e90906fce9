"""The bar that follows a count."""

from collections.abc import Callable

from PySide6.QtWidgets import QFrame, QProgressBar

from cellseg_desktop.gui.widgets import button, label, row
from cellseg_desktop.jobs.progress import Progress


class ProgressStrip(QFrame):
    def __init__(self, cancel: Callable[[], object]) -> None:
        super().__init__()
        self.stage, self.details = label(role="heading"), label(role="muted")
        self.details.setMinimumWidth(self.fontMetrics().horizontalAdvance("88%  ·  88 min left  ·  on CUDA") + 20)
        self._bar = QProgressBar()
        self._bar.setAccessibleName("Progress of the count")
        self._bar.setFixedWidth(160)
        self.cancel = button("Cancel", cancel)
        self.cancel.setToolTip("Stop, and keep the cells found so far")
        self.setLayout(row(self.stage, self._bar, self.details, self.cancel, spacing=2))
        self.hide()

    def show_progress(self, progress: Progress) -> None:
        self.stage.setText(f"{progress.stage}…")
        self._bar.setRange(0, progress.total)
        self._bar.setValue(progress.done)
        self.details.setText(pace_text(progress))
        self.show()


def pace_text(progress: Progress) -> str:
    share = f"{100 * progress.done // progress.total}%" if progress.total else ""
    left = "" if progress.seconds_left is None else f"{duration_text(progress.seconds_left)} left"
    device = progress.device and f"on {progress.device.upper()}"
    return "  ·  ".join(filter(None, (share, left, device)))


def duration_text(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"
