"""One capture, made ready for any number of questions about its points."""

from dataclasses import replace
from functools import cached_property
from typing import Any

from sav_ros.errors import CalibrationError
from sav_ros.images import Array
from sav_ros.matching.measurement import Measurements, measure_held
from sav_ros.matching.plane_pose import PlanePose, locate_plane
from sav_ros.matching.points import PointMatcher, PointMatches, triangulate_points
from sav_ros.pipeline.capture import Calibrator, Capture
from sav_ros.pipeline.pairing import LEFT, RIGHT


class HeldPair:
    """Pixels are N x 2, in the camera's own images or, with `rectified`, in the rectified ones."""

    def __init__(self, capture: Capture, calibrator: Calibrator) -> None:
        self.capture = capture
        self.images = capture.images()
        height, width = self.images[LEFT].shape[:2]
        optics = calibrator.optics(capture, (width, height))
        if optics is None:
            raise CalibrationError("there is no calibration: no camera_info has come, and no file")
        self._optics = optics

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
        return replace(measured, ends=self._shown(measured.ends, rectified))

    def triangulate(self, left: Array, right: Array, rectified: bool, **rest: Any) -> PointMatches:
        """See `triangulate_points`."""
        raw = self._raw(LEFT, left, rectified), self._raw(RIGHT, right, rectified)
        return self._shown(triangulate_points(self._optics.rig, *raw, **rest), rectified)

    def locate(self, reference: Array, rectified: bool) -> PlanePose:
        """See `locate_plane`."""
        pose = locate_plane(self._optics.rig, *self.images, reference)
        corners = self._optics.to_rectified(LEFT, pose.corners) if rectified else pose.corners
        return replace(pose, corners=corners)

    @cached_property
    def _matcher(self) -> PointMatcher:
        return PointMatcher(self._optics.rig, *self.images)

    def _raw(self, side: int, pixels: Array, rectified: bool) -> Array:
        return self._optics.to_raw(side, pixels) if rectified else pixels

    def _shown(self, found: PointMatches, rectified: bool) -> PointMatches:
        if not rectified:
            return found
        left, right = map(
            self._optics.to_rectified, (LEFT, RIGHT), (found.left_points, found.right_points)
        )
        return replace(found, left_points=left, right_points=right)
