"""Checkpoints for tests of the paper model."""

import json
import zlib
from functools import cache

import numpy as np
import torch

from sav_ros.stereo.paper.checkpoint import checkpoint_of
from sav_ros.stereo.paper.network import StereoAnyVideo
from sav_ros.stereo.paper.widths import NARROW


def narrow_network():
    """Untrained, and the same every time."""
    with torch.random.fork_rng():
        torch.manual_seed(0)
        return StereoAnyVideo(NARROW)


def save_narrow(path):
    torch.save(checkpoint_of(narrow_network()), path)
    return path


@cache
def seeded_tensors(data):
    """The weights that the authors' network held for the recordings, under the authors' names."""
    shapes = json.loads((data / "paper_reference/checkpoint_tensors.json").read_text())
    tensors = {}
    for name, shape in shapes.items():
        noise = np.random.RandomState(zlib.crc32(name.encode())).standard_normal(shape)
        if len(shape) > 1:
            noise /= np.sqrt(noise[0].size)
        elif name.endswith(("weight", "gamma")):
            noise = 1 + 0.1 * noise
        else:
            noise *= 0.05
        tensors[name] = torch.from_numpy(noise).float()
    return tensors
