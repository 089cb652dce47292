"""The stream model's kernels again, in plain NumPy."""

import cv2
import numpy as np
from hypothesis import strategies as st

from sav_ros.stereo.stream import layout

generators = st.integers(0, 2**32).map(np.random.default_rng)
sides = st.sampled_from([128, 160, 224])
"""The cascade pads to these. Their cells leave every kind of remainder in a block."""


def texture(rng, *shape):
    return cv2.GaussianBlur(rng.integers(256, size=shape, dtype=np.uint8), (0, 0), 0.8)


def surfaces(rng, *shape):
    """Disparities with both gentle steps and edges."""
    return (rng.choice([10, 10, 30], shape) + rng.uniform(0, 1.7, shape)).astype(np.float32)


def shifted(values, down, across):
    """`values[y + down, x + across]`, repeating the border."""
    y, x = np.indices(values.shape[:2])
    return values[(y + down).clip(0, y.max()), (x + across).clip(0, x.max())]


def blocks(values, side=2):
    """The members of each side x side block, along a new first axis."""
    return np.stack([values[y::side, x::side] for y in range(side) for x in range(side)])


def doubled(values, times=2):
    return values.repeat(times, 0).repeat(times, 1)


def rounded(values):
    return np.floor(np.clip(values + 0.5, 0, 255))


def bits(words):
    return np.unpackbits(np.ascontiguousarray(words)[..., None].view(np.uint8), axis=-1).sum(-1)


def _path(costs, jumps):
    penalties, path = np.zeros_like(costs), np.zeros_like(costs[0])
    for i in range(len(costs)):
        padded = np.pad(path, ((0, 0), (1, 1)), constant_values=255)
        beside = np.minimum(padded[:, 2:], padded[:, :-2]) + 12
        penalties[i] = np.minimum(
            np.minimum(path, beside) - path.min(1)[:, None], jumps[i][:, None]
        )
        path = penalties[i] + costs[i]
    return penalties


def semi_global(left, right, first, count):
    """Costs and summed costs, H/2 x W/2 x count."""
    width = left.half.shape[1]
    at = np.arange(width)[:, None] - first - np.arange(count)
    inside, at = (at >= 0) & (at < width), at.clip(0, width - 1)
    slopes = np.abs(left.slope[..., None].astype(int) - right.slope[:, at]).clip(0, 16) // 2
    costs = np.where(
        inside, bits(left.census[..., None] ^ right.census[:, at]).astype(int) + slopes, 12
    )
    sums = 2 * costs
    for axis in range(2):
        for step in 1, -1:
            grey, own, total = (np.swapaxes(x, 0, axis)[::step] for x in (left.half, costs, sums))
            edge = np.abs(np.diff(grey.astype(int), axis=0, prepend=grey[:1]))
            total += _path(own, (20 + 70 / (1 + edge / 8)).astype(int))
    return costs, sums.clip(0, 255)


def weight(counts):
    return 2.0 ** (counts // 8) * (1 + counts % 8 / 8)


def blend(candidates, logits, window):
    """Along the first axis."""
    logits = logits.astype(int)
    best = np.take_along_axis(candidates, logits.argmax(0)[None], 0)
    apart = np.abs(candidates - best) >= window
    rival = np.take_along_axis(candidates, np.where(apart, logits, -1).argmax(0)[None], 0)
    rival = np.where(apart.any(0), rival, candidates[:1])
    weights = weight(logits - logits.max(0))
    own, other = weights * ~apart, weights * (np.abs(candidates - rival) < window)
    weights = np.where(other.sum(0) > own.sum(0), other, own)
    return (weights * candidates).sum(0) / weights.sum(0)


class Evidence:
    """One stage's candidates and channels, from the kernel's `Inputs`."""

    def __init__(self, stage, inputs):
        self.stage, self.inputs, self.base = stage, inputs, inputs.sources[layout.SMOOTH]
        self.y, self.x = np.indices(self.base.shape)
        self.width = self.base.shape[1]
        self.context = inputs.context.view(np.uint8).astype(float)
        self.own = blocks(inputs.left_detail).astype(float)
        self.claims = np.full((len(self.base), self.width + 1), -1e6)
        target = np.trunc(np.float32(self.x + 1) - self.base / stage.stride).astype(int)
        on = (target > 0) & (target <= self.width)
        np.maximum.at(self.claims, (self.y[on], target[on]), self.base[on])
        self.claims = np.maximum(self.claims[:, 1:], self.claims[:, :-1])

    def candidates(self):
        sources = self.inputs.sources.copy()
        if not self.inputs.remembers:
            sources[layout.PREVIOUS] = self.base
        return [shifted(sources[tap.source], *tap.offset) for tap in self.stage.taps]

    def channels(self):
        inputs, stride, early = self.inputs, self.stage.stride, len(self.stage.early_taps)
        clues = [
            self._clues(*pair) for pair in zip(self.stage.taps, self.candidates(), strict=True)
        ]
        leading = []
        if self.stage.leading and stride == 8:
            leading = list(inputs.surroundings)
        elif self.stage.leading:
            leading = [*self._pixels(), *self._squashed(blocks(inputs.winner) - self.base, 2, 127)]
        colour, match, past, _ = np.moveaxis(self.context, -1, 1)
        last = self._pixels() if stride == 2 else self._neighbours()
        carried = doubled(inputs.carried, len(self.base) // len(inputs.carried))
        planes = [
            *leading, *(c for each in clues[early:] for c in each),
            *(c for each in clues[:early] for c in each[:2]),
            *(c for each in clues[:early] for c in each[2:]),
            *colour[:3], *match, *past[:3], *last, *np.moveaxis(carried, -1, 0),
        ]  # fmt: skip
        return rounded(np.dstack(planes))[..., self.stage.unread :]

    def _squashed(self, offset, knee, span):
        return 128 + span * offset / (np.abs(offset) + knee)

    def _nearest(self, position, size):
        return np.clip(position + 0.5, 0, size - 1).astype(int)

    def _unlike(self, other):
        gap = np.abs(self.context[0] - other).sum(-1)
        return 64 + 190 * gap / (gap + 40)

    def _volume(self, index):
        span, volume = self.stage.stride // 4, self.inputs.volume
        index = doubled(np.clip(index, 0, self.inputs.indices - 1), span)[..., None]
        whole, results = index.astype(int), []
        for values, gain in (volume & 255, 2.5), (volume >> 8, 1):
            low, high = (np.take_along_axis(values, whole + i, 2).astype(float) for i in range(2))
            results.append(
                gain * blocks(low + (index - whole) * (high - low), span).mean(0)[..., 0]
            )
        return results

    def _patches(self, step):
        """The right image's 2 x 2 pixels from `step` half pixels along the row."""
        flat = np.pad(self.inputs.right_detail.ravel(), (0, 4)).astype(int)
        at = [(2 * self.y + y) * 2 * self.width + x for y in range(2) for x in range(2)]
        return np.array([(flat[i + step // 2] + flat[i + (step + 1) // 2] + 1) // 2 for i in at])

    def _pixels(self):
        place, steps = 4 * (self.x - self.base / self.stage.stride), 4 * self.width
        step = self._nearest(place, steps)
        before, after = (self._patches((step + i).clip(0, steps - 1)) for i in (-1, 1))
        slope = after - before
        pull = (slope * (before + slope * ((place - step) / 2 + 0.5) - self.own)).sum(0)
        energy = (slope**2).sum(0)
        return [*(2 * self.own - 128), 128 + 96 * pull / (energy + 40), 32 * energy**0.25]

    def _neighbours(self):
        index = self.base / 2 - self.inputs.first
        ends = 60 * (2 - index).clip(0, 2), 40 * (index + 4 - self.inputs.indices).clip(0, 3)
        return [*self._volume(index - 1), *self._volume(index + 1), *(128 + end for end in ends)]

    def _clues(self, tap, disparity):
        inputs, stride = self.inputs, self.stage.stride
        position, knee = self.x - disparity / stride, 2 + stride / 2
        match = self.y, self._nearest(position, self.width)
        seen = (position > -0.5) & (position < self.width - 0.5)
        if stride == 2:
            other = self._patches(self._nearest(4 * position, 4 * self.width))
            costs = (
                11 * bits(inputs.left_census ^ inputs.right_census[match]),
                22 * np.abs(self.own - other).sum(0) ** 0.5,
            )
        else:
            costs = self._volume(disparity / 2 - inputs.first)
        return [
            self._unlike(shifted(self.context[0], *tap.look)),
            np.where(seen, self._unlike(self.context[3][match]), 128),
            self._squashed(disparity - self.base, knee, 127),
            *(np.where(seen, cost, 128) for cost in costs),
            np.where(seen, self._squashed(self.claims[match] - disparity, 2 * knee, 80), 255),
        ]
