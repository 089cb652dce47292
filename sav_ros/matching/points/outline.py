"""End points on an object's outline, where a window sees both the object and what lies behind.

Such a point belongs to the nearer surface. That surface is matched a little way off, where the
match can be checked, and its plane is followed back to the point.
"""

import math
from dataclasses import replace

from sav_ros.matching.points.epipolar import UNCONFIRMED, Curves, Match
from sav_ros.matching.points.search import RING
from sav_ros.matching.points.semiglobal import DIRECTIONS
from sav_ros.matching.points.strips import Grid, moved
from sav_ros.matching.points.subpixel import Plane

UNSURE_OUTLINE = "beside a nearer surface that cannot be followed to it"

# Distances are in pixels of the level searched.
_INWARD = (8, 14, 22)  # Probes towards the other end, for a tip too thin to match.
_STRIDE = 2
_WINDOW = 4
_MAX_GAP = 8  # A surface that is lost further than this from the point does not reach it.
_JUMP = 2.5  # Planes further apart than this are different surfaces.
_MIN_SCORE = 0.7
_SLOPE_SIGMA = 0.04  # A plane's slope is this uncertain, and real surfaces curve.


def nearer_surface(curves: Curves, grid: Grid, other_end: Grid) -> Match:
    """The match of a segment's end, on the nearest surface that touches it."""
    centre = curves.match(grid)
    if math.isnan(centre.plane.shift):
        return centre
    offsets = _inward(grid, other_end, curves.scale)
    if centre.reason or centre.beside_nearer:
        reach = RING * curves.scale
        offsets += [
            (reach * x / math.hypot(x, y), reach * y / math.hypot(x, y)) for y, x in DIRECTIONS
        ]

    reached = [] if centre.reason else [centre]
    hints = [centre.plane] if centre.reason == UNCONFIRMED else []
    for across, down in offsets:
        probe = curves.match(moved(grid, across, down))
        if probe.reason in ("", UNCONFIRMED):
            plane, gap = _followed(curves, grid, probe.plane, across, down)
            arrives = gap <= _MAX_GAP * curves.scale + 1e-6
            if arrives and not probe.reason:
                reached.append(replace(probe, plane=plane))
            elif arrives or not probe.reason:
                hints.append(plane)
    if not reached:
        return centre

    sign, jump = math.copysign(1, curves.parallax[1]), _JUMP * curves.scale
    nearest = max(sign * match.plane.shift for match in reached)
    front = [match for match in reached if sign * match.plane.shift >= nearest - jump]
    best = min(front, key=lambda match: match.plane.sigma)
    # Taking the background for the object would give a length that is far out, yet plausible.
    if any(sign * hint.shift > nearest + jump + 3 * hint.sigma for hint in hints):
        return replace(best, reason=UNSURE_OUTLINE)
    return best


def _inward(grid: Grid, other_end: Grid, scale: float) -> list[tuple[float, float]]:
    across, down = (other_end.u - grid.u) / grid.du, (other_end.v - grid.v) / grid.dv
    length = math.hypot(across, down)
    shares = [distance * scale / length for distance in _INWARD if distance * scale < length / 2]
    return [(across * share, down * share) for share in shares]


def _followed(
    curves: Curves, grid: Grid, plane: Plane, across: float, down: float
) -> tuple[Plane, float]:
    """Carry a probe's plane to the grid's centre, correcting it on the way while it still fits.

    Also returns how far from the centre it last did. Finer levels get closer to a thin tip.
    """
    distance = gap = math.hypot(across, down)
    slope = (plane.stretch * across + plane.shear * down) / distance

    def carried(length: float) -> Plane:
        return plane._replace(
            shift=plane.shift - slope * length, sigma=plane.sigma + _SLOPE_SIGMA * length
        )

    for level in range(curves.level, -1, -1):
        pixel = 2.0**level
        while (rest := gap - _STRIDE * pixel) >= _WINDOW * pixel - 1e-6:
            guess, share = carried(gap - rest), rest / distance
            seen = curves.fitted(moved(grid, across * share, down * share), guess, _WINDOW, level)
            if not (seen.score >= _MIN_SCORE and abs(seen.shift - guess.shift) <= curves.scale):
                break
            # A Kalman update. Successive windows overlap, so each counts for a quarter.
            gain = guess.sigma**2 / (guess.sigma**2 + 4 * seen.sigma**2)
            shift = guess.shift + gain * (seen.shift - guess.shift)
            plane, gap = guess._replace(shift=shift, sigma=guess.sigma * math.sqrt(1 - gain)), rest
    return carried(gap), gap
