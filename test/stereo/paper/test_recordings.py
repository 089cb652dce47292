"""Every stage against recordings of the authors' network, with the same seeded weights."""

import numpy as np
import pytest

pytest.importorskip("torch")

import torch
from paper_weights import seeded_tensors

from sav_ros import StereoMatcher
from sav_ros.stereo.paper.checkpoint import load_network, load_prior
from sav_ros.stereo.paper.network import StereoAnyVideo
from sav_ros.stereo.paper.tensor_names import AUTHORS_PRIOR


@pytest.fixture(scope="module")
def weights(data, tmp_path_factory):
    path = tmp_path_factory.mktemp("paper") / "seeded.pth"
    torch.save({"model": seeded_tensors(data)}, path)
    yield path
    path.unlink()


@pytest.fixture(scope="module")
def recorded(data):
    return np.load(data / "paper_reference/one_window.npz")


@pytest.fixture(scope="module")
def stages(weights, recorded):
    network = load_network(weights)
    left, right = (torch.tensor(recorded[s]).permute(0, 3, 1, 2)[None] for s in ("left", "right"))
    correlations = []
    network.update.motion.register_forward_pre_hook(lambda _, args: correlations.append(args[0]))
    with torch.no_grad():
        features, _, context = network.describe([network.encode(left, right)])
        iterations = network(left, right, iterations=4)
    features, context = features[0].movedim(-1, 1), context[0].movedim(-1, 1)
    return {
        "prior_left": features[:, :32],
        "features_left": features[:, 32:],
        "context_left": context[:, 32:],
        "first_correlation": correlations[0][0],
        "iterations": iterations[:, 0],
    }


@pytest.mark.parametrize(
    "stage", ["prior_left", "features_left", "context_left", "first_correlation", "iterations"]
)
def test_stage_equals_the_recording(stages, recorded, stage):
    np.testing.assert_allclose(stages[stage].numpy(), recorded[stage], rtol=1e-5, atol=1e-3)


def test_padding_and_windows_equal_the_recording(data, weights):
    clip = np.load(data / "paper_reference/long_clip.npz")
    matcher = StereoMatcher("paper", weights=weights, iterations=2, threads=1)
    results = matcher.process_clip(zip(clip["left"], clip["right"], strict=True))
    np.testing.assert_allclose([r.disparity for r in results], clip["disparity"], atol=1e-3)


def test_training_starts_from_a_video_depth_anything_checkpoint(data, weights, tmp_path):
    tensors = seeded_tensors(data).items()
    prior = {k.removeprefix(AUTHORS_PRIOR): v for k, v in tensors if k.startswith(AUTHORS_PRIOR)}
    torch.save(prior, tmp_path / "prior.pth")
    network = StereoAnyVideo()
    adapter = network.adapter.weight.clone()
    load_prior(network, tmp_path / "prior.pth")
    torch.testing.assert_close(network.prior.state_dict(), load_network(weights).prior.state_dict())
    assert torch.equal(network.adapter.weight, adapter)
