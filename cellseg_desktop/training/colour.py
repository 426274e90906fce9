"""Other stains, cameras and lenses, applied to a batch of pictures on its own device."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

# Optical density of haematoxylin and eosin (Ruifrok and Johnston 2001), and a third direction for the rest.
_STAINS = torch.tensor([[0.65, 0.70, 0.29], [0.07, 0.99, 0.11], [0.27, 0.57, 0.78]])


@dataclass(frozen=True)
class ColourChange:
    """The reach of each change. Those for factors are natural logarithms: 0.4 reaches from 0.67 to 1.5 times."""

    density: float = 0.4  # of all stains together
    stain: float = 0.35  # of each against the others
    mixing: float = 0.1  # of the colour channels, in optical density
    saturation: float = 0.35
    gamma: float = 0.25
    cast: float = 0.08  # white balance
    darkest_white: float = 0.55
    blur: float = 1.1  # sigma in pixels
    noise: float = 0.03


def recolour(pictures: Tensor, change: ColourChange, white: Tensor | None = None) -> Tensor:
    """Change each of these pictures, (N, 3, H, W) from 0 to 1, in its own way.

    `white` (N, 3) is each picture's blank glass. Where it is given, dark pictures are also brightened.
    """
    count, device = len(pictures), pictures.device
    strength = torch.rand(count, 1, 1, device=device).mul(1.6).clamp(max=1)  # some pictures stay near their own look

    def spread(reach: float, rows: int = 1, columns: int = 1) -> Tensor:
        return (torch.rand(count, rows, columns, device=device) * 2 - 1) * reach * strength

    def sometimes(chance: float) -> Tensor:
        return (torch.rand(count, 1, 1, device=device) < chance) * torch.rand(count, 1, 1, device=device)

    glass = torch.ones(count, 3, 1, device=device) if white is None else white[..., None].clamp(min=0.2)
    density = -torch.log(pictures.flatten(2).clamp(min=0.01) / glass)
    stains = _STAINS.T.to(device, non_blocking=True)
    unmix = torch.linalg.inv(_STAINS.T).to(device, non_blocking=True)
    identity = torch.eye(3, device=device)
    restain = (stains * (spread(change.stain, 1, 3) * torch.linspace(1, 0.6, 3, device=device)).exp()) @ unmix
    saturate = torch.lerp(torch.full_like(restain, 1 / 3), identity.expand_as(restain), spread(change.saturation).exp())
    mix = (identity + spread(change.mixing, 3, 3)) @ saturate @ restain * spread(change.density).exp()
    exposure = 1 - sometimes(0.3) * (1 - change.darkest_white)
    new_glass = torch.where(sometimes(0.55) > 0, exposure, glass) * spread(change.cast, 3).exp()
    light = (torch.exp(-(mix @ density)) * new_glass).clamp(0, 1) ** spread(change.gamma).exp()
    light = light.view_as(pictures)
    blurred = _blurred(light, 0.3 + torch.rand(count, device=device) * max(change.blur - 0.3, 0))
    light = torch.lerp(light, blurred, ((sometimes(0.35) * 3).clamp(max=1) - sometimes(0.2))[..., None])  # or sharper
    return (light + torch.randn_like(light) * (sometimes(0.5) * change.noise)[..., None]).clamp(0, 1)


def _blurred(pictures: Tensor, sigma: Tensor) -> Tensor:
    taps = torch.exp(-0.5 * (torch.arange(-3, 4, device=sigma.device) / sigma[:, None]) ** 2)
    taps = (taps / taps.sum(1, keepdim=True)).repeat_interleave(3, 0)
    planes = functional.pad(pictures.flatten(0, 1)[None], (3, 3, 3, 3), mode="replicate")
    planes = functional.conv2d(planes, taps[:, None, None, :], groups=len(taps))
    return functional.conv2d(planes, taps[:, None, :, None], groups=len(taps)).view_as(pictures)
