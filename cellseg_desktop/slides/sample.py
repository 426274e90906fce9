"""The picture that is shown to someone who has no slide yet."""

from importlib.metadata import distribution
from pathlib import Path


def sample_path() -> Path:
    """The file behind `skimage.data.immunohistochemistry`, found without the slow import of scikit-image."""
    return Path(str(distribution("scikit-image").locate_file("skimage/data/ihc.png")))
