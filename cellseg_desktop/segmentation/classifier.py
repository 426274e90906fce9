"""The network that names a cell: a timm backbone, and one linear layer that is easy to refit."""

import timm
from torch import Tensor, nn
from torch.nn import functional

from cellseg_desktop.segmentation.cell_crops import CROP_PX

_MEAN_LEVEL, _LEVEL_SPREAD = 114.0, 58.0  # of the photographs that the backbones were pretrained on


class CellClassifier(nn.Module):
    """From uint8 crops (N, CROP_PX, CROP_PX, 3) to class logits and embeddings, where logits = head(embeddings).

    The backbone sees each crop enlarged to `size` pixels. `options` are passed on to timm.
    """

    input_size = CROP_PX

    def __init__(self, backbone: str, classes: int, size: int = CROP_PX, **options: int) -> None:
        super().__init__()
        # A card must not make timm read a file or the network, as a hub name or a text option could.
        if ":" in backbone or not set(options) <= {"img_size", "depth"}:
            raise ValueError(f"{backbone} with {sorted(options)} is not a plain timm backbone")
        self.size = size
        self.backbone = timm.create_model(backbone, num_classes=0, **options)  # type: ignore[arg-type]
        self.head = nn.Linear(self.backbone.head_hidden_size, classes)  # type: ignore[arg-type]

    def forward(self, rgb: Tensor) -> tuple[Tensor, Tensor]:
        pictures = (rgb.permute(0, 3, 1, 2).to(self.head.weight.dtype) - _MEAN_LEVEL) / _LEVEL_SPREAD
        if self.size != CROP_PX:
            pictures = functional.interpolate(pictures, size=(self.size, self.size), mode="bilinear")
        embeddings = self.backbone(pictures)
        return self.head(embeddings), embeddings
