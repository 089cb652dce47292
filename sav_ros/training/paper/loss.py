"""The loss of Stereo Any Video."""

import torch
from torch import Tensor

DECAY = 0.9
MAX_DISPARITY = 700.0


def paper_loss(predictions: Tensor, truth: Tensor, known: Tensor) -> Tensor:
    """The L1 error of every iteration, each weighted by DECAY for each step before the last.

    `predictions` is N x B x T x H x W and `truth` B x T x H x W, in pixels. Only pixels where the
    boolean `known` is set, and the truth is finite and under MAX_DISPARITY, count. With none, the
    loss is zero and still has a gradient, so that parallel workers stay in step.
    """
    known = known & (truth.abs() < MAX_DISPARITY)
    errors = (predictions - truth.where(known, 0)).abs().where(known, 0)
    steps_back = torch.arange(len(predictions), device=predictions.device).flip(0)
    return (DECAY**steps_back * errors.flatten(1).sum(1)).sum() / known.sum().clamp(min=1)
