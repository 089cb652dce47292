"""All-to-all-pair correlation: each left position of a patch against each warped right one."""

from itertools import product

import torch
from torch import Tensor
from torch.nn import functional

from sav_ros.stereo.paper.layers import as_images

PATCHES = ((1, 9), (3, 3))
"""Rows x columns. Iterations take them in turn."""
GROUPS = 4
CHANNELS = GROUPS * 9 * 9


def warp(right: Tensor, disparity: Tensor) -> Tensor:
    """`right` sampled at x - disparity (B x T x H x W x 1); zero outside the frame."""
    width = right.shape[3]
    source = torch.arange(width, device=right.device)[:, None] - disparity
    before = source.floor()

    def tap(column: Tensor) -> Tensor:
        weight = (1 - (source - column).abs()) * ((column >= 0) & (column < width))
        return weight * right.gather(3, column.long().clamp(0, width - 1).expand_as(right))

    return tap(before) + tap(before + 1)


def correlate(left: Tensor, right: Tensor, patch: tuple[int, int]) -> Tensor:
    """B x T x H x W x CHANNELS in float32, ordered by group, left position, right position.

    A pair's product depends only on where its left end lies and on the shift to its right end.
    So the 81 pairs are read out of 17 (1 x 9) or 25 (3 x 3) maps, one for each shift.
    """
    height, width = left.shape[2:4]
    rows, columns = patch
    left = _bordered(left, rows // 2, columns // 2)
    right = _bordered(right, 3 * (rows // 2), 3 * (columns // 2))
    shifts = (2 * rows - 1, 2 * columns - 1)
    maps = [
        (left * right[:, :, y : y + left.shape[2], x : x + left.shape[3]]).sum(-1)
        for y, x in product(*map(range, shifts))
    ]
    by_shift = torch.stack(maps, -1).unflatten(-1, shifts)
    pairs = [
        by_shift[:, :, y : y + height, x : x + width]
        .narrow(-2, rows - 1 - y, rows)
        .narrow(-1, columns - 1 - x, columns)
        for y, x in product(range(rows), range(columns))
    ]
    return torch.stack(pairs, -3).flatten(4)


def _bordered(clip: Tensor, rows: int, columns: int) -> Tensor:
    """Repeat the edges, and split the channels into GROUPS."""
    border = (columns, columns, rows, rows)
    clip = as_images(lambda x: functional.pad(x, border, mode="replicate"), clip.float())
    return clip.unflatten(-1, (GROUPS, -1))
