"""AdamW, with Muon's update for the convolutions of networks that learn from scratch."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

_MOMENTUM = 0.95
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)  # Jordan et al. 2024


class Optimiser(torch.optim.AdamW):
    """Each group has a `peak` learning rate. Those marked `orthogonal` move equally far in every direction."""

    def __init__(self, network: nn.Module, rate: Callable[[str], float], weight_decay: float, orthogonal: bool) -> None:
        groups: dict[tuple[float, float, bool], list[Tensor]] = {}
        for name, parameter in network.named_parameters():
            if parameter.requires_grad:
                is_weight = parameter.ndim > 1
                is_hidden = is_weight and parameter.shape[1] > 3 and not name.startswith("head")
                groups.setdefault((rate(name), weight_decay * is_weight, orthogonal and is_hidden), []).append(
                    parameter
                )
        settings = [
            {"params": members, "peak": peak, "weight_decay": decay, "orthogonal": is_orthogonal}
            for (peak, decay, is_orthogonal), members in groups.items()
        ]
        super().__init__(settings, betas=(0.9, 0.98), fused=True)

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"] if group["orthogonal"] else ():
                state = self.state[weight]
                if not state:
                    state.update(step=torch.zeros(()), exp_avg=torch.zeros_like(weight))
                update = weight.grad.lerp(state["exp_avg"].lerp_(weight.grad, 1 - _MOMENTUM), _MOMENTUM)
                weight.mul_(1 - group["lr"] * group["weight_decay"]).sub_(_orthogonal(update), alpha=group["lr"])
                weight.grad = None  # so that AdamW passes it by
        super().step()


def _orthogonal(update: Tensor) -> Tensor:
    """Nearly the update with all singular values equal, at the usual size of AdamW's."""
    a, b, c = _NEWTON_SCHULZ
    matrix = update.flatten(1)
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix.view(update.shape) * (0.2 * max(matrix.shape) ** 0.5)
