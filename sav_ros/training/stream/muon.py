"""Muon (Jordan et al., 2024) for convolutions.

torch's own takes only matrices, and always works in bfloat16, which most CPUs must emulate.
"""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim import Optimizer

_MOMENTUM, _DECAY = 0.95, 0.04
_QUINTIC, _ROUNDS = (3.4445, -4.775, 2.0315), 5
_ADAM_SPREAD = 0.2


class Muon(Optimizer):
    """Steps along each kernel's orthogonalised momentum, as far as AdamW would at that rate."""

    def __init__(self, kernels: Iterable[Tensor], rate: float, dtype: torch.dtype) -> None:
        super().__init__(kernels, {"lr": rate})
        self._dtype = dtype

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for kernel in group["params"]:
            cells = kernel.permute(0, 2, 3, 1)
            gradient = kernel.grad.permute(0, 2, 3, 1).flatten(1)
            if not (state := self.state[kernel]):
                state["momentum_buffer"] = torch.zeros_like(gradient)
            momentum = state["momentum_buffer"].lerp_(gradient, 1 - _MOMENTUM)
            direction = _orthogonalised(gradient.lerp(momentum, _MOMENTUM).to(self._dtype))
            length = group["lr"] * _ADAM_SPREAD * max(gradient.shape) ** 0.5
            cells.mul_(1 - group["lr"] * _DECAY).sub_(direction.reshape(cells.shape), alpha=length)


def _orthogonalised(matrix: Tensor) -> Tensor:
    """With its singular values brought near 1, by Newton-Schulz rounds."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(_ROUNDS):
        gram = matrix @ matrix.T
        terms = torch.addmm(gram, gram, gram, beta=_QUINTIC[1], alpha=_QUINTIC[2])
        matrix = torch.addmm(matrix, terms, matrix, beta=_QUINTIC[0])
    return matrix
