import numpy as np
import torch

from sav_ros.stereo.stream.layout import ZERO
from sav_ros.stereo.stream.network import StreamNetwork, from_bytes, to_bytes
from sav_ros.stereo.stream.weights import SHIPPED, StreamWeights
from sav_ros.training.scenes.clips import random_clip
from sav_ros.training.stream.actor import Actor, precision, run_stage

SIZE = 192, 128


def test_a_lesson_tells_where_each_cell_inherited_its_features():
    network = StreamNetwork.holding(StreamWeights.load(SHIPPED).tensors)
    actor = Actor(
        network, lambda rng, _: random_clip(rng, SIZE, 3), SIZE, 1, np.random.default_rng(0)
    )
    moved = lost = 0
    for _ in range(18):
        lessons = actor.act()
        earlier = from_bytes(lessons["earlier"], precision(torch.device("cpu")))
        left_behind = to_bytes(run_stage(network, 0, earlier))[1].flatten(0, 2).int()
        origins = lessons["origins"].ravel()
        inherited = lessons["evidence0"].flatten(0, 2)[:, -left_behind.shape[1] :]
        kept = origins >= 0
        assert ((inherited[kept] - left_behind[origins[kept]]).abs() <= 1).all()
        assert (inherited[~kept] == ZERO).all()
        moved += (kept & (origins != torch.arange(len(origins)))).sum()
        lost += (~kept).sum()
    assert min(moved, lost) > 300
