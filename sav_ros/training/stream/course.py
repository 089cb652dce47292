"""How the stream network learns: actors fill a replay, and batches are drawn from it."""

from contextlib import ExitStack
from functools import partial
from math import ceil
from multiprocessing import parent_process

import cv2
import torch
from numpy.random import Generator
from torch import Tensor, multiprocessing, nn
from torch.nn.functional import pixel_shuffle
from torch.optim import AdamW, Optimizer

from sav_ros.allocator import keep_freed_memory
from sav_ros.errors import SavError
from sav_ros.stereo.stream import layout
from sav_ros.stereo.stream.network import StreamNetwork, from_bytes
from sav_ros.training.frame import Clips
from sav_ros.training.settings import TrainingSettings
from sav_ros.training.stream import loss
from sav_ros.training.stream.actor import Actor, precision, run_stage
from sav_ros.training.stream.muon import Muon
from sav_ros.training.stream.replay import Replay

_RATE = 2e-3
_STAGE_WEIGHTS = 0.4, 0.9, 0.35
_OUTPUT_WEIGHT, _SMOOTH_CONFIDENCE_WEIGHT, _CONFIDENCE_WEIGHT = 0.5, 0.8, 0.5
_PASSED_BACK = 0.35
"""The share of a stage's gradient that the coarser one gets. Confidence's gradient is mostly noise,
and whole it is twice the size of that stage's own."""
_FINE_SHARE = 0.5
"""Of a batch, for the finer stages: they cost the most, and have the least to learn."""
_ACTOR_LANES, _USES, _LEAST_BATCHES = 6, 2, 12


class StreamCourse:
    """The stream network with its data, loss and optimisers. `stack` ends the actors."""

    def __init__(
        self, network: StreamNetwork, settings: TrainingSettings, clips: Clips, rng: Generator,
        device: torch.device, stack: ExitStack,
    ) -> None:  # fmt: skip
        self.network = network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._stages, self._dtype = network.layout, precision(device)
        self._rng, self._batch = rng, settings.batch
        actor = partial(Actor, network, clips, (settings.width, settings.height))
        self._actor = actor(1 if settings.actors else ceil(settings.batch / _USES), rng)
        first = self._actor.act()
        size = max(settings.replay, settings.batch, _ACTOR_LANES * settings.actors)
        self.replay = Replay.like(first, size)
        self.replay.put(first)
        self._processes = []
        for index, own in enumerate(rng.spawn(settings.actors)):
            job = partial(actor, _ACTOR_LANES, own), self.replay, index, settings.actors
            process = multiprocessing.get_context("spawn").Process(target=_act, args=job)
            process.start()
            stack.callback(process.join)
            stack.callback(process.kill)
            self._processes.append(process)
        fuse = partial(torch.compile, dynamic=False, disable=not settings.compile)
        self._stage_loss = fuse(loss.stage_loss)
        self._output_loss = fuse(loss.output_loss)
        self._confidence_loss = fuse(loss.confidence_loss)

        # Muon suits hidden layers only.
        hidden = (module for stage in self.network.stages for module in stage.body.modules())
        layers = [module for module in hidden if isinstance(module, nn.Conv2d)]
        rest = [p for p in self.network.parameters() if all(p is not m.weight for m in layers)]
        muon = Muon(layers, _RATE, self._dtype)
        self.optimizers: list[Optimizer] = [muon, AdamW(rest, _RATE, (0.9, 0.98), fused=True)]

    def rate(self, progress: float) -> float:
        """The learning rate's factor: level, then falling in a straight line."""
        return min(1.0, (1 - progress) / 0.7)

    def loss(self) -> Tensor:
        """On a batch from the replay."""
        self._supply()
        lessons, terms = self.replay.draw(self._rng, self._batch), []
        outputs: tuple[Tensor, ...] = ()
        for index, stage in enumerate(self._stages):
            evidence = from_bytes(lessons[f"evidence{index}"], self._dtype)
            if index:
                features = outputs[-1][: len(evidence)]
                features = features.detach().lerp(features, _PASSED_BACK)
                carried = _carried(features, lessons[f"parents{index}"])
                evidence = torch.cat([evidence, carried], 1)
            outputs = run_stage(self.network, index, evidence)
            scores = outputs[0].contiguous().float()
            choice = self._stage_loss(scores, lessons[f"choice{index}"], stage.window, stage.reach)
            terms.append(_STAGE_WEIGHTS[index] * choice)
            lessons = {
                name: each[: ceil(_FINE_SHARE * self._batch)] for name, each in lessons.items()
            }
            if index == 1 and "smooth" in lessons:
                trust = pixel_shuffle(scores.narrow(1, layout.SMOOTH_CONFIDENCE, 4), 2)
                smooth = self._confidence_loss(trust, lessons["smooth"])
                terms.append(_SMOOTH_CONFIDENCE_WEIGHT * smooth)
        logits, trust = loss.upsampling_logits(scores, lessons["corner"])
        terms.append(_OUTPUT_WEIGHT * self._output_loss(logits, lessons["refined"]))
        terms.append(_CONFIDENCE_WEIGHT * self._confidence_loss(trust, lessons["refined"]))
        return torch.stack(terms).sum()

    def _supply(self) -> None:
        """Act, or else see that the actors do, until there are too many frames to memorise."""
        while True:
            if not self._processes:
                self.replay.put(self._actor.act())
            if not all(process.is_alive() for process in self._processes):
                raise SavError("an actor's process ended; the run resumes from its checkpoint")
            if self.replay.writes.sum() >= _LEAST_BATCHES * self._batch:
                return
            if self._processes:
                self._processes[0].join(0.1)


def _act(make: "partial[Actor]", replay: Replay, index: int, count: int) -> None:
    """An actor's process, which shares the network's weights with its parent."""
    keep_freed_memory()
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    actor, parent = make(), parent_process()
    while parent and parent.is_alive():
        replay.put(actor.act(), index, count)


def _carried(features: Tensor, parents: Tensor) -> Tensor:
    """A coarser stage's features at its cells `parents`, B x h x w."""
    batch, channels, height, width = features.shape
    cells = parents + torch.arange(batch, device=parents.device)[:, None, None] * (height * width)
    picked = features.permute(0, 2, 3, 1).reshape(-1, channels).index_select(0, cells.ravel())
    return picked.view(*parents.shape, channels).permute(0, 3, 1, 2)
