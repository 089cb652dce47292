from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

pytest.importorskip("torch")

import torch
from paper_weights import narrow_network

from sav_ros.stereo.paper import layers
from sav_ros.stereo.paper.correlation import PATCHES, correlate, warp
from sav_ros.stereo.paper.upsampling import ConvexUpsampler
from sav_ros.training.paper.loss import paper_loss


def noise(*shape):
    return torch.rand(shape, generator=torch.Generator().manual_seed(0))


@given(st.integers(1, 4), st.integers(1, 11), st.sampled_from(PATCHES))
def test_shared_products_equal_all_pairs(height, width, patch):
    left, right = noise(2, height, width, 4, 3)

    def moved(features, y, x):
        rows = (torch.arange(height) + y - patch[0] // 2).clamp(0, height - 1)
        columns = (torch.arange(width) + x - patch[1] // 2).clamp(0, width - 1)
        return features[rows][:, columns]

    places = list(product(*map(range, patch)))
    pairs = [(moved(left, *a) * moved(right, *b)).sum(-1) for a in places for b in places]
    found = correlate(left.flatten(2)[None, None], right.flatten(2)[None, None], patch)
    torch.testing.assert_close(found[0, 0], torch.stack(pairs, -1).flatten(2))


def test_warp_reads_at_x_minus_disparity():
    row = torch.tensor([10.0, 20, 30, 40]).view(1, 1, 1, 4, 1)
    assert warp(row, torch.full_like(row, 1.5)).flatten().tolist() == [0, 5, 15, 25]


def test_upsampling_scales_a_flat_disparity():
    fine = ConvexUpsampler(16)(noise(1, 3, 3, 3, 16), torch.full((1, 3, 3, 3, 1), 2.0))
    torch.testing.assert_close(fine[0, 1, 4:8, 4:8, 0], torch.full((4, 4), 8.0))


@pytest.mark.parametrize(("iterations", "results"), [(1, 1), (3, 5)])
def test_chunked_inference_equals_the_training_pass(monkeypatch, iterations, results):
    network, (left, right) = narrow_network(), 255 * noise(2, 2, 3, 3, 37, 50)
    torch.nn.init.eye_(network.update.over_time.output.weight)
    every = network(left, right, iterations)
    assert every.shape == (results, 2, 3, 37, 50)
    monkeypatch.setattr(layers, "_CPU_CHUNK", 500)
    with torch.no_grad():
        window = [network.encode(left[:, [t]], right[:, [t]]) for t in range(3)]
        torch.testing.assert_close(network.match(window, iterations), every[-1], rtol=0, atol=1e-4)


def test_mixed_precision_keeps_disparity_in_float32():
    network, (left, right) = narrow_network(), 255 * noise(2, 1, 2, 3, 32, 32)
    with torch.no_grad():
        exact = network(left, right, 2)
        with torch.autocast("cpu", torch.bfloat16):
            mixed = network(left, right, 2)
    torch.testing.assert_close(mixed, exact, rtol=0, atol=0.1)


def test_a_narrow_network_learns_and_its_prior_stays_frozen():
    network, scene = narrow_network(), 255 * noise(1, 2, 3, 32, 38)
    truth = torch.full((1, 2, 32, 32), 6.0)
    optimiser = torch.optim.AdamW(network.parameters(), 1e-3)
    losses = []
    for _ in range(20):
        loss = paper_loss(network(scene[..., :-6], scene[..., 6:], 2), truth, truth > 0)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    assert losses[-1] < 0.6 * losses[0]
    # Distributed training stalls on a trainable tensor that gets no gradient.
    for name, tensor in network.named_parameters():
        assert (tensor.grad is None) == name.startswith("prior."), name
