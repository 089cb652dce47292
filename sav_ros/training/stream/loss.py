"""The stream model's loss.

The kernels average only the candidates on the likeliest surface, which passes no gradient to the
choice itself. So each blend is scored twice: by how likely it makes the truth, and by its error.
Maps are B x 1 x h x w, with candidates and their logits along dimension 1.
"""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, pad

from sav_ros.stereo.stream import layout

_SCORE_LIMIT = 100 * layout.OUTPUT_STEP  # bytes hold 127 counts either way
_TRUSTED_ERROR = 1.75


def blend(logits: Tensor, candidates: Tensor, surface: Tensor, window: float) -> Tensor:
    """The kernels' blend with a gradient, given the `surface` that they chose."""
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


def stage_loss(
    scores: Tensor, candidates: Tensor, chosen: Tensor, truth: Tensor, stillness: Tensor,
    window: float, reach: float,
) -> Tensor:  # fmt: skip
    """One stage's choice. `chosen` is what the kernels made of these scores."""
    count = candidates.shape[1]
    logits, residual = scores[:, :count], scores[:, count : count + 1] * reach
    result = blend(logits, candidates, chosen - residual.detach(), window) + residual
    past = candidates[:, 1:2]
    overflow = (scores.abs() - _SCORE_LIMIT).relu().square().mean()
    return _choice_loss(logits, candidates, result, truth, past, stillness, window / 5) + overflow


def upsampling_inputs(
    scores: Tensor, half: Tensor, previous: Tensor, corner: int
) -> tuple[Tensor, Tensor, Tensor]:
    """Logits, candidates and confidence logits for one of the four pixels of each cell."""
    height, width = half.shape[2:]
    padded = pad(half, (1, 1, 1, 1), "replicate")
    rows, columns = (1, corner // 2 * 2), (1, corner % 2 * 2)
    cells = [padded[..., y : y + height, x : x + width] for y in rows for x in columns]
    logits = pad(scores.narrow(1, layout.UPSAMPLING + 4 * corner, 4), (0, 0, 0, 0, 1, 0))
    confidence = scores.narrow(1, layout.CONFIDENCE + corner, 1).contiguous()
    return logits, torch.cat([*cells, previous], 1), confidence


def output_loss(
    logits: Tensor, candidates: Tensor, confidence: Tensor, chosen: Tensor, truth: Tensor,
    stillness: Tensor, hopeless: Tensor,
) -> Tensor:  # fmt: skip
    """The full-size result and its confidence, at the pixels of `upsampling_inputs`."""
    result = blend(logits, candidates, chosen, layout.UPSAMPLING_WINDOW)
    choice = _choice_loss(logits, candidates, result, truth, candidates[:, 4:], stillness, 0.5)
    right = torch.sigmoid(4 * (_TRUSTED_ERROR - (chosen - truth).abs().nan_to_num(100)))
    judged = torch.maximum((truth == truth).float(), hopeless)
    return choice + binary_cross_entropy_with_logits(confidence, right * (1 - hopeless), judged)
