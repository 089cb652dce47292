"""Match pixels of one image in the other, and place them in 3-D."""

import math
import os
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import cv2
import numpy as np

from sav_ros.errors import InputError, SettingsError
from sav_ros.geometry.rig import StereoRig
from sav_ros.geometry.triangulation import checked_pixels, triangulate
from sav_ros.images import Array, checked_pair, size_text, to_grey
from sav_ros.kernels.workers import Workers, default_count
from sav_ros.matching.point_settings import PointSettings
from sav_ros.matching.points.epipolar import CONTEXT_LEVELS, Curves, Match
from sav_ros.matching.points.outline import nearer_surface
from sav_ros.matching.points.strips import Grid, Level, grid_at, is_inside, pixel_at
from sav_ros.matching.rig_health.rawness import rig_of_images

Range = tuple[float, float]

NO_DEPTH = "the rays do not meet in front of the cameras"
MIN_SIDE = 16
_LEAST_A_THREAD = 8
_SEARCH_WIDTH = 1400  # Wider images are searched at a half, a quarter or an eighth of their size.
_LEAST_SIGMA = 0.13  # Pixels: interpolation and slight curvature, which every match has.


@dataclass(frozen=True)
class PointMatches:
    """One row a point. Pixels are those of the images given; 3-D is in the left camera's frame."""

    left_points: Array
    """N x 2."""
    right_points: Array
    """N x 2. A refused point keeps its best candidate, or NaN if there was none."""
    score: Array
    """N: NCC at the match; -1 with no candidate, NaN for a given pair."""
    second_score: Array
    """N: the best NCC 13 pixels or more from the match; -1 if none, NaN for a given pair."""
    reasons: tuple[str, ...]
    """Why each point was refused; "" if it was accepted."""
    xyz: Array
    """N x 3, metres; NaN if refused."""
    covariance: Array
    """N x 3 x 3, square metres, from matching and clicking but not calibration; NaN if refused."""
    reprojection: Array
    """N, pixels: the RMS by which the two views miss one 3-D point; NaN if refused."""

    @property
    def accepted(self) -> Array:
        """N, bool."""
        return np.array([not reason for reason in self.reasons], bool)

    @property
    def uncertainty(self) -> Array:
        """N, metres: the standard error of `xyz`; NaN if refused."""
        return np.sqrt(np.trace(self.covariance, axis1=1, axis2=2))


class PointMatcher:
    """One stereo pair, held for any number of requests. Its pyramids are made on the first."""

    def __init__(self, rig: StereoRig, left: Array, right: Array) -> None:
        self._images = left, right = checked_pair(left, right)
        if min(left.shape[:2]) < MIN_SIDE:
            raise InputError(f"the images are {size_text(left)}; the least is {MIN_SIDE} a side")
        self.rig = rig_of_images(rig.for_size((left.shape[1], left.shape[0])), left, right)

    def match(
        self,
        points: object,
        *,
        disparity_range: Range | None = None,
        depth_range: Range | None = None,
        source: str = "left",
        other_ends: Array | None = None,
        **settings: Any,
    ) -> PointMatches:
        """See `match_points`. With `other_ends` (N x 2), each point is the end of a segment."""
        pixels = checked_pixels(points, "points")
        if source not in ("left", "right"):
            raise SettingsError(f"source is {source!r}; it must be 'left' or 'right'")
        order = 1 if source == "left" else -1
        own, other = self._pyramids[::order]
        far, near = self._parallax(source, disparity_range, depth_range)
        curves = Curves(own, other, (-order * far, -order * near), PointSettings(**settings))
        partners = [None] * len(pixels) if other_ends is None else other_ends.tolist()
        found, matches = np.full_like(pixels, np.nan), [Match()] * len(pixels)

        def match_rows(start: int, stop: int) -> None:
            for row, (x, y) in enumerate(pixels[start:stop].tolist(), start):
                grid = grid_at(own[0], x, y)
                if is_inside(own[0], x, y, 0.0) and math.isfinite(grid.du + grid.dv):
                    matches[row] = curves.placed(grid, _matched(curves, grid, partners[row]))
                    shift = matches[row].plane.shift
                    found[row] = pixel_at(other[0], grid.u + shift * grid.du, grid.v)

        threads = min(default_count(), cv2.getNumThreads(), len(pixels) // _LEAST_A_THREAD)
        _workers(max(threads, 1), os.getpid()).split(match_rows, len(pixels))
        left, right = (pixels, found)[::order]
        return _in_space(self.rig, left, right, matches, order, curves.settings)

    @cached_property
    def _pyramids(self) -> list[list[Level]]:
        level = max(0, math.ceil(math.log2(self._images[0].shape[1] / _SEARCH_WIDTH)))
        pyramids = []
        cameras, rotations = (self.rig.left, self.rig.right), self.rig.rectifying_rotations
        for image, camera, rotation in zip(self._images, cameras, rotations, strict=True):
            # A read-only array is another type to Numba, and would be compiled for again.
            levels = [np.require(to_grey(image), requirements=["C", "W"])]
            for _ in range(level + CONTEXT_LEVELS):
                levels.append(cv2.pyrDown(levels[-1]) if min(levels[-1].shape) > 2 else levels[-1])
            turn = np.ascontiguousarray(rotation.T)
            pyramids.append([Level(x, 2.0**n, camera.lens, turn) for n, x in enumerate(levels)])
        return pyramids

    def _parallax(self, source: str, disparities: Range | None, depths: Range | None) -> Range:
        """The far and near values of baseline / Z."""
        if disparities is not None and depths is not None:
            raise SettingsError("give disparity_range or depth_range, not both")
        if depths is not None:
            near, far = _checked_range(depths, "depth_range")
            return self.rig.baseline / far, self.rig.baseline / near if near else math.inf
        if disparities is not None:
            fx = float(getattr(self.rig, source).matrix[0, 0])
            far, near = _checked_range(disparities, "disparity_range")
            return far / fx, near / fx
        return 0.0, math.inf


def match_points(
    rig: StereoRig,
    left: Array,
    right: Array,
    points: object,
    *,
    disparity_range: Range | None = None,
    depth_range: Range | None = None,
    source: str = "left",
    **settings: Any,
) -> PointMatches:
    """Find N x 2 pixels of the `source` image in the other one. Raw or rectified, as `rig` is.

    `disparity_range` bounds fx * baseline / Z, or `depth_range` Z in metres; with neither, all
    that both cameras see is searched. `settings` are those of `PointSettings`.
    """
    return PointMatcher(rig, left, right).match(
        points, disparity_range=disparity_range, depth_range=depth_range, source=source, **settings
    )


def triangulate_points(
    rig: StereoRig, left_points: object, right_points: object, **settings: Any
) -> PointMatches:
    """Place given N x 2 pairs of pixels in 3-D, without matching."""
    left = checked_pixels(left_points, "left_points")
    right = checked_pixels(right_points, "right_points")
    options, solved = PointSettings(**settings), triangulate(rig, left, right)
    errors = options.click_sigma * solved.jacobian
    reasons = [NO_DEPTH if lost else "" for lost in np.isnan(solved.reprojection)]
    for row in np.flatnonzero(solved.reprojection > options.max_reprojection):
        reasons[row] = f"not one point: the views miss by {solved.reprojection[row]:.1f} px"
    unknown = np.full((2, len(left)), np.nan)
    return _result(left, right, unknown, reasons, solved.xyz, errors, solved.reprojection)


@cache
def _workers(count: int, _process: int) -> Workers:
    """Kept for the next request. A forked process has none of its parent's threads."""
    return Workers(count)


def _checked_range(value: Any, name: str) -> Range:
    try:
        low, high = map(float, value)
    except (TypeError, ValueError) as error:
        raise SettingsError(f"{name} is {value!r}; it must be two numbers") from error
    if not 0 <= low < high:
        raise SettingsError(f"{name} is ({low:g}, {high:g}); it needs 0 <= first < second")
    return low, high


def _matched(curves: Curves, grid: Grid, partner: list[float] | None) -> Match:
    if partner is None or curves.settings.rule != "checked":
        return curves.match(grid)
    return nearer_surface(curves, grid, grid_at(curves.source[0], *partner))


def _in_space(
    rig: StereoRig,
    left: Array,
    right: Array,
    matches: list[Match],
    order: int,
    settings: PointSettings,
) -> PointMatches:
    solved = triangulate(rig, left, right)
    rows = [
        (m.plane.score, m.second_score, math.hypot(m.plane.sigma, m.model_sigma), m.plane.lift)
        for m in matches
    ]
    score, second, sigma, lift = np.array(rows).reshape(-1, 4).T
    # A slip of the click moves both pixels together; a slip of the match moves only the one found.
    given, found = (solved.jacobian[..., :2], solved.jacobian[..., 2:])[::order]
    slip = np.hypot(sigma, _LEAST_SIGMA)[:, None, None] * found[..., :1]
    errors = np.concatenate([settings.click_sigma * (given + found), slip], axis=2)
    lost = np.isnan(solved.reprojection)
    reasons = [m.reason or NO_DEPTH * bool(gone) for m, gone in zip(matches, lost, strict=True)]
    # The match is reported on the curve. How far off it the texture lay is shared by both views.
    missed = np.hypot(solved.reprojection, lift / 2)
    return _result(left, right, np.stack([score, second]), reasons, solved.xyz, errors, missed)


def _result(
    left: Array,
    right: Array,
    scores: Array,
    reasons: list[str],
    xyz: Array,
    errors: Array,
    missed: Array,
) -> PointMatches:
    """`errors` is N x 3 x K: how far each of K independent errors moves each point."""
    refused = np.array([bool(reason) for reason in reasons], bool)
    xyz[refused] = errors[refused] = missed[refused] = np.nan
    covariance = errors @ errors.transpose(0, 2, 1)
    return PointMatches(left, right, scores[0], scores[1], tuple(reasons), xyz, covariance, missed)
