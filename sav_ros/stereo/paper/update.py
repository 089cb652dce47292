"""One refinement: correlate at the current disparity, attend, and step the 3-D GRU."""

from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from sav_ros.stereo.paper.attention import SpaceAttention, TimeAttention
from sav_ros.stereo.paper.correlation import CHANNELS, correlate, warp
from sav_ros.stereo.paper.layers import FRAMES, ROWS, ClipConv, Conv, in_chunks, mlp


class MotionEncoder(nn.Module):
    """Correlation and disparity to `width` channels, frame by frame."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.compress = mlp(CHANNELS, 2 * width, width)
        self.correlation = _rectified(Conv(width, 2 * width, 1), Conv(2 * width, 3 * width // 2, 3))
        self.flow = _rectified(Conv(2, width, 7), Conv(width, width // 2, 3))
        self.joint = _rectified(Conv(2 * width, width - 2, 3))

    def forward(self, correlation: Tensor, disparity: Tensor) -> Tensor:
        # Nothing bounds the products, so they could overflow half precision.
        with torch.autocast(correlation.device.type, enabled=False):
            compressed = self.compress(correlation)
        # The weights are shaped for optical flow, whose vertical part is held at zero.
        flow = functional.pad(disparity, (0, 1))
        both = torch.cat([self.correlation(compressed), self.flow(flow)], -1)
        return torch.cat([self.joint(both), flow], -1)


def _rectified(*layers: nn.Module) -> nn.Sequential:
    return nn.Sequential(*(part for layer in layers for part in (layer, nn.ReLU(inplace=True))))


class AxisGru(nn.Module):
    """A convolutional GRU along one axis. With `wide`, its gates look through that kernel first."""

    def __init__(
        self, width: int, kernel: tuple[int, int, int], wide: tuple[int, int, int] | None = None
    ) -> None:
        super().__init__()

        def gate() -> nn.Module:
            if wide is None:
                return ClipConv(3 * width, width, kernel)
            return nn.Sequential(
                ClipConv(3 * width, width, wide), nn.GELU(), ClipConv(width, width, kernel)
            )

        self.update, self.reset = gate(), gate()
        self.candidate = ClipConv(3 * width, width, kernel)

    def forward(self, hidden: Tensor, evidence: Tensor) -> Tensor:
        both = torch.cat([hidden, evidence], -1)
        update, reset = self.update(both).sigmoid_(), self.reset(both).sigmoid_()
        candidate = self.candidate(torch.cat([reset * hidden, evidence], -1)).tanh_()
        return hidden + update * (candidate - hidden)


class UpdateBlock(nn.Module):
    """Shared by every iteration at every scale."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.motion = MotionEncoder(width)
        self.over_time = TimeAttention(2 * width)
        self.over_space = SpaceAttention(2 * width)
        self.gru_x = AxisGru(width, (1, 1, 5), wide=(1, 1, 15))
        self.gru_y = AxisGru(width, (1, 5, 1))
        self.gru_t = AxisGru(width, (5, 1, 1))
        self.head = nn.Sequential(
            ClipConv(width, 2 * width, (3, 3, 3)),
            nn.ReLU(inplace=True),
            ClipConv(2 * width, 2, (3, 3, 3)),
        )

    def forward(
        self,
        hidden: Tensor,
        disparity: Tensor,
        views: tuple[Tensor, Tensor, Tensor],
        patch: tuple[int, int],
    ) -> tuple[Tensor, Tensor]:
        """The next hidden state and disparity. `views` is left, right and context features."""
        hidden = self._remembered(hidden, self._evidence(disparity, views, patch))
        return hidden, disparity + self.head(hidden)[..., :1]

    def _evidence(
        self, disparity: Tensor, views: tuple[Tensor, Tensor, Tensor], patch: tuple[int, int]
    ) -> Tensor:
        evidence = in_chunks(partial(self._observed, patch), FRAMES, disparity, *views)
        evidence = in_chunks(self.over_time, ROWS, evidence)
        return in_chunks(self.over_space, FRAMES, evidence)

    def _observed(
        self,
        patch: tuple[int, int],
        disparity: Tensor,
        left: Tensor,
        right: Tensor,
        context: Tensor,
    ) -> Tensor:
        correlation = correlate(left, warp(right, disparity), patch)
        return torch.cat([context, self.motion(correlation, disparity)], -1)

    def _remembered(self, hidden: Tensor, evidence: Tensor) -> Tensor:
        for gru, axis in ((self.gru_x, FRAMES), (self.gru_y, FRAMES), (self.gru_t, ROWS)):
            hidden = in_chunks(gru, axis, hidden, evidence)
        return hidden
