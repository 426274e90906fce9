"""The network that names a cell: a timm backbone, and one linear layer that is easy to refit."""

import timm
from torch import Tensor, nn

from cellseg_desktop.segmentation.cell_crops import CROP_PX

_MEAN_LEVEL, _LEVEL_SPREAD = 114.0, 58.0  # of the photographs that the backbones were pretrained on


class CellClassifier(nn.Module):
    """From uint8 crops (N, CROP_PX, CROP_PX, 3) to class logits and embeddings, where logits = head(embeddings)."""

    input_size = CROP_PX

    def __init__(self, backbone: str, classes: int) -> None:
        super().__init__()
        if ":" in backbone:  # a card must not make timm read a folder or a hub
            raise ValueError(f"{backbone} is not a plain timm backbone")
        self.backbone = timm.create_model(backbone, num_classes=0)
        self.head = nn.Linear(self.backbone.head_hidden_size, classes)  # type: ignore[arg-type]

    def forward(self, rgb: Tensor) -> tuple[Tensor, Tensor]:
        pictures = (rgb.permute(0, 3, 1, 2).to(self.head.weight.dtype) - _MEAN_LEVEL) / _LEVEL_SPREAD
        embeddings = self.backbone(pictures)
        return self.head(embeddings), embeddings
