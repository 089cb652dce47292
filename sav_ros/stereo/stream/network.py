"""The stream network: three convolutional stages, each scoring candidates at its own scale.

Each maps evidence, B x channels x h x w, to scores and to features for the next. The look-ups and
blends between them are compiled kernels, so the exported graphs are convolutions and little else.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from sav_ros.stereo.stream.layout import (
    INPUT_STEP,
    OUTPUT_STEP,
    SCORES,
    STAGES,
    ZERO,
    stages_reading,
)
from sav_ros.stereo.stream.weights import FIRST_KERNELS

_EIGHTH, _QUARTER, _HALF = STAGES
WIDTHS = (_EIGHTH.channels, 64, 64, 96), (_QUARTER.channels, 32, 48), (_HALF.channels, 32)
_FAR = 64


def from_bytes(codes: Tensor, dtype: torch.dtype = torch.float32) -> Tensor:
    """Evidence as the kernels write it, B x h x w x C, to the network's input."""
    return codes.permute(0, 3, 1, 2).to(dtype).sub_(ZERO).mul_(INPUT_STEP)


def to_bytes(outputs: tuple[Tensor, ...]) -> list[Tensor]:
    """A stage's scores and features as the kernels read them, B x h x w x C."""
    scaled = (
        x.detach().float() / step
        for x, step in zip(outputs, (OUTPUT_STEP, INPUT_STEP), strict=False)
    )
    return [
        x.add_(ZERO + 0.5).clamp_(0, 255).byte().permute(0, 2, 3, 1).contiguous() for x in scaled
    ]


def doubled(features: Tensor) -> Tensor:
    """Twice the height and width, by repeating cells."""
    # Spelled as two copies, which ONNX Runtime does several times faster than its Resize.
    cells = features.permute(0, 2, 3, 1)
    batch, height, width, channels = cells.shape
    rows = torch.cat([cells, cells], 3).reshape(batch, height, 1, -1)
    return (
        torch.cat([rows, rows], 3)
        .reshape(batch, 2 * height, 2 * width, channels)
        .permute(0, 3, 1, 2)
    )


def _layer(
    inputs: int, outputs: int, size: int = 3, stride: int = 1, gap: int = 1
) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, size, stride, size // 2 * gap, gap)
    nn.init.kaiming_normal_(convolution.weight)
    return nn.Sequential(convolution, nn.ReLU(inplace=True))


class _Hourglass(nn.Module):
    """A U-Net with one width a scale. It returns the first width at the input's size.

    At its coarsest, `far` channels can look across the image through dilated kernels.
    """

    def __init__(self, width: int, *coarser: int, far: int = 0) -> None:
        super().__init__()
        self.before, self.after = _layer(width, width), _layer(width, width)
        self.below = self.across = None
        if coarser:
            down, up = _layer(width, coarser[0], stride=2), nn.Conv2d(coarser[0], width, 1)
            nn.init.zeros_(up.weight)  # or training would silence the branch before it is of use
            self.below = nn.Sequential(down, _Hourglass(*coarser, far=far), up)
        elif far:
            looks = _layer(width, far, gap=2), _layer(far, far, gap=3), _layer(far, far)
            self.across = nn.Sequential(*looks, nn.Conv2d(far, width, 1))

    def forward(self, x: Tensor) -> Tensor:
        x = self.before(x)
        if self.across is not None:
            x = x + self.across(x)
        return self.after(x if self.below is None else x + doubled(self.below(x)))


class _Stage(nn.Module):
    def __init__(self, channels: int, *widths: int, far: int = 0) -> None:
        super().__init__()
        self.body = nn.Sequential(_layer(channels, widths[0], 1), _Hourglass(*widths, far=far))
        self.scores = nn.Conv2d(widths[0], SCORES, 1)
        nn.init.normal_(self.scores.weight, std=0.01)

    def forward(self, evidence: Tensor) -> tuple[Tensor, ...]:
        return (self.scores(self.body(evidence)),)


class _FeedingStage(_Stage):
    def __init__(self, channels: int, carried: int, *widths: int) -> None:
        super().__init__(channels, *widths)
        self.features = nn.Conv2d(widths[0], carried, 1)

    def forward(self, evidence: Tensor) -> tuple[Tensor, ...]:
        x = self.body(evidence)
        return self.scores(x), self.features(x).clamp(-2, 2)


class _RecurrentStage(_Stage):
    """Its features are a gated memory: the next stage reads them, and so does the next frame."""

    def __init__(self, channels: int, carried: int, *widths: int, far: int) -> None:
        super().__init__(channels, *widths, far=far)
        self.gate, self.proposal = (
            nn.Conv2d(widths[0], carried, 1),
            nn.Conv2d(widths[0], carried, 1),
        )

    def forward(self, evidence: Tensor) -> tuple[Tensor, ...]:
        x, memory = self.body(evidence), evidence[:, -self.gate.out_channels :]
        change = 2 * self.proposal(x).tanh() - memory
        return self.scores(x), memory + self.gate(x).sigmoid() * change


class StreamNetwork(nn.Module):
    """`stages[i]` serves `layout[i]`."""

    def __init__(self, widths: Sequence[Sequence[int]] = WIDTHS, far: int = _FAR) -> None:
        """For each stage, its input channels and then its width at each scale."""
        super().__init__()
        (first, *coarse), (second, *middle), last = widths
        self.layout = stages_reading(first)
        self.stages = nn.ModuleList(
            [
                _RecurrentStage(first, _EIGHTH.carried, *coarse, far=far),
                _FeedingStage(second, _HALF.carried, *middle),
                _Stage(*last),
            ]
        )

    @classmethod
    def holding(cls, tensors: Mapping[str, Any]) -> "StreamNetwork":
        """The network with these weights, which may be NumPy arrays, and of their widths."""
        widths = []
        for index in range(len(STAGES)):
            own = {k: v.shape for k, v in tensors.items() if k.startswith(f"stages.{index}.")}
            scales = sorted((k for k in own if k.endswith("before.0.weight")), key=len)
            widths.append([own[FIRST_KERNELS[index]][1], *(own[name][0] for name in scales)])
        far = sum(len(v) for k, v in tensors.items() if k.endswith("across.0.0.weight"))
        network = cls(widths, far)
        network.load_state_dict({name: torch.as_tensor(value) for name, value in tensors.items()})
        return network
