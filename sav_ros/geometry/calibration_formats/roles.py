"""Files with no fixed layout: those of OpenCV scripts, VIAME and Bouguet's MATLAB toolbox."""

from typing import Any

import cv2
import numpy as np

from sav_ros.errors import CalibrationError
from sav_ros.geometry.calibration_files import Document
from sav_ros.geometry.calibration_formats.names import CAMERA_ROLES, sorted_by_role
from sav_ros.geometry.calibration_formats.stated import (
    TERMS,
    CameraNumbers,
    Intrinsics,
    Posed,
    Projected,
    Stated,
    camera_matrix,
    common_size,
    named_intrinsics,
    named_terms,
    scalar,
)
from sav_ros.geometry.camera import (
    CameraInfo,
    Size,
    checked_rotation,
    checked_size,
    is_known_model,
    numbers,
)
from sav_ros.images import Array

_SIDES = "left", "right"
_SAME_ROTATION = 2e-4  # radians: a fifth of a pixel at a focal length of 1000
_MAX_ZOOM = 5


class NoCamerasError(CalibrationError):
    """No field looks like a left or a right camera."""


def read_by_role(document: Document, cameras: CameraNumbers, model: str = "") -> Stated:
    """Any file whose names tell each field's role and side. `model` is for one that names none."""
    fields = sorted_by_role(document, cameras)
    left, right, shared = fields["left"], fields["right"], fields[""]
    if not (left.keys() | right.keys()) & set(CAMERA_ROLES):
        raise NoCamerasError
    projections = [_projection(each) for each in (left, right)]
    if not (left.keys() | right.keys()) & (set(CAMERA_ROLES) - {"projection"}):
        if any(p is None for p in projections):
            raise CalibrationError("there are no camera matrices, and no two rectified P either")
        size = _size(fields, projections[0])
        return Projected(*(CameraInfo.ideal(p, size) for p in projections))  # type: ignore[arg-type]
    mentioned = "dist" in str(document).lower()
    first, second = (_camera(side, fields[side], shared, model, mentioned) for side in _SIDES)
    size = _size(fields, first.matrix)
    rectified = all(_suits(*each) for each in zip(projections, (first, second), strict=True))
    # With a T of its own, a camera's R is its pose and not its rectification.
    turned = all("rotation" in each and "translation" not in each for each in (left, right))
    turns = [_rotation(each) for each in (left, right)] if turned and rectified else []
    if turns and "translation" not in shared:
        return _projected((first, second), turns, projections, size)
    posed = Posed(first, second, *_pose(left, right, shared), size)
    return _with_rectification(posed, turns, projections) if rectified else posed


def _camera(
    side: str, fields: Document, shared: Document, model: str, distortion_mentioned: bool
) -> Intrinsics:
    both = shared | fields
    if "model" in both or is_known_model(both.get("kind", "")):
        model = str(both.get("model", both.get("kind")))
    if str(both.get("fisheye")).lower() in ("true", "1"):
        model = "equidistant"
    if "matrix" in fields:
        matrix = numbers(fields["matrix"], f"the {side} camera matrix", 3, 3)
    elif "intrinsics" in fields:
        matrix = camera_matrix(*numbers(fields["intrinsics"], "intrinsics", 4))
    elif fields.keys() >= {"focal lengths", "centre"}:
        (fx, fy), (cx, cy) = (numbers(fields[n], n, 2) for n in ("focal lengths", "centre"))
        matrix = camera_matrix(fx, fy, cx, cy, fx * scalar(fields, "alpha", default=0))
    elif "fx" in fields:
        matrix = named_intrinsics(fields).matrix
    else:
        raise CalibrationError(f"no field is the {side} camera's 3 x 3 matrix, such as K_{side}")
    if "distortion" in fields:
        return Intrinsics(matrix, fields["distortion"], model)
    if fields.keys() & set(TERMS):
        return Intrinsics(matrix, named_terms(fields), model)
    if "fx" in fields and not distortion_mentioned:
        return Intrinsics(matrix)
    # Taking it as none would give wrong distances wherever the field only has an unusual name.
    raise CalibrationError(
        f"no field is the {side} camera's distortion, such as D_{side}; give zeros if it has none"
    )


def _size(fields: dict[str, Document], matrix: Any) -> Size | None:
    def stated(each: Document) -> Size | None:
        if each.keys() >= {"width", "height"}:
            return checked_size([each["width"], each["height"]])
        if "size" not in each:
            return None
        # NumPy's shapes have the height first, and the principal point tells which this is.
        size = checked_size(each["size"])
        return min(size, size[::-1], key=lambda s: np.abs(matrix[:2, 2] / s - 0.5).max())

    left, right = (stated(fields[""] | fields[side]) for side in _SIDES)
    return common_size(left or right, right or left)


def _rotation(fields: Document) -> Array:
    if "rotation" in fields:
        return checked_rotation(fields["rotation"], "the rotation")
    if "rotation vector" in fields:
        return cv2.Rodrigues(numbers(fields["rotation vector"], "the rotation", 3))[0]
    raise CalibrationError("no field is the rotation between the cameras, such as R")


def _pose(left: Document, right: Document, shared: Document) -> tuple[Array, Array]:
    """R and T: the pair's own, or from those that take a common frame to each camera's."""
    if "translation" in shared:
        return _rotation(shared), numbers(shared["translation"], "the translation", 3)
    if "translation" not in right:
        raise CalibrationError("no field is the translation between the cameras, such as T")
    left = left if "translation" in left else {"rotation": np.eye(3), "translation": np.zeros(3)}
    rotation = _rotation(right) @ _rotation(left).T
    first, second = (numbers(each["translation"], "the translation", 3) for each in (left, right))
    return rotation, second - rotation @ first


def _projection(fields: Document) -> Array | None:
    """P, if it is a rectified camera's. Some files hold K [R | T] under that name."""
    p = np.asarray(fields.get("projection", np.zeros(12)), float).reshape(3, 4)
    upright = np.allclose([p[0, 1], p[1, 0], *p[2]], [0, 0, 0, 0, 1, 0], rtol=0, atol=1e-6)
    return p if upright and np.isfinite(p).all() else None


def _suits(p: Array | None, camera: Intrinsics) -> bool:
    """False for the absurd focal lengths that cv2.stereoRectify can give a wide lens."""
    focal = camera.matrix[0, 0]
    return p is not None and focal / _MAX_ZOOM < p[0, 0] < focal * _MAX_ZOOM


def _with_rectification(posed: Posed, turns: list[Array], projections: list[Any]) -> Stated:
    """With the file's own rectification, unless that belongs to another pose than R and T."""
    rotation, translation = posed.rotation, posed.translation
    if not translation.any():
        return posed
    if not turns:  # OpenCV's R1 and R2 follow from R and T alone.
        k, shift = posed.left.matrix, translation.reshape(3, 1)
        turns = list(
            cv2.stereoRectify(k, np.zeros(5), k, np.zeros(5), (64, 64), rotation, shift)[:2]
        )
    x, y, z = turns[1] @ translation
    same_pose = np.abs(turns[1].T @ turns[0] - rotation).max() < _SAME_ROTATION
    along_rows = np.hypot(y, z) < 10 * _SAME_ROTATION * abs(x)
    p_left, p_right = (p.copy() for p in projections)
    same_rows = np.allclose(p_left[1, :3], p_right[1, :3]) and np.isclose(
        p_left[0, 0], p_right[0, 0]
    )
    if not (same_pose and along_rows and same_rows):
        return posed
    p_left[:, 3], p_right[:, 3] = 0, (p_right[0, 0] * x, 0, 0)
    return _projected((posed.left, posed.right), turns, [p_left, p_right], posed.size)


def _projected(
    cameras: tuple[Intrinsics, Intrinsics],
    turns: list[Array],
    projections: list[Any],
    size: Size | None,
) -> Projected:
    left, right = (
        CameraInfo.of_sensor(*camera, r, p, size)
        for camera, r, p in zip(cameras, turns, projections, strict=True)
    )
    return Projected(left, right)
