"""Between the library's arrays and the point services' messages."""

from collections.abc import Sequence
from math import inf
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, Pose, Quaternion
from scipy.spatial.transform import Rotation

from sav_ros.errors import InputError
from sav_ros.images import Array
from sav_ros.matching.measurement import Measurements
from sav_ros.matching.points import PointMatches
from sav_ros.msg import Measurement, Pixel, PointMatch

MAX_POINTS = 10_000
"""In one request. The node takes no frames while it answers."""


def pixels_from(pixels: Sequence[Any]) -> Array:
    """N x 2."""
    if len(pixels) > MAX_POINTS:
        raise InputError(f"the request holds {len(pixels)} points; the limit is {MAX_POINTS}")
    return np.array([(pixel.x, pixel.y) for pixel in pixels]).reshape(-1, 2)


def ends_from(segments: Sequence[Any]) -> Array:
    """2N x 2: each segment's start, then its end."""
    return pixels_from([end for segment in segments for end in (segment.start, segment.end)])


def search_from(request: Any) -> dict[str, Any]:
    """The keywords of `match_points` that a request sets."""
    search = request.search
    options: dict[str, Any] = {"source": "right" if request.from_right else "left"}
    if search.min_depth or search.max_depth:
        options["depth_range"] = search.min_depth, search.max_depth or inf
    if search.min_disparity or search.max_disparity:
        options["disparity_range"] = search.min_disparity, search.max_disparity or inf
    return options


def to_pixels(pixels: Array) -> list[Any]:
    """From N x 2."""
    return [Pixel(x=x, y=y) for x, y in pixels.tolist()]


def to_points(points: Array) -> list[Any]:
    """From N x 3."""
    return [Point(x=x, y=y, z=z) for x, y, z in points.tolist()]


def to_pose(rotation: Array, position: Array) -> Any:
    """From a 3 x 3 rotation and a position."""
    x, y, z, w = Rotation.from_matrix(rotation).as_quat().tolist()
    orientation = Quaternion(x=x, y=y, z=z, w=w)
    return Pose(position=to_points(position[None])[0], orientation=orientation)


def to_matches(found: PointMatches) -> list[Any]:
    """One PointMatch a row."""
    return _rows(
        PointMatch,
        accepted=found.accepted.tolist(),
        reason=found.reasons,
        left=to_pixels(found.left_points),
        right=to_pixels(found.right_points),
        score=found.score.tolist(),
        second_score=found.second_score.tolist(),
        position=to_points(found.xyz),
        uncertainty=found.uncertainty.tolist(),
        reprojection=found.reprojection.tolist(),
    )


def to_measurements(measured: Measurements) -> list[Any]:
    """One Measurement a row."""
    ends = to_matches(measured.ends)
    return _rows(
        Measurement,
        accepted=measured.accepted.tolist(),
        reason=measured.reasons,
        length=measured.lengths.tolist(),
        uncertainty=measured.uncertainty.tolist(),
        midpoint=to_points(measured.midpoints),
        range=measured.ranges.tolist(),
        reprojection=measured.reprojection.tolist(),
        start=ends[0::2],
        end=ends[1::2],
    )


def _rows(kind: Any, **columns: Sequence[Any]) -> list[Any]:
    rows = zip(*columns.values(), strict=True)
    return [kind(**dict(zip(columns, row, strict=True))) for row in rows]
