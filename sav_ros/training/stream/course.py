"""How the stream network learns: each batch lane is a running clip, fed by the live kernels."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import cycle

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.optim import AdamW, Muon, Optimizer

from sav_ros.images import Array
from sav_ros.kernels.workers import Workers
from sav_ros.stereo.stream import layout
from sav_ros.stereo.stream.cascade import Cascade
from sav_ros.stereo.stream.choice import pool
from sav_ros.stereo.stream.network import StreamNetwork, doubled, from_bytes, to_bytes
from sav_ros.training.frame import Clips, Frame
from sav_ros.training.settings import TrainingSettings
from sav_ros.training.stream import loss

_RATE = 2e-3
_STAGE_WEIGHTS = 0.35, 0.5, 0.7
_CUT_SHARE = 0.15
# What a change costs beside an error where depth held still, by stride. More, and errors freeze.
_STILLNESS = {8: 0.1, 4: 0.1, 2: 0.12, 1: 0.3}


class _Lane:
    """One clip after another through one cascade. Maps are keyed by stride."""

    def __init__(self, clips: Clips, rng: Generator, height: int, width: int) -> None:
        self.cascade = Cascade(height, width, Workers(1))
        self.truth: dict[int, Array] = {}
        self._clips, self._rng = clips, rng
        self._frames: Iterator[Frame] = iter(())

    def advance(self) -> None:
        frame, before = next(self._frames, None), self.truth
        if frame is None:
            self._frames = self._clips(self._rng, 0)
            frame, before = next(self._frames), {}
            self.cascade.search(*frame.search)
            if self._rng.random() > _CUT_SHARE:
                self.cascade.memory.forget()
        self.cascade.begin(frame.left, frame.right)
        self.hopeless, self.truth = frame.hopeless, {1: frame.truth}
        for level in reversed(self.cascade.levels):
            stride = level.stage.stride
            self.truth[stride] = np.empty_like(level.disparity)
            pool(self.truth[stride // 2], self.truth[stride], level.stage.window)
        if not self.cascade.memory.usable:
            before = {}
        self.stillness = {
            stride: (np.abs(now - before.get(stride, np.nan)) < 0.1)
            * np.float32(_STILLNESS[stride])
            for stride, now in self.truth.items()
        }

    def at(self, corner: int) -> list[Array]:
        """The last result and this one, truth, stillness and hopelessness, at one pixel a cell."""
        pixels, memory = np.s_[corner // 2 :: 2, corner % 2 :: 2], self.cascade.memory
        past = memory.disparity[pixels] if memory.usable else self.cascade.levels[-1].disparity
        maps = self.cascade.disparity, self.truth[1], self.stillness[1], self.hopeless
        return [past, *(each[pixels] for each in maps)]


class StreamCourse:
    """The stream network with its data, loss and optimisers."""

    def __init__(
        self, network: StreamNetwork, settings: TrainingSettings, clips: Clips, rng: Generator,
        device: torch.device,
    ) -> None:  # fmt: skip
        self.network = network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        size = settings.height, settings.width
        self._lanes = [_Lane(clips, lane, *size) for lane in rng.spawn(settings.batch)]
        self._workers = Workers(min(torch.get_num_threads(), settings.batch))
        self._device, self._corners = device, cycle(range(4))
        quick = device.type == "cuda" or torch.cpu.get_capabilities().get("avx512_bf16", False)
        self._dtype = torch.bfloat16 if quick else torch.float32
        fuse = partial(torch.compile, dynamic=False, disable=not settings.compile)
        self._stage_loss = fuse(loss.stage_loss)
        self._output_loss = fuse(loss.output_loss)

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
        total, features = torch.zeros((), device=self._device), None
        for index, stage in enumerate(layout.STAGES):
            codes = self._batch(each(*(partial(lane.cascade.ask, index) for lane in lanes)))
            if features is None:
                evidence = from_bytes(codes, self._dtype)
            else:
                own = from_bytes(codes[..., : -stage.carried], self._dtype)
                evidence = torch.cat([own, doubled(features)], 1)
            with torch.autocast(self._device.type, torch.bfloat16, self._dtype == torch.bfloat16):
                outputs = self.network.stages[index](evidence)
            answers = (output.cpu().numpy() for output in to_bytes(outputs))
            rows = zip(lanes, *answers, strict=True)
            each(*(partial(lane.cascade.answer, index, *row) for lane, *row in rows))
            scores, features = outputs[0].contiguous().float(), outputs[-1]
            total = total + _STAGE_WEIGHTS[index] * self._stage_loss(
                scores,
                self._batch([lane.cascade.candidates for lane in lanes]),
                self._maps([lane.cascade.levels[index].disparity for lane in lanes]),
                self._maps([lane.truth[stage.stride] for lane in lanes]),
                self._maps([lane.stillness[stage.stride] for lane in lanes]),
                stage.window,
                stage.reach,
            )
        # One pixel of each cell teaches nearly as much as all four, for a quarter of the work.
        corner = next(self._corners)
        half = self._maps([lane.cascade.levels[-1].disparity for lane in lanes])
        previous, *targets = map(self._maps, zip(*(lane.at(corner) for lane in lanes), strict=True))
        inputs = loss.upsampling_inputs(scores, half, previous, corner)
        return total + self._output_loss(*inputs, *targets)

    def _batch(self, arrays: Sequence[Array]) -> Tensor:
        return torch.from_numpy(np.stack(arrays)).to(self._device)

    def _maps(self, maps: Sequence[Array]) -> Tensor:
        return self._batch(maps)[:, None].float()

    def _share_gradients(self, *_: object) -> None:
        for matrix, kernel in zip(self._matrices, self._kernels, strict=True):
            assert kernel.grad is not None
            matrix.grad = _matrix(kernel.grad)


def _matrix(kernel: Tensor) -> Tensor:
    return kernel.permute(0, 2, 3, 1).view(len(kernel), -1)
