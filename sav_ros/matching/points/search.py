"""The compiled search along one epipolar curve. It gathers evidence; `epipolar` judges it."""

from typing import NamedTuple

import numpy as np

from sav_ros.images import Array
from sav_ros.kernels.compiling import kernel
from sav_ros.matching.points.semiglobal import ARM, CENSUS_RADIUS, DIRECTIONS, census, path_costs
from sav_ros.matching.points.strips import (
    TEMPLATE_RADIUS,
    Grid,
    Level,
    best_apart,
    correlate,
    cut_strip,
    moved,
    parabola_peak,
    visible_span,
)
from sav_ros.matching.points.subpixel import Plane, fit_plane, support

RING = 4  # The dense map is also found at eight pixels this far from the point.
_NCC_WEIGHT, _CONTEXT_WEIGHT = 0.5, 0.3


class Winner(NamedTuple):
    """The best place on a curve. Costs are those of `path_costs`."""

    shift: float
    """In grid steps; NaN if none of the curve is in view."""
    rivals: Array
    """The shifts of the next few peaks, if their NCC is high."""
    cost: float
    margin: float
    """By how much it beats every place 3 pixels or more away."""
    second_score: float
    """The best NCC a template's width or more away; -1 if there is no such place."""
    local_loss: float
    """How much better some other place suits the point's closest neighbours, in NCC."""
    ring_cost: float
    """The mean cost of this shift on the ring."""
    ring_gain: float
    """The most that a pixel of the ring gains by a shift on the far side of this one."""
    ring_nearer: bool
    """Whether a pixel of the ring prefers a shift on the near side."""


@kernel
def search(
    views: tuple[Level, Level, Level, Level],
    own: Grid,
    other: Grid,
    far: float,
    near: float,
    ring: bool,
) -> Winner:
    """Find `own`'s centre between `far` and `near` steps along `other`.

    `views` are the source and target, then both again at a coarser scale. That wider context
    tells the repeats of a pattern apart.
    """
    source, target, coarse_source, coarse_target = views
    first, last = visible_span(target, other, min(far, near), max(far, near), 0.0)
    if last < first:
        return Winner(np.nan, np.empty(0), 1.0, 0.0, -1.0, 0.0, 1.0, 0.0, False)
    radius = ARM + CENSUS_RADIUS + RING * ring
    patch, strip = (
        cut_strip(source, own, 0, 0, radius),
        cut_strip(target, other, first, last, radius),
    )
    described = census(patch), census(strip)
    costs = path_costs(patch, *described, 0, 0)
    scores = correlate(patch, strip, support(patch, TEMPLATE_RADIUS + 1, 5.0, 0.3))

    ratio = int(coarse_target.scale / target.scale)
    low, high = first // ratio, last // ratio + 1
    wide = cut_strip(coarse_source, own, 0, 0, ARM + CENSUS_RADIUS)
    wide_strip = cut_strip(coarse_target, other, low, high, ARM + CENSUS_RADIUS)
    context = path_costs(wide, census(wide), census(wide_strip), 0, 0)

    merit = np.empty_like(costs)
    for k in range(len(merit)):
        at, rest = divmod(first + k - low * ratio, ratio)
        prior = context[at] + (context[at + 1] - context[at]) * rest / ratio
        merit[k] = _NCC_WEIGHT * scores[k] - costs[k] - _CONTEXT_WEIGHT * prior
    best = int(merit.argmax())

    local_loss = ring_cost = ring_gain = 0.0
    ring_nearer = False
    if ring:
        local = correlate(patch, strip, support(patch, 3, 2.5, 1.0))
        local_loss, ring_gain = local.max() - local[best], -1.0
        for dy, dx in DIRECTIONS:
            reach = RING - abs(dy * dx)
            around = path_costs(patch, *described, dy * reach, dx * reach)
            here = around[max(best - 2, 0) : best + 3].min()
            ring_cost += here / len(DIRECTIONS)
            for k in range(len(around)):
                if abs(k - best) >= RING and (k > best) == (far > near):
                    ring_gain = max(ring_gain, here - around[k])
                elif abs(k - best) >= RING and around[k] < here:
                    ring_nearer = True
    return Winner(
        (first + best) * target.scale,
        (first + _rivals(merit, scores, best)) * target.scale,
        np.float64(costs[best]),
        merit[best] - best_apart(merit, best, 3, -1.0),
        best_apart(scores, best, 2 * TEMPLATE_RADIUS + 1, -1.0),
        local_loss,
        ring_cost,
        ring_gain,
        ring_nearer,
    )


@kernel
def _rivals(merit: Array, scores: Array, best: int) -> Array:
    peaks = np.full(len(merit), -np.inf)
    for k in range(1, len(merit) - 1):
        if abs(k - best) >= 3 and merit[k] >= max(merit[k - 1], merit[k + 1]) and scores[k] > 0.6:
            peaks[k] = merit[k]
    places, count = np.empty(3), 0
    while count < len(places) and peaks.max() > -np.inf:
        place = peaks.argmax()
        places[count], peaks[place] = place, -np.inf
        count += 1
    return places[:count]


@kernel
def refine(
    source: Level, target: Level, grid: Grid, start: Plane, radius: int, slack: float
) -> Plane:
    """Fit a plane to a window of `radius` pixels of these views. Planes are in grid steps."""
    scale = source.scale
    patch = cut_strip(source, grid, 0, 0, radius + 2)
    whole = np.rint(start.shift / scale) * scale  # Whole pixels spare a rectified image a blur.
    strip = cut_strip(target, moved(grid, whole, 0.0), -radius, radius, radius + 4)
    guess = Plane(
        (start.shift - whole) / scale, start.stretch, start.shear, start.lift / scale, 0.0, 0.0
    )
    weights = support(patch, radius, radius / 2, 1.0)
    shift, stretch, shear, lift, score, sigma = fit_plane(
        patch, strip, weights, guess, slack / scale
    )
    return Plane(whole + shift * scale, stretch, shear, lift * scale, score, sigma * scale)


@kernel
def match_template(
    source: Level, target: Level, grid: Grid, far: float, near: float
) -> tuple[float, float, float]:
    """Plain NCC, as in VIAME: the sub-pixel shift, its score, and the best a template away."""
    first, last = visible_span(target, grid, min(far, near), max(far, near), TEMPLATE_RADIUS)
    if last < first:
        return np.nan, -1.0, -1.0
    side = 2 * TEMPLATE_RADIUS + 1
    scores = correlate(
        cut_strip(source, grid, 0, 0, TEMPLATE_RADIUS),
        cut_strip(target, grid, first, last, TEMPLATE_RADIUS),
        np.full((side, side), 1 / side**2, np.float32),
    )
    best, offset = int(scores.argmax()), 0.0
    if 0 < best < len(scores) - 1:
        offset = parabola_peak(scores[best - 1], scores[best], scores[best + 1])
    return first + best + offset, np.float64(scores[best]), best_apart(scores, best, side, -1.0)
