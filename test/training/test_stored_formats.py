"""format1.zip was written by version 0.1.0: a stream checkpoint, its export, and a result.

So that it is small, the network's 3 x 3 kernels were made trivial and its moments constant.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from cameras import wall, with_box

from sav_ros import InputError, StereoMatcher
from sav_ros.stereo.settings import MatcherSettings
from sav_ros.stereo.stream.engines import torch_engines
from sav_ros.stereo.stream.model import StreamModel
from sav_ros.stereo.stream.weights import FIRST_KERNELS, StreamWeights
from sav_ros.training.checkpoint import read_checkpoint
from sav_ros.training.run import run
from sav_ros.training.settings import TrainingSettings


@pytest.fixture
def stored(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format1.zip"), tmp_path)
    return tmp_path


def test_weights_of_format_1_give_their_recorded_result(stored):
    settings = MatcherSettings(max_disparity=64, weights=str(stored / "stream.npz"))
    floats = torch_engines(StreamWeights.load(settings.weights), "cpu")
    for engines, counts in (None, 0.5), (floats, 4):
        model = StreamModel(settings, engines)
        *_, last = (model.process(*with_box(wall(), 150)) for _ in range(2))
        gaps = last.confidence[::4, ::4] * 255 - np.load(stored / "confidence.npy")
        assert np.abs(gaps).mean() < counts


def test_a_checkpoint_of_format_1_resumes_with_all_it_held(stored):
    path = stored / "checkpoint.pt"
    old, new = torch.load(path), read_checkpoint(path)
    for name, value in old["average"].items():
        kept = new["average"][name]
        assert torch.equal(kept[:, -value.shape[1] :] if name in FIRST_KERNELS else kept, value)
    settings = TrainingSettings(steps=3, width=160, height=128, batch=1, compile=False)
    assert len(run(settings, stored)) == 2
    assert read_checkpoint(path)["format"] == 2


def test_a_later_format_is_refused(stored):
    np.savez(stored / "later.npz", format=3)
    with pytest.raises(InputError, match="has format 3"):
        StereoMatcher(weights=stored / "later.npz")
