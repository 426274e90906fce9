"""The bar that follows a count."""

from collections.abc import Callable

from PySide6.QtWidgets import QFrame, QProgressBar

from cellseg_desktop.gui.widgets import button, label, row
from cellseg_desktop.jobs.progress import Progress


class ProgressStrip(QFrame):
    def __init__(self, cancel: Callable[[], object]) -> None:
        super().__init__()
        self.setProperty("role", "bar")
        self.stage, self.details = label(role="heading"), label(role="muted")
        self.details.setMinimumWidth(300)
        self._bar = QProgressBar()
        self._bar.setAccessibleName("Progress of the count")
        self.cancel = button("Cancel", cancel)
        self.cancel.setToolTip("Stop, and keep the cells found so far")
        layout = row(self.stage, self._bar, self.details, self.cancel, spacing=14)
        layout.setContentsMargins(14, 5, 10, 5)
        self.setLayout(layout)
        self.hide()

    def show_progress(self, progress: Progress) -> None:
        self.stage.setText(f"{progress.stage}…")
        self._bar.setRange(0, progress.total)
        self._bar.setValue(progress.done)
        share = f"{100 * progress.done // progress.total}%" if progress.total else ""
        left = "" if progress.seconds_left is None else f"{duration_text(progress.seconds_left)} left"
        device = progress.device and f"on {progress.device.upper()}"
        self.details.setText("  ·  ".join(filter(None, (share, left, device))))
        self.show()


def duration_text(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"
