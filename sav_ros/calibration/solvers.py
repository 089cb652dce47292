"""OpenCV's pinhole and fisheye solvers, behind one set of calls."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from scipy.optimize import least_squares

from sav_ros.calibration.views import Sighting
from sav_ros.geometry.camera import Camera, Size
from sav_ros.geometry.rig import StereoRig
from sav_ros.images import Array

_UNTIL_STILL = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, 1e-7
_FISHEYE = (
    cv2.fisheye.CALIB_USE_INTRINSIC_GUESS
    | cv2.fisheye.CALIB_RECOMPUTE_EXTRINSIC
    | cv2.fisheye.CALIB_FIX_SKEW
)


@dataclass(frozen=True)
class LensModel:
    """A lens, and which of its distortion terms are free."""

    lens: str
    flags: int
    terms: int

    @property
    def fisheye(self) -> bool:
        """Whether cv2.fisheye solves it."""
        return self.lens == "fisheye"


MODELS = (
    LensModel("pinhole", cv2.CALIB_FIX_K3, 5),
    LensModel("pinhole", 0, 5),
    LensModel("fisheye", _FISHEYE | cv2.fisheye.CALIB_FIX_K3 | cv2.fisheye.CALIB_FIX_K4, 4),
    LensModel("fisheye", _FISHEYE, 4),
    LensModel("rational", cv2.CALIB_RATIONAL_MODEL, 8),
)
"""The plainer first: terms that the views do not call for go wild where the board never was."""


def solve_camera(views: Sequence[Sighting], side: int, size: Size, model: LensModel) -> Camera:
    """One camera alone, 0 left or 1 right. Raises `cv2.error` or `CalibrationError` on failure."""
    points, *both = _arguments(views, model)
    if model.fisheye:
        start = _fisheye_start(views, side, size)
        _, k, d, *_ = cv2.fisheye.calibrate(
            points, both[side], size, start, np.zeros(4), flags=model.flags, criteria=_UNTIL_STILL
        )
    else:
        none: Any = None
        _, k, d, *_ = cv2.calibrateCamera(
            points, both[side], size, none, none, flags=model.flags, criteria=_UNTIL_STILL
        )
    return Camera.of(k, d, model.lens)


def solve_rig(
    views: Sequence[Sighting],
    cameras: Sequence[Camera],
    size: Size,
    model: LensModel,
    fixed: bool = False,
) -> StereoRig:
    """The pair's pose and, unless they are `fixed`, both cameras. It is not yet checked."""
    module: Any = cv2.fisheye if model.fisheye else cv2
    flags = model.flags | (
        module.CALIB_FIX_INTRINSIC if fixed else module.CALIB_USE_INTRINSIC_GUESS
    )
    start = [x.copy() for c in cameras for x in (c.matrix, c.distortion[: model.terms])]
    _, k1, d1, k2, d2, rotation, translation, *_ = module.stereoCalibrate(
        *_arguments(views, model), *start, size, flags=flags, criteria=_UNTIL_STILL
    )
    left, right = Camera.of(k1, d1, model.lens), Camera.of(k2, d2, model.lens)
    return StereoRig(left, right, rotation, translation.ravel(), size)


def _arguments(views: Sequence[Sighting], model: LensModel) -> list[list[Array]]:
    """The views' board points, left pixels and right pixels."""
    columns = zip(*((view.points, *view.pixels) for view in views), strict=True)
    if not model.fisheye:
        return [[each.astype(np.float32) for each in column] for column in columns]
    # cv2.fisheye wants as many corners in each view, so a partly seen board repeats its own.
    most = max(len(view.points) for view in views)
    return [[np.resize(x, (1, most, x.shape[1])) for x in column] for column in columns]


def _fisheye_start(views: Sequence[Sighting], side: int, size: Size) -> Array:
    """The undistorted fisheye that fits best. OpenCV's solver diverges from a poor start."""

    def error(camera: Camera) -> float:
        return float(np.mean([camera_error(camera, view, side) for view in views[::3]]))

    x, y = (np.array(size) - 1) / 2
    focals = np.geomspace(0.2, 2, 16) * max(size)
    guesses = (Camera.of([[f, 0, x], [0, f, y], [0, 0, 1]], None, "fisheye") for f in focals)
    return min(guesses, key=error).matrix


def project(camera: Camera, points: Array, pose: Array) -> tuple[Array, Array, Array]:
    """Board points to N x 2 pixels. `pose` is a rotation vector and then a translation.

    Also their 2N x 6 slopes: by the pose, and by fx, fy, cx, cy, k1 and k2.
    """
    module = cv2.fisheye if camera.fisheye else cv2
    turn, shift = pose[:3].copy(), pose[3:].copy()
    pixels, slopes = module.projectPoints(points[:, None], turn, shift, camera.matrix, camera.terms)
    if camera.fisheye:
        return pixels.reshape(-1, 2), slopes[:, 8:14], slopes[:, :6]
    return pixels.reshape(-1, 2), slopes[:, :6], slopes[:, 6:12]


def board_pose(camera: Camera, view: Sighting, side: int) -> Array:
    """From the board to one camera, as `project` takes it. NaN if the lens cannot see it so."""
    rays = camera.rays(view.pixels[side])
    if not (rays[:, 2] > 0.02).all():
        return np.full(6, np.nan)
    _, turn, shift = cv2.solvePnP(view.points, rays[:, :2] / rays[:, 2:], np.eye(3), None)
    return np.concatenate([turn, shift]).ravel()


def moved(pose: Array, rotation: Array, translation: Array) -> Array:
    """`pose`, followed by a rotation matrix and a translation."""
    turn = cv2.Rodrigues(rotation @ cv2.Rodrigues(pose[:3])[0])[0]
    return np.concatenate([turn.ravel(), rotation @ pose[3:] + translation])


def pose_error(camera: Camera, view: Sighting, side: int, pose: Array) -> float:
    """RMS pixels from the corners that were seen to those of a board at `pose`; inf for no pose."""
    if not np.isfinite(pose).all():
        return np.inf
    return _rms(project(camera, view.points, pose)[0] - view.pixels[side])


def camera_error(camera: Camera, view: Sighting, side: int) -> float:
    """`pose_error`, for the board's pose in this one camera."""
    return pose_error(camera, view, side, board_pose(camera, view, side))


def rig_error(rig: StereoRig, view: Sighting) -> float:
    """The same over both images, for the one pose of the board that suits them best."""

    def misses(pose: Array) -> Array:
        left = project(rig.left, view.points, pose)[0]
        right = project(rig.right, view.points, moved(pose, rig.rotation, rig.translation))[0]
        return (np.vstack([left, right]) - np.vstack(view.pixels)).ravel()

    start = board_pose(rig.left, view, 0)
    if not np.isfinite(start).all():
        return np.inf
    return _rms(least_squares(misses, start, method="lm", ftol=1e-3).fun.reshape(-1, 2))


def focal_uncertainty(camera: Camera, views: Sequence[Sighting], side: int) -> float:
    """The focal length's standard error as a share of it, from this camera's views alone."""
    rows, errors = [], []
    for view in views:
        pixels, by_pose, by_lens = project(camera, view.points, board_pose(camera, view, side))
        # Whatever moving the board could do as well says nothing of the lens.
        rows.append(by_lens - by_pose @ np.linalg.lstsq(by_pose, by_lens, rcond=None)[0])
        errors.append(pixels - view.pixels[side])
    spread = np.linalg.norm(np.linalg.pinv(np.vstack(rows))[0])
    return float(np.vstack(errors).std() * spread / camera.matrix[0, 0])


def _rms(misses: Array) -> float:
    return float(np.sqrt((misses**2).sum(axis=1).mean()))
