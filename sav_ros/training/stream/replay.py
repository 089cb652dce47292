"""Recent lessons, kept on the training device so that each can be learned from several times."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

Lessons = dict[str, Tensor]
"""What frames teach, by name, with the frames along dimension 0."""


class Replay(NamedTuple):
    """Any process that is given it shares its memory."""

    held: Lessons
    writes: Tensor
    """How often each place has been filled."""

    @classmethod
    def like(cls, lessons: Lessons, size: int) -> "Replay":
        """Room for `size` frames."""
        held = {name: each.new_empty(size, *each.shape[1:]) for name, each in lessons.items()}
        return cls(held, torch.zeros(size, dtype=torch.int64))

    def put(self, lessons: Lessons, writer: int = 0, writers: int = 1) -> None:
        """Replace the oldest of this writer's places."""
        count = len(next(iter(lessons.values())))
        places = self.writes[writer::writers].argsort(stable=True)[:count] * writers + writer
        for name, each in lessons.items():
            self.held[name][places] = each
        if each.is_cuda:
            torch.cuda.synchronize(each.device)
        self.writes[places] += 1

    def draw(self, rng: Generator, count: int) -> Lessons:
        """Frames at random. `writes` is copied, since actors change it meanwhile."""
        places = torch.from_numpy(rng.choice(np.flatnonzero(self.writes.numpy().copy()), count))
        places = places.to(next(iter(self.held.values())).device)
        return {name: each.index_select(0, places) for name, each in self.held.items()}
