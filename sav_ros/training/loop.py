"""The training loop of both networks: resumable, and data-parallel under `torchrun`."""

import os
import time
from pathlib import Path
from typing import Any, Protocol

import torch
from torch import Tensor, distributed, nn
from torch.optim import Optimizer
from torch.optim.swa_utils import get_ema_multi_avg_fn
from tqdm import tqdm

from sav_ros.training.checkpoint import write_checkpoint
from sav_ros.training.settings import TrainingSettings

_WARM_UP = 100
_SAVE_SECONDS = 60


class Course(Protocol):
    """A network with its data, loss and optimisers."""

    network: Any
    optimizers: list[Optimizer]

    def rate(self, progress: float) -> float:
        """The learning rate's factor when `progress`, 0..1, of the run is done."""

    def loss(self) -> Tensor:
        """The loss on the next batch."""


def rank() -> int:
    """This process's number under `torchrun`, else 0."""
    return int(os.environ.get("RANK", 0))


def train(
    course: Course, settings: TrainingSettings, checkpoint: Path, resumed: dict[str, Any] | None
) -> list[float]:
    """Train up to `settings.steps`, saving every minute. Returns this process's losses."""
    network, optimizers = course.network, course.optimizers
    rates = [group["lr"] * settings.rate for each in optimizers for group in each.param_groups]
    average = {name: value.clone() for name, value in network.state_dict().items()}
    first = 0
    if resumed:
        first = resumed["step"]
        network.load_state_dict(resumed["network"])
        for name, value in average.items():
            value.copy_(resumed["average"][name])
        for optimizer, state in zip(optimizers, resumed["optimizers"], strict=True):
            optimizer.load_state_dict(state)
    learned = {name: p for name, p in network.named_parameters() if p.requires_grad}
    parameters, averages = list(learned.values()), [average[name] for name in learned]

    losses, saved = [], time.monotonic()
    steps = range(first + 1, settings.steps + 1)
    bar = tqdm(steps, total=settings.steps, initial=first, disable=rank() > 0, mininterval=1)
    for step in bar:
        factor = course.rate((step - 1) / settings.steps) * min(1, step / _WARM_UP)
        for group, rate in zip((g for o in optimizers for g in o.param_groups), rates, strict=True):
            group["lr"] = rate * factor
        network.zero_grad()
        loss = course.loss()
        loss.backward()
        _average_gradients(parameters)
        if nn.utils.clip_grad_norm_(parameters, 1.0, foreach=True).isfinite():
            for optimizer in optimizers:
                optimizer.step()
        get_ema_multi_avg_fn(min(0.997, step / (step + 9)))(averages, parameters, None)
        losses.append(loss.item())
        bar.set_postfix(loss=sum(losses[-300:]) / len(losses[-300:]), refresh=False)
        if rank() == 0 and (step == settings.steps or time.monotonic() > saved + _SAVE_SECONDS):
            state = {"model": settings.model, "step": step}
            state |= {"network": network.state_dict(), "average": average}
            state |= {"widths": vars(network.widths)} if hasattr(network, "widths") else {}
            state |= {"optimizers": [optimizer.state_dict() for optimizer in optimizers]}
            write_checkpoint(checkpoint, state)
            saved = time.monotonic()
    return losses


def _average_gradients(parameters: list[nn.Parameter]) -> None:
    if not distributed.is_initialized():
        return
    gradients = [p.grad for p in parameters if p.grad is not None]
    flat = torch.cat([gradient.reshape(-1) for gradient in gradients])
    distributed.all_reduce(flat)
    flat /= distributed.get_world_size()
    for gradient, part in zip(gradients, flat.split([g.numel() for g in gradients]), strict=True):
        gradient.copy_(part.view(gradient.shape))
