"""Temporal convex upsampling: each fine pixel is a weighted mean of 27 coarse ones."""

from torch import Tensor, nn
from torch.nn import functional

from sav_ros.stereo.paper.layers import FRAMES, ClipConv, in_chunks

FACTOR = 4
_NEIGHBOURS = 3 * 3 * 3


class ConvexUpsampler(nn.Module):
    """The neighbours are 3 x 3 in frames t - 1, t and t + 1; the GRU's state weights them."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.look = ClipConv(width, 2 * width, (3, 3, 3))
        self.weigh = ClipConv(2 * width, _NEIGHBOURS * FACTOR**2, (1, 1, 1))

    def forward(self, hidden: Tensor, disparity: Tensor) -> Tensor:
        """B x T x H x W x 1 to FACTOR times the size, in the finer pixels."""
        around = functional.pad(FACTOR * disparity[..., 0], (1,) * 6)
        neighbours = around.unfold(1, 3, 1).unfold(2, 3, 1).unfold(3, 3, 1).flatten(4)
        return in_chunks(self._mixed, FRAMES, self.look(hidden).relu_(), neighbours)

    def _mixed(self, features: Tensor, neighbours: Tensor) -> Tensor:
        scores = self.weigh(features).float().unflatten(-1, (_NEIGHBOURS, FACTOR, FACTOR)) / 4
        cells = (scores.softmax(4) * neighbours[..., None, None]).sum(4)
        return cells.transpose(3, 4).flatten(4, 5).flatten(2, 3)[..., None]
