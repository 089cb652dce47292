"""Each zip was written by the release of its format: a stream checkpoint, its export, a result.

So that they are small, the network's 3 x 3 kernels were made trivial and its moments constant.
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
from sav_ros.stereo.stream.weights import StreamWeights
from sav_ros.training.checkpoint import read_checkpoint
from sav_ros.training.run import run
from sav_ros.training.settings import TrainingSettings


@pytest.fixture(params=[1, 2, 3])
def stored(request, tmp_path):
    shutil.unpack_archive(Path(__file__).with_name(f"format{request.param}.zip"), tmp_path)
    return tmp_path


def test_weights_give_their_recorded_result(stored):
    settings = MatcherSettings(max_disparity=64, weights=str(stored / "stream.npz"))
    floats = torch_engines(StreamWeights.load(settings.weights), "cpu")
    recorded = np.load(stored / "result.npz")
    for engines, counts in (None, 0.5), (floats, 4):
        result = StreamModel(settings, engines=engines).process(*with_box(wall(), 150))
        assert 255 * np.abs(result.confidence[::4, ::4] - recorded["confidence"]).mean() < counts
        assert np.median(np.abs(result.disparity[::4, ::4] - recorded["disparity"])) < counts / 20


def test_a_checkpoint_resumes_with_all_it_held(stored):
    path = stored / "checkpoint.pt"
    old = torch.load(path)
    settings = TrainingSettings(steps=3, width=160, height=128, batch=1, compile=False)
    assert len(run(settings, stored)) == 2
    new = read_checkpoint(path)
    assert new["format"] == 3
    for name, value in old["network"].items():
        assert torch.allclose(new["network"][name], value, atol=0.01)


def test_a_later_format_is_refused(tmp_path):
    np.savez(tmp_path / "later.npz", format=4)
    with pytest.raises(InputError, match="has format 4"):
        StereoMatcher(weights=tmp_path / "later.npz")
