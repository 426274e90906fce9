"""The one kind of failure that is shown to the user as it is."""

from os import PathLike


class CellsegError(Exception):
    """A failure that the user can act on. Its text is one line, fit for a dialog or standard error."""


class FileError(CellsegError):
    """A file cannot be used. Its text names the file and the cause."""

    def __init__(self, path: str | PathLike[str], cause: str) -> None:
        super().__init__(path, cause)
        self.path, self.cause = path, cause

    def __str__(self) -> str:
        return f"{self.path}: {' '.join(self.cause.split())}"
