import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from sav_ros.training.stream.replay import Replay


def numbered(first, count):
    numbers = torch.arange(first, first + count)
    return {"number": numbers, "map": numbers[:, None, None].expand(count, 2, 3).float()}


@given(st.integers(1, 4), st.integers(1, 3), st.integers(3, 7), st.integers(1, 9))
def test_each_writers_newest_frames_are_drawn_whole(writers, count, places, rounds):
    replay = Replay.like(numbered(0, 1), writers * places)
    for turn in range(rounds):
        for writer in range(writers):
            replay.put(numbered(100 * writer + turn * count, count), writer, writers)
    drawn = replay.draw(np.random.default_rng(0), 600)
    newest = range(rounds * count)[-places:]
    assert set(drawn["number"].tolist()) == {100 * w + n for w in range(writers) for n in newest}
    assert (drawn["map"] == drawn["number"][:, None, None]).all()
