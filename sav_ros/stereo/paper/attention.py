"""The update block's attention, over time and then over space."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from sav_ros.stereo.paper.layers import Linear, along_time, attend

_HEADS = 8


class TimeAttention(nn.Module):
    """Each pixel attends to itself in the other frames."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.merge = Linear(width, width)
        self.output = Linear(width, width)
        # Training starts from frames that ignore each other.
        nn.init.zeros_(self.output.weight)
        nn.init.zeros_(self.output.bias)

    def forward(self, clip: Tensor) -> Tensor:
        return clip + along_time(self._gathered, clip)

    def _gathered(self, history: Tensor) -> Tensor:
        # The published weights were trained with no query, key or value projection.
        history = self.norm(history)
        return self.output(self.merge(attend(history, history, history, _HEADS)))


class SpaceAttention(nn.Module):
    """Each pixel attends to its whole frame, at a cost linear in the number of pixels."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query, self.key, self.value, self.merge = (
            Linear(width, width, bias=False) for _ in range(4)
        )
        self.message_norm = nn.LayerNorm(width)
        self.mlp = nn.Sequential(
            Linear(2 * width, 2 * width, bias=False),
            nn.ReLU(inplace=True),
            Linear(2 * width, width, bias=False),
        )
        self.output_norm = nn.LayerNorm(width)

    def forward(self, clip: Tensor) -> Tensor:
        pixels = clip.flatten(0, 1).flatten(1, 2)
        message = _linear_attention(self.query(pixels), self.key(pixels), self.value(pixels))
        message = self.message_norm(self.merge(message))
        change = self.output_norm(self.mlp(torch.cat([pixels, message], -1)))
        return clip + change.view(clip.shape)


def _linear_attention(*projections: Tensor) -> Tensor:
    """Queries, keys and values of N x L x C, with elu + 1 in place of the softmax."""
    # Sums over a whole frame would overflow half precision.
    with torch.autocast(projections[0].device.type, enabled=False):
        queries, keys, values = (
            x.float().unflatten(-1, (_HEADS, -1)).transpose(1, 2) for x in projections
        )
        queries, keys = functional.elu(queries) + 1, functional.elu(keys) + 1
        total = queries @ keys.sum(2)[..., None] + 1e-6
        return (queries @ (keys.mT @ values) / total).transpose(1, 2).flatten(2)
