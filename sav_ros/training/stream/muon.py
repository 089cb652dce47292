"""Muon (Jordan et al., 2024) for convolutions, stepping about the mean of their inputs.

torch's own takes only matrices, and always works in bfloat16, which most CPUs must emulate.

A ReLU's outputs are never negative, so a plain step shifts all of the next layer's sums one way.
That is noise, and it can switch a whole layer off for good. Here the bias takes the shift back.
"""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor, distributed, nn
from torch.optim import Optimizer

_MOMENTUM, _DECAY = 0.95, 0.04
_QUINTIC, _ROUNDS = (3.4445, -4.775, 2.0315), 5
_ADAM_SPREAD = 0.2


class Muon(Optimizer):
    """Steps along each kernel's orthogonalised momentum, as far as AdamW would at that rate.

    The layers' biases need an optimiser of their own.
    """

    def __init__(self, layers: Sequence[nn.Conv2d], rate: float, dtype: torch.dtype) -> None:
        super().__init__([layer.weight for layer in layers], {"lr": rate})
        self._layers, self._dtype = layers, dtype
        widths = [layer.in_channels for layer in layers]
        self._all_means = torch.zeros(sum(widths), device=layers[0].weight.device)
        self._means = self._all_means.split(widths)
        for layer, mean in zip(layers, self._means, strict=True):
            layer.register_forward_pre_hook(partial(_follow_mean, mean))

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        if distributed.is_initialized():
            distributed.all_reduce(self._all_means.div_(distributed.get_world_size()))
        for layer, mean in zip(self._layers, self._means, strict=True):
            self._step(layer.weight, layer.get_parameter("bias"), mean)

    def _step(self, kernel: Tensor, bias: Tensor, mean: Tensor) -> None:
        assert kernel.grad is not None and bias.grad is not None
        cells = kernel.permute(0, 2, 3, 1)
        gradient = (kernel.grad.permute(0, 2, 3, 1) - bias.grad.view(-1, 1, 1, 1) * mean).flatten(1)
        if not (state := self.state[kernel]):
            state["momentum_buffer"] = torch.zeros_like(gradient)
        momentum = state["momentum_buffer"].lerp_(gradient, 1 - _MOMENTUM)
        direction = _orthogonalised(gradient.lerp(momentum, _MOMENTUM).to(self._dtype))
        length = _ADAM_SPREAD * max(gradient.shape) ** 0.5
        change = (cells * _DECAY).add_(direction.reshape(cells.shape), alpha=length)
        cells.sub_(change.mul_(self.param_groups[0]["lr"]))
        bias.add_((change * mean).sum((1, 2, 3)))


def _follow_mean(mean: Tensor, _: nn.Module, inputs: tuple[Tensor]) -> None:
    if torch.is_grad_enabled():
        cells = inputs[0].detach().permute(0, 2, 3, 1)[:, ::3, ::3]
        mean.lerp_(cells.mean((0, 1, 2), dtype=torch.float32), 1 - _MOMENTUM)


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
