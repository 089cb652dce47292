"""How the paper network learns: the authors' loss, optimiser and schedule, on clips of five."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.optim import AdamW, Optimizer

from sav_ros.images import Array, to_rgb
from sav_ros.stereo.paper.network import StereoAnyVideo
from sav_ros.training.frame import Clips
from sav_ros.training.paper.loss import paper_loss

_FRAMES, _ITERATIONS, _WARM_UP = 5, 10, 0.01


class PaperCourse:
    """The paper network with its data, loss and optimiser."""

    def __init__(
        self,
        network: StereoAnyVideo,
        batch: int,
        clips: Clips,
        rng: Generator,
        device: torch.device,
    ) -> None:
        self.network = network.to(device).train()
        learned = [p for p in network.parameters() if p.requires_grad]
        self.optimizers: list[Optimizer] = [AdamW(learned, 1e-4, weight_decay=1e-5)]
        self._batch, self._clips, self._rng, self._device = batch, clips, rng, device

    def rate(self, progress: float) -> float:
        """The learning rate's factor: up, then down, in straight lines."""
        return min(0.04 + progress / _WARM_UP, 1, (1 - progress) / (1 - _WARM_UP))

    def loss(self) -> Tensor:
        """On fresh clips."""
        frames = [frame for _ in range(self._batch) for frame in self._clips(self._rng, _FRAMES)]
        left = self._stacked([to_rgb(frame.left) for frame in frames]).movedim(-1, 2)
        right = self._stacked([to_rgb(frame.right) for frame in frames]).movedim(-1, 2)
        truth = self._stacked([frame.truth for frame in frames])
        with torch.autocast(self._device.type, torch.bfloat16, self._device.type == "cuda"):
            predictions = self.network(left, right, _ITERATIONS)
        return paper_loss(predictions, truth, truth.isfinite())

    def _stacked(self, arrays: Sequence[Array]) -> Tensor:
        return torch.from_numpy(np.stack(arrays)).to(self._device).unflatten(0, (-1, _FRAMES))
