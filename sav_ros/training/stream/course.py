"""How the stream network learns: each batch lane is a running clip, fed by the live kernels."""

from collections.abc import Sequence
from functools import partial
from itertools import cycle

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn.functional import pixel_shuffle
from torch.optim import AdamW, Muon, Optimizer

from sav_ros.images import Array
from sav_ros.kernels.workers import Workers
from sav_ros.stereo.stream import layout
from sav_ros.stereo.stream.network import StreamNetwork, from_bytes, to_bytes
from sav_ros.stereo.stream.weights import FIRST_KERNELS
from sav_ros.training.frame import Clips
from sav_ros.training.settings import TrainingSettings
from sav_ros.training.stream import loss
from sav_ros.training.stream.lane import Lane

_RATE = 2e-3
_STAGE_WEIGHTS = 0.4, 0.9, 0.35
_OUTPUT_WEIGHT, _SMOOTH_CONFIDENCE_WEIGHT, _CONFIDENCE_WEIGHT = 0.5, 1.2, 0.7


class StreamCourse:
    """The stream network with its data, loss and optimisers."""

    def __init__(
        self, network: StreamNetwork, settings: TrainingSettings, clips: Clips, rng: Generator,
        device: torch.device,
    ) -> None:  # fmt: skip
        self.network = network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        size = settings.height, settings.width
        self._stages = layout.stages_reading(network.state_dict()[FIRST_KERNELS[0]].shape[1])
        self._lanes = [Lane(clips, lane, self._stages, *size) for lane in rng.spawn(settings.batch)]
        self._workers = Workers(min(torch.get_num_threads(), settings.batch))
        self._device, self._corners = device, cycle(range(4))
        quick = device.type == "cuda" or torch.cpu.get_capabilities().get("avx512_bf16", False)
        self._dtype = torch.bfloat16 if quick else torch.float32
        fuse = partial(torch.compile, dynamic=False, disable=not settings.compile)
        self._stage_loss = fuse(loss.stage_loss)
        self._output_loss = fuse(loss.output_loss)
        self._confidence_loss = fuse(loss.confidence_loss)

        # Muon takes matrices, so it gets views of the kernels. It suits hidden layers only.
        layers = [m for stage in self.network.stages for m in stage.body.modules()]
        self._kernels = [layer.weight for layer in layers if isinstance(layer, nn.Conv2d)]
        self._matrices = [_matrix(kernel.data) for kernel in self._kernels]
        rest = [p for p in self.network.parameters() if all(p is not k for k in self._kernels)]
        muon = Muon(self._matrices, _RATE, weight_decay=0.04, adjust_lr_fn="match_rms_adamw")
        muon.register_step_pre_hook(self._share_gradients)
        self.optimizers: list[Optimizer] = [muon, AdamW(rest, _RATE, (0.9, 0.98), fused=True)]

    def rate(self, progress: float) -> float:
        """The learning rate's factor: level, then falling in a straight line."""
        return min(1.0, (1 - progress) / 0.7)

    def loss(self) -> Tensor:
        """Take every lane's next frame through the cascade."""
        lanes, each = self._lanes, self._workers.each
        each(*(lane.advance for lane in lanes))
        total, features, all_scores = torch.zeros((), device=self._device), None, []
        for index, stage in enumerate(self._stages):
            codes = self._batch(each(*(partial(lane.ask, index) for lane in lanes)))
            if features is None:
                evidence = from_bytes(codes, self._dtype)
            else:
                own = from_bytes(codes[..., : -stage.carried], self._dtype)
                evidence = torch.cat([own, self._carried(features, own)], 1)
            with torch.autocast(self._device.type, torch.bfloat16, self._dtype == torch.bfloat16):
                outputs = self.network.stages[index](evidence)
            answers = (output.cpu().numpy() for output in to_bytes(outputs))
            rows = zip(lanes, *answers, strict=True)
            lessons = each(*(partial(lane.answer, index, *row) for lane, *row in rows))
            scores, features = outputs[0].contiguous().float(), outputs[-1]
            all_scores.append(scores)
            stage_loss = self._stage_loss(scores, *self._maps(lessons), stage.window, stage.reach)
            total = total + _STAGE_WEIGHTS[index] * stage_loss
        # One pixel of each cell teaches nearly as much as all four, for a quarter of the work.
        corner = next(self._corners)
        logits, trust = loss.upsampling_logits(scores, corner)
        lessons = [lane.refined_pixels(corner) for lane in lanes]
        candidates, chosen, truth, stillness, *judging = self._maps(lessons)
        total = total + _OUTPUT_WEIGHT * self._output_loss(
            logits, candidates, chosen, truth, stillness
        )
        total = total + _CONFIDENCE_WEIGHT * self._confidence_loss(trust, chosen, truth, *judging)
        if layout.can_skip(self._stages):
            trust = pixel_shuffle(all_scores[1].narrow(1, layout.SMOOTH_CONFIDENCE, 4), 2)
            judged = self._maps([lane.smooth_pixels(corner) for lane in lanes])
            total = total + _SMOOTH_CONFIDENCE_WEIGHT * self._confidence_loss(trust, *judged)
        return total

    def _carried(self, features: Tensor, like: Tensor) -> Tensor:
        """The coarser stage's features at the cells that the lanes last asked about."""
        batch, channels, height, width = features.shape
        rows, columns = np.divmod(np.stack([lane.cells for lane in self._lanes]), 2 * width)
        cells = (np.arange(batch)[:, None, None] * height + rows // 2) * width + columns // 2
        flat = features.permute(0, 2, 3, 1).reshape(-1, channels)
        picked = flat.index_select(0, torch.from_numpy(cells.ravel()).to(self._device))
        return picked.view(batch, *like.shape[2:], channels).permute(0, 3, 1, 2)

    def _batch(self, arrays: Sequence[Array]) -> Tensor:
        return torch.from_numpy(np.stack(arrays)).to(self._device)

    def _maps(self, lessons: Sequence[Sequence[Array]]) -> list[Tensor]:
        """Each lane's maps, h x w or K x h x w, as batches of B x K x h x w."""
        batches = (self._batch(maps).float() for maps in zip(*lessons, strict=True))
        return [batch if batch.ndim == 4 else batch[:, None] for batch in batches]

    def _share_gradients(self, *_: object) -> None:
        for matrix, kernel in zip(self._matrices, self._kernels, strict=True):
            assert kernel.grad is not None
            matrix.grad = _matrix(kernel.grad)


def _matrix(kernel: Tensor) -> Tensor:
    return kernel.permute(0, 2, 3, 1).view(len(kernel), -1)
