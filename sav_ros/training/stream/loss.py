"""The stream model's loss.

The kernels average only the candidates on the likeliest surface, which passes no gradient to the
choice itself. So each blend is scored twice: by how likely it makes the truth, and by its error.
Maps are B x 1 x h x w, with candidates and their logits along dimension 1.
"""

import torch
from torch import Tensor
from torch.nn.functional import pad, softplus

from sav_ros.stereo.stream import layout

_SCORE_LIMIT = 100 * layout.OUTPUT_STEP  # bytes hold 127 counts either way
_TRUSTED_ERROR = 1.75


def blend(logits: Tensor, candidates: Tensor, window: float) -> Tensor:
    """The kernels' blend with a gradient, on the surface of the likeliest candidate."""
    surface = candidates.gather(1, logits.argmax(1, keepdim=True))
    weights = logits.softmax(1) * ((candidates - surface).abs() < window)
    offsets = (weights * (candidates - surface)).sum(1, keepdim=True)
    return surface + offsets / (weights.sum(1, keepdim=True) + 1e-6)


def _choice_loss(
    logits: Tensor, candidates: Tensor, result: Tensor, truth: Tensor, past: Tensor,
    stillness: Tensor, tolerance: float,
) -> Tensor:  # fmt: skip
    """`stillness` weighs a change from `past`, the last result, against an error."""
    known, truth = truth == truth, truth.nan_to_num()
    fit = 1 / (1 + ((candidates - truth) / tolerance).square())
    fit = fit * (1 + stillness * ((candidates - past) / tolerance).square()).rsqrt()
    likelihood = (logits.softmax(1) * fit).sum(1, keepdim=True)
    error, flicker = ((result - x).abs().div(tolerance).log1p() for x in (truth, past))
    return ((error + stillness * flicker - 0.4 * likelihood.log()) * known).mean()


def stage_loss(scores: Tensor, maps: Tensor, window: float, reach: float) -> Tensor:
    """One stage's choice, against the `maps` of `Lane.answer`."""
    count = maps.shape[1] - 2
    candidates, truth, stillness = maps.split([count, 1, 1], 1)
    logits, residual = scores[:, :count], scores[:, count : count + 1] * reach
    result, past = blend(logits, candidates, window) + residual, candidates[:, 1:2]
    overflow = (scores.abs() - _SCORE_LIMIT).relu().square().mean()
    return _choice_loss(logits, candidates, result, truth, past, stillness, window / 6) + overflow


def upsampling_logits(scores: Tensor, corners: Tensor) -> tuple[Tensor, Tensor]:
    """The candidates' logits and the confidence's, at each frame's one of a cell's four pixels."""
    frames = torch.arange(len(scores), device=scores.device)
    logits = scores.narrow(1, layout.UPSAMPLING, 16).unflatten(1, (4, 4))[frames, corners]
    trust = scores.narrow(1, layout.CONFIDENCE, 4)[frames, corners, None]
    return pad(logits, (0, 0, 0, 0, 1, 0)), trust


def confidence_loss(logits: Tensor, maps: Tensor) -> Tensor:
    """Cross-entropy, in which to trust an error weighs its stakes times a needless doubt.

    `maps` are those of `Lane.smooth_pixels`, or end in the like.
    """
    chosen, truth, hopeless, stakes = maps[:, -4:].split(1, 1)
    right = torch.sigmoid(4 * (_TRUSTED_ERROR - (chosen - truth).abs().nan_to_num(100)))
    right, judged = right * (1 - hopeless), torch.maximum((truth == truth).float(), hopeless)
    return (judged * (right * softplus(-logits) + stakes * (1 - right) * softplus(logits))).mean()


def output_loss(logits: Tensor, maps: Tensor) -> Tensor:
    """The full-size result, against the `maps` of `Lane.refined_pixels`."""
    candidates, stillness, _, truth, _ = maps.split([5, 1, 1, 1, 2], 1)
    result = blend(logits, candidates, layout.UPSAMPLING_WINDOW)
    return _choice_loss(logits, candidates, result, truth, candidates[:, 4:], stillness, 0.5)
