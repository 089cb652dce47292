"""One capture, made ready for any number of questions about its points."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from sav_ros.errors import CalibrationError
from sav_ros.images import Array
from sav_ros.matching.measurement import Measurements, measure_held
from sav_ros.matching.plane_pose import PlanePose, locate_plane
from sav_ros.matching.points import PointMatcher, PointMatches, triangulate_points
from sav_ros.pipeline.capture import Calibrator, Capture
from sav_ros.pipeline.pairing import LEFT, RIGHT


class HeldPair:
    """Pixels are N x 2, in the camera's own images or, with `rectified`, in the rectified ones."""

    def __init__(self, capture: Capture, calibrator: Calibrator, own_frame: bool = False) -> None:
        """Results are in the frame of the left image as it came or, with `own_frame`, in the left
        camera's own. The two differ where somebody else has rectified the images.
        """
        self.capture = capture
        self.images = capture.images()
        optics = calibrator.optics(capture, self.images)
        if optics is None:
            raise CalibrationError("there is no calibration: no camera_info has come, and no file")
        self.optics = optics
        self._turn = optics.rotation if own_frame and optics.rectified else np.eye(3)
        # Without its rectified form, the library takes the rig as it is and does not judge again.
        self._rig = replace(optics.rig, infos=None)

    def match(self, pixels: Array, rectified: bool, **options: Any) -> PointMatches:
        """See `match_points`."""
        side = RIGHT if options.get("source") == "right" else LEFT
        found = self._matcher.match(self._raw(side, pixels, rectified), **options)
        return self._shown(found, rectified)

    def measure(self, ends: Array, rectified: bool, **options: Any) -> Measurements:
        """See `measure`. `ends` holds each segment's start, then its end."""
        side = RIGHT if options.get("source") == "right" else LEFT
        segments = self._raw(side, ends, rectified).reshape(-1, 2, 2)
        measured = measure_held(self._matcher, segments, **options)
        shown = self._shown(measured.ends, rectified)
        return replace(measured, midpoints=measured.midpoints @ self._turn, ends=shown)

    def triangulate(self, left: Array, right: Array, rectified: bool, **rest: Any) -> PointMatches:
        """See `triangulate_points`."""
        raw = self._raw(LEFT, left, rectified), self._raw(RIGHT, right, rectified)
        return self._shown(triangulate_points(self._rig, *raw, **rest), rectified)

    def locate(self, reference: Array, rectified: bool) -> PlanePose:
        """See `locate_plane`."""
        pose = locate_plane(self.optics.rig, *self.images, reference)
        corners = self.optics.to_rectified(LEFT, pose.corners) if rectified else pose.corners
        return replace(
            pose,
            corners=corners,
            corners_xyz=pose.corners_xyz @ self._turn,
            position=pose.position @ self._turn,
            rotation=self._turn.T @ pose.rotation,
        )

    @cached_property
    def _matcher(self) -> PointMatcher:
        return PointMatcher(self._rig, *self.images)

    def _raw(self, side: int, pixels: Array, rectified: bool) -> Array:
        return self.optics.to_raw(side, pixels) if rectified else pixels

    def _shown(self, found: PointMatches, rectified: bool) -> PointMatches:
        covariance = self._turn.T @ found.covariance @ self._turn
        found = replace(found, xyz=found.xyz @ self._turn, covariance=covariance)
        if not rectified:
            return found
        left, right = map(
            self.optics.to_rectified, (LEFT, RIGHT), (found.left_points, found.right_points)
        )
        return replace(found, left_points=left, right_points=right)
