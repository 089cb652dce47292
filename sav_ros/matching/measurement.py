"""True lengths of segments marked on a stereo pair."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sav_ros.geometry.rig import StereoRig
from sav_ros.geometry.triangulation import checked_pixels
from sav_ros.images import Array
from sav_ros.matching.points import PointMatcher, PointMatches, triangulate_points


@dataclass(frozen=True)
class Measurements:
    """One row a segment, in metres and the left camera's frame. A refused one is NaN, never 0."""

    lengths: Array
    uncertainty: Array
    """The standard error of each length, from matching and clicking but not calibration."""
    midpoints: Array
    """N x 3."""
    ranges: Array
    """From the left camera to each midpoint."""
    reprojection: Array
    """Pixels: the RMS over both ends and both views."""
    reasons: tuple[str, ...]
    """Which end was refused and why; "" for a measured segment."""
    ends: PointMatches
    """2N rows: each segment's start, then its end."""

    @property
    def accepted(self) -> Array:
        """N, bool."""
        return np.isfinite(self.lengths)

    @classmethod
    def between(cls, ends: PointMatches) -> "Measurements":
        """From each even row of `ends` to the next."""
        start, end = ends.xyz[0::2], ends.xyz[1::2]
        lengths, midpoints = np.linalg.norm(end - start, axis=1), (start + end) / 2
        along = (end - start) / np.maximum(lengths, 1e-12)[:, None]
        covariance = ends.covariance[0::2] + ends.covariance[1::2]
        reasons = tuple(
            "; ".join(f"{name}: {why}" for name, why in (("start", first), ("end", second)) if why)
            for first, second in zip(ends.reasons[0::2], ends.reasons[1::2], strict=True)
        )
        return cls(
            lengths,
            np.sqrt(np.einsum("ni,nij,nj->n", along, covariance, along)),
            midpoints,
            np.linalg.norm(midpoints, axis=1),
            np.sqrt((ends.reprojection.reshape(-1, 2) ** 2).mean(axis=1)),
            reasons,
            ends,
        )


def measure(
    rig: StereoRig, left: Array, right: Array, segments: object, **options: Any
) -> Measurements:
    """Measure N x 2 x 2 segments (start and end pixels). `options` are those of `match_points`.

    An end that lies on an outline is given to the nearer surface.
    """
    return measure_held(PointMatcher(rig, left, right), segments, **options)


def measure_held(matcher: PointMatcher, segments: object, **options: Any) -> Measurements:
    """`measure`, on a pair that is already held."""
    ends = checked_pixels(segments, "segments", (2, 2))
    partners = ends[:, ::-1].reshape(-1, 2)
    return Measurements.between(matcher.match(ends.reshape(-1, 2), other_ends=partners, **options))


def measure_pairs(
    rig: StereoRig, left_segments: object, right_segments: object, **settings: Any
) -> Measurements:
    """Measure N x 2 x 2 segments that are marked in both images, without matching."""
    left = checked_pixels(left_segments, "left_segments", (2, 2)).reshape(-1, 2)
    right = checked_pixels(right_segments, "right_segments", (2, 2)).reshape(-1, 2)
    return Measurements.between(triangulate_points(rig, left, right, **settings))
