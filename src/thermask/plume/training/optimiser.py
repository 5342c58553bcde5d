"""Muon: momentum whose matrix steps are orthogonalised. It learns far more than Adam per sample.

PyTorch's own takes no convolution kernels, and works in bfloat16, which most CPUs emulate slowly.
"""

import torch
from torch import Tensor, nn


def _orthogonalised(step: Tensor) -> Tensor:
    """Newton-Schulz iteration that brings all singular values near 1."""
    matrix = step.flatten(1) / (step.norm() + 1e-7)
    for _ in range(4):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * gram @ gram - 4.775 * gram) @ matrix
    return matrix.view(step.shape)


def adam_moments(
    adam: torch.optim.Optimizer, weights: dict[str, nn.Parameter]
) -> dict[str, Tensor]:
    """Give Adam its state now and not at its first step, and return that by name."""
    named: dict[str, Tensor] = {}
    for name, weight in weights.items():
        moments = {key: torch.zeros_like(weight) for key in ("exp_avg", "exp_avg_sq")}
        adam.state[weight] = moments = {"step": weight.new_zeros(()), **moments}
        named |= {f"adam.{name}.{key}": value for key, value in moments.items()}
    return named


class Muon:
    """Muon for convolution kernels, and Adam for everything else.

    Attributes:
        state: Named tensors, to be saved and filled in place when training resumes.
    """

    def __init__(self, network: nn.Module) -> None:
        named = dict(network.named_parameters())
        self._kernels = {k: p for k, p in named.items() if p.ndim == 4 and p.shape[-1] > 1}
        others = {k: p for k, p in named.items() if k not in self._kernels}
        self._adam = torch.optim.Adam(others.values(), betas=(0.9, 0.99), fused=True)
        self.state = {f"muon.{k}": p.new_zeros(p.shape) for k, p in self._kernels.items()}
        self.state |= adam_moments(self._adam, others)

    @torch.no_grad()
    def step(self, rate: float) -> None:
        for name, kernel in self._kernels.items():
            if kernel.grad is None:  # the veto, when no sample had a twin
                continue
            momentum = self.state[f"muon.{name}"].lerp_(kernel.grad, 0.07)
            step = _orthogonalised(kernel.grad.lerp(momentum, 0.93).contiguous())
            kernel.mul_(1 - 0.03 * rate).sub_(step, alpha=rate)
        self._adam.param_groups[0]["lr"] = 0.4 * rate
        self._adam.step()
