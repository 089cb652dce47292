import pytest

pytest.importorskip("torch")

import torch

from sav_ros.training.paper.loss import paper_loss


def test_earlier_iterations_count_less():
    truth = torch.full((2, 3, 4, 5), 10.0)
    predictions = torch.stack([truth + 4, truth - 2, truth + 1])
    assert paper_loss(predictions, truth, truth > 0).item() == pytest.approx(0.81 * 4 + 0.9 * 2 + 1)


def test_unknown_pixels_give_no_error_and_no_gradient():
    truth = torch.tensor([3, 5, torch.nan, torch.inf, 800]).view(1, 1, 1, 5)
    predictions = torch.ones(1, *truth.shape, requires_grad=True)
    loss = paper_loss(predictions, truth, truth != 5)
    loss.backward()
    assert loss.item() == 2
    assert predictions.grad.flatten().tolist() == [-1, 0, 0, 0, 0]


def test_a_clip_without_truth_costs_nothing():
    predictions = torch.ones(2, 1, 1, 2, 2, requires_grad=True)
    loss = paper_loss(predictions, torch.zeros(1, 1, 2, 2), torch.zeros(1, 1, 2, 2, dtype=bool))
    loss.backward()
    assert loss.item() == 0
    assert not predictions.grad.any()
