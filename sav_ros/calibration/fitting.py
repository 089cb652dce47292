"""From views to a rig: choosing the lens model, dropping outliers, and refusing a poor fit."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import cv2
import numpy as np

from sav_ros.calibration.solvers import (
    MODELS,
    LensModel,
    board_pose,
    camera_error,
    focal_uncertainty,
    moved,
    pose_error,
    rig_error,
    solve_camera,
    solve_rig,
)
from sav_ros.calibration.views import Sighting
from sav_ros.errors import CalibrationError
from sav_ros.geometry.camera import Camera, Size
from sav_ros.geometry.rig import MAX_BASELINE, MIN_BASELINE, StereoRig
from sav_ros.images import Array

MIN_VIEWS = 5
MIN_TILT_SPREAD = 10.0  # degrees
MAX_FOCAL_UNCERTAINTY = 0.01

_MODEL_VIEWS = 20
_AS_GOOD = 1.1, 0.005  # A model this near the best one's error, as a factor and in pixels, will do.
_ROUNDS = 3
_TILT_IT = "Tilt the board by about 30 degrees up, down, left and right, close to the cameras"
_NOT_ONE_MOMENT = (
    "each camera fits the board alone, but no one pose of the pair fits most views. The two images "
    "may not show the same moment: hold the board still, and check how they are paired. Or a "
    "camera moved on its mount, or is upside down"
)


class SwappedError(CalibrationError):
    """The camera given as the right one is on the left."""


@dataclass(frozen=True)
class Fit:
    """A checked rig and the views that it was fitted to."""

    rig: StereoRig
    model: LensModel
    views: list[Sighting]
    errors: Array
    """Each view's RMS error in pixels."""
    error_alone: float
    """The median of those errors when each camera may place the board for itself."""
    normals: Array
    """N x 3: the way that the board faces in each view, away from the left camera."""
    distances: Array
    """N, metres, from the left camera to the middle of the board."""
    focal_uncertainty: float
    """A standard error, as a share of the focal length, for the less certain camera."""


def fit_rig(views: list[Sighting], size: Size, lens: str) -> Fit:
    """`lens` is one of `LENSES`, or empty for the plainest that fits."""
    limit = max(1.0, max(size) / 1000)
    model = _plainest_model(views, size, lens)
    cameras = [solve_camera(views, side, size, model) for side in (0, 1)]
    alone = _errors_alone(cameras, views)
    if not np.median(alone) <= limit:
        raise CalibrationError(
            f"a {model.lens} lens misses the corners by {np.median(alone):.1f} px. The board must "
            "be flat and its squares square, and the focus and zoom fixed"
            + (". Leave `lens` out to try the other models" if lens else "")
        )
    kept = _within(views, alone, 3, 0.3)
    _check_count(kept, views)
    if len(kept) < len(views):
        cameras = [solve_camera(kept, side, size, model) for side in (0, 1)]
    _check_varied(cameras, kept)
    try:
        rig, kept, errors = _consensus(kept, cameras, size, model)
    except cv2.error as error:
        raise CalibrationError(_NOT_ONE_MOMENT) from error
    if not np.median(errors) <= limit:
        raise CalibrationError(_NOT_ONE_MOMENT)
    _check_count(kept, views)
    uncertainty = _check_varied((rig.left, rig.right), kept)
    normals, distances = _placings(rig.left, kept)
    typical = float(np.median(alone))
    return Fit(_checked(rig), model, kept, errors, typical, normals, distances, uncertainty)


def _consensus(
    views: list[Sighting], cameras: Sequence[Camera], size: Size, model: LensModel
) -> tuple[StereoRig, list[Sighting], Array]:
    """A rig, the views that agree with it, and their errors.

    A free fit would bend both lenses to hide a few pairs whose images are a moment apart. So the
    first has each lens as its own camera saw it, and only the better half of the views.
    """
    order = np.argsort(_transfer_errors(cameras, views))
    half = [views[n] for n in order[: len(views) // 2 + 1]]
    rig, kept = solve_rig(half, cameras, size, model, fixed=True), list[Sighting]()
    errors = np.array([rig_error(rig, view) for view in views])
    for _ in range(_ROUNDS):
        agreeing = _within(views, errors, 2.5, 0.15)
        if agreeing == kept:
            break
        rig, kept = solve_rig(agreeing, cameras, size, model), agreeing
        errors = np.array([rig_error(rig, view) for view in views])
    return rig, kept, errors[[view in kept for view in views]]


def _plainest_model(views: list[Sighting], size: Size, lens: str) -> LensModel:
    some = views[:: -(-len(views) // _MODEL_VIEWS)]
    cameras = {}
    for model in MODELS:
        if lens in ("", model.lens):
            with suppress(cv2.error, CalibrationError):
                cameras[model] = solve_camera(some, 0, size, model)
    if not cameras:
        raise CalibrationError(f"no {lens or 'known'} lens fits these views. {_TILT_IT}")
    errors = np.array([[camera_error(c, view, 0) for view in some] for c in cameras.values()])
    best = errors.min(axis=0)
    means = errors[:, best <= 3 * np.median(best)].mean(axis=1)
    good = means <= means.min() * _AS_GOOD[0] + _AS_GOOD[1]
    models = [model for model, will_do in zip(cameras, good, strict=True) if will_do]
    return next((model for model in models if reaches_corners(cameras[model], size)), models[0])


def reaches_corners(camera: Camera, size: Size) -> bool:
    """False if the lens model folds back on itself inside the image."""
    corners = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]) * np.subtract(size, 1)
    return bool(np.isfinite(camera.rays(corners)).all())


def _errors_alone(cameras: Sequence[Camera], views: list[Sighting]) -> Array:
    return np.array([max(camera_error(cameras[n], view, n) for n in (0, 1)) for view in views])


def _within(views: list[Sighting], errors: Array, factor: float, floor: float) -> list[Sighting]:
    """Those whose error is at most `factor` times the median, or is under `floor` pixels."""
    limit = max(factor * np.median(errors), floor)
    return [view for view, e in zip(views, errors, strict=True) if np.isfinite(e) and e <= limit]


def _transfer_errors(cameras: Sequence[Camera], views: list[Sighting]) -> Array:
    """How far each right image is from what its left one and the pair's median pose predict."""
    poses = np.array([[board_pose(cameras[n], view, n) for n in (0, 1)] for view in views])
    turns = [cv2.Rodrigues(b[:3])[0] @ cv2.Rodrigues(a[:3])[0].T for a, b in poses]
    rotation = cv2.Rodrigues(np.median([cv2.Rodrigues(turn)[0] for turn in turns], axis=0))[0]
    translation = np.median(poses[:, 1, 3:] - poses[:, 0, 3:] @ rotation.T, axis=0)
    predicted = (moved(pose, rotation, translation) for pose in poses[:, 0])
    return np.array(
        [pose_error(cameras[1], v, 1, p) for v, p in zip(views, predicted, strict=True)]
    )


def _check_count(kept: list[Sighting], views: list[Sighting]) -> None:
    if len(kept) < max(MIN_VIEWS, len(views) / 2):
        raise CalibrationError(
            f"only {len(kept)} of {len(views)} views agree with each other, which is too few. Film "
            "more, holding the board still. The images of a pair must show one moment, and be the "
            "same way up"
        )


def _placings(camera: Camera, views: list[Sighting]) -> tuple[Array, Array]:
    """The board's unit normals, facing away, and the distances to its middle."""
    normals, middles = [], []
    for view in views:
        pose = board_pose(camera, view, 0)
        rotation = cv2.Rodrigues(pose[:3])[0]
        middles.append(rotation @ view.points.mean(axis=0) + pose[3:])
        normals.append(rotation[:, 2] * np.sign(rotation[:, 2] @ middles[-1]))
    return np.array(normals), np.linalg.norm(middles, axis=1)


def _check_varied(cameras: Sequence[Camera], views: list[Sighting]) -> float:
    """The focal uncertainty. Parallel boards fit any focal length, each with a small error."""
    if not np.isfinite(_errors_alone(cameras, views)).all():
        raise CalibrationError(
            f"no lens that fits these views reaches all their corners. {_TILT_IT}"
        )
    normals = _placings(cameras[0], views)[0]
    spread = np.degrees(np.arccos((normals @ normals.T).min().clip(-1, 1)))
    if spread < MIN_TILT_SPREAD:
        raise CalibrationError(
            f"the views are too alike: the board's tilt varies by only {spread:.0f} degrees, "
            f"which does not fix the focal length. {_TILT_IT}"
        )
    uncertainty = max(focal_uncertainty(cameras[side], views, side) for side in (0, 1))
    if not uncertainty <= MAX_FOCAL_UNCERTAINTY:
        raise CalibrationError(
            f"the views are too alike, or too few: they leave the focal length, and so each "
            f"distance, uncertain by {uncertainty:.1%}. {_TILT_IT}"
        )
    return uncertainty


def _checked(rig: StereoRig) -> StereoRig:
    x, y, _ = -rig.rotation.T @ rig.translation
    if not MIN_BASELINE <= rig.baseline <= MAX_BASELINE:
        raise CalibrationError(
            f"the cameras come out {rig.baseline:.3g} m apart, outside the plausible 5 mm to 5 m. "
            "Check that `square` is in metres, and that left and right are two cameras"
        )
    if x < -abs(y):
        raise SwappedError(
            f"the cameras are swapped: the one given as the right is {rig.baseline:.3g} m to the "
            "left of the other. Exchange the left and right images"
        )
    pose = rig.rotation, rig.translation
    return StereoRig.from_cameras(rig.left, rig.right, *pose, rig.size, units="m")
