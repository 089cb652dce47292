"""How the rig moved between two frames, from landmarks followed through the left images."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from scipy.optimize import least_squares

from sav_ros.images import Array

_LEAST_LANDMARKS = 12
_STEPS = np.repeat([0.003, 0.05, 0.1], 3)  # of turn, travel and camera: each moves about a pixel
_ROUGHLY = {"f_scale": 0.5, "ftol": 1e-2, "max_nfev": 15}
_TOLERANCE = 1.5  # pixels between where a landmark is seen and where the motion puts it


@dataclass(frozen=True)
class RigMotion:
    """A rigid motion, which on (x, y, disparity) is a projective map."""

    matrix: Array
    """4 x 4, from the earlier frame to the later one."""

    def carry(self, points: Array) -> Array:
        """An A x B x 3 array of (x, y, disparity), as the other frame sees them."""
        return cv2.perspectiveTransform(points, self.matrix)

    def reversed(self) -> "RigMotion":
        """From the later frame to the earlier one."""
        return RigMotion(np.linalg.inv(self.matrix))


def followed(before: Array, after: Array, points: Array) -> Array:
    """Where N x 2 points of one grey image lie in the next; NaN if the way back leads elsewhere."""
    moved, known = np.full_like(points, np.nan), np.isfinite(points[:, 0])
    if known.any():
        start = np.ascontiguousarray(points[known])
        options: dict[str, Any] = {"winSize": (15, 15), "maxLevel": 4}
        there, went, _ = cv2.calcOpticalFlowPyrLK(before, after, start, None, **options)
        back, came, _ = cv2.calcOpticalFlowPyrLK(after, before, there, None, **options)
        sure = np.logical_and(went, came).ravel() & (np.linalg.norm(back - start, axis=1) < 0.7)
        moved[known] = np.where(sure[:, None], there, np.nan)
    return moved


def fit_motion(landmarks: Array, seen: Array, camera: Array, guessed: bool) -> RigMotion | None:
    """From N x 3 landmarks and the N x 2 pixels where they are `seen` later; None if too few agree.

    `camera` is (fx, fy, cx, cy). If it is only `guessed`, it is fitted too.
    """
    known = np.isfinite(seen[:, 0])
    landmarks, seen = landmarks[known].astype(float), seen[known].astype(float)
    if len(seen) < _LEAST_LANDMARKS:
        return None

    def misses(values: Array) -> Array:
        moved = cv2.perspectiveTransform(landmarks[None], _matrix(values, camera))[0]
        return np.r_[(moved[:, :2] - seen).ravel(), values[6:]]

    values = np.zeros(9 if guessed else 6)
    # The first loss has one minimum, so it needs no start. The second ignores what moves by itself.
    for loss in "soft_l1", "cauchy":
        fit = least_squares(misses, values, loss=loss, x_scale=_STEPS[: len(values)], **_ROUGHLY)
        values = fit.x
    agreeing = np.linalg.norm(fit.fun[: seen.size].reshape(-1, 2), axis=1) < _TOLERANCE
    if agreeing.sum() < max(_LEAST_LANDMARKS, len(seen) / 2):
        return None
    return RigMotion(_matrix(values, camera))


def _lift(camera: Array) -> Array:
    """From (x, y, disparity, 1) to a homogeneous point in space, in baselines."""
    fx, fy, cx, cy = camera
    return np.array([[1, 0, 0, -cx], [0, fx / fy, 0, -cy * fx / fy], [0, 0, 0, fx], [0, 0, 1, 0]])


def _matrix(values: Array, camera: Array) -> Array:
    """From a rotation vector, a translation and, maybe, corrections to the camera."""
    if len(values) > 6:
        camera = np.r_[camera[:2] * np.exp(values[6]), camera[2:] * (1 + values[7:])]
    rigid, lift = np.eye(4), _lift(camera)
    rigid[:3, :3], rigid[:3, 3] = cv2.Rodrigues(values[:3])[0], values[3:6]
    return np.linalg.solve(lift, rigid @ lift)
