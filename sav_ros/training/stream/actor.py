"""Where lessons come from: the network as it stands runs clips through the live kernels."""

from collections.abc import Sequence
from functools import partial
from itertools import cycle

import torch
from numpy.random import Generator
from torch import Tensor

from sav_ros.images import Array
from sav_ros.kernels.workers import Workers
from sav_ros.stereo.stream import layout
from sav_ros.stereo.stream.network import StreamNetwork, from_bytes, to_bytes
from sav_ros.training.frame import Clips
from sav_ros.training.stream.lane import Lane
from sav_ros.training.stream.replay import Lessons


def precision(device: torch.device) -> torch.dtype:
    """The type that the network trains in there."""
    quick = device.type == "cuda" or torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.bfloat16 if quick else torch.float32


def run_stage(network: StreamNetwork, index: int, evidence: Tensor) -> tuple[Tensor, ...]:
    """A stage's outputs, in the precision of its evidence."""
    with torch.autocast(evidence.device.type, torch.bfloat16, evidence.dtype == torch.bfloat16):
        return network.stages[index](evidence)


class Actor:
    """Runs `lanes` clips side by side. `size` is their width and height."""

    def __init__(
        self, network: StreamNetwork, clips: Clips, size: tuple[int, int], lanes: int,
        rng: Generator,
    ) -> None:  # fmt: skip
        self._network, self._device = network, next(network.parameters()).device
        self._stages = network.layout
        self._lanes = [Lane(clips, own, self._stages, *size[::-1]) for own in rng.spawn(lanes)]
        self._workers = Workers(min(torch.get_num_threads(), lanes))
        self._corners = cycle(range(4))

    @torch.no_grad()
    def act(self) -> Lessons:
        """Take every lane's next frame through the cascade.

        For stage i, `evidence{i}` lacks the coarser stage's features, which `parents{i}` indexes.
        The other lessons are a lane's maps, as B x K x h x w.
        """
        lanes, each, lessons = self._lanes, self._workers.each, {}
        each(*(lane.advance for lane in lanes))
        for index, stage in enumerate(self._stages):
            codes = self._batch(each(*(partial(lane.ask, index) for lane in lanes)))
            outputs = run_stage(self._network, index, from_bytes(codes, precision(self._device)))
            answers = zip(lanes, *(out.cpu().numpy() for out in to_bytes(outputs)), strict=True)
            maps = each(*(partial(lane.answer, index, *row) for lane, *row in answers))
            lessons[f"choice{index}"] = self._batch(maps)
            lessons[f"evidence{index}"] = codes[..., : -stage.carried] if index else codes
            if index:
                lessons[f"parents{index}"] = self._batch([lane.parents for lane in lanes])
        # One pixel of each cell teaches nearly as much as all four, for a quarter of the work.
        corner = next(self._corners)
        lessons["corner"] = torch.full((len(lanes),), corner, device=self._device)
        lessons["refined"] = self._batch([lane.refined_pixels(corner) for lane in lanes])
        if layout.can_skip(self._stages):
            lessons["smooth"] = self._batch([lane.smooth_pixels(corner) for lane in lanes])
        return lessons

    def _batch(self, arrays: Sequence[Array]) -> Tensor:
        return torch.stack([torch.from_numpy(each).to(self._device) for each in arrays])
