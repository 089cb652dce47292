"""Choosing the camera matrices of a rectified pair."""

from collections.abc import Sequence

import numpy as np

from sav_ros.errors import CalibrationError
from sav_ros.geometry.camera import Camera, Size
from sav_ros.images import Array

# A flat image of a wider view than this would spend most of its pixels on the rim.
_MAX_TANGENT = np.tan(np.radians(55))
# The views share one cx, so that far points have no shift, if that keeps this much of their width.
_MIN_SHARED_WIDTH = 0.85


def rectified_matrices(
    cameras: Sequence[Camera], rotations: Sequence[Array], size: Size
) -> list[Array]:
    """Left and right, 3 x 3, for cameras that `rotations` turn to face the same way.

    A rectified pair keeps its K. Any other gets the widest view that has no empty border.
    """
    own = [cameras[0].matrix, cameras[0].matrix.copy()]
    own[1][0, 2] = cameras[1].matrix[0, 2]
    if all(map(Camera.is_rectified, cameras, rotations, own)):
        return own
    boxes = np.array([_inner_box(*each, size) for each in zip(cameras, rotations, strict=True)])
    low, high = boxes[:, 0], boxes[:, 1]
    shared = high.min(axis=0) - low.max(axis=0)
    common = (
        np.s_[:, :] if shared[0] >= _MIN_SHARED_WIDTH * (high - low)[:, 0].min() else np.s_[:, 1]
    )
    low[common], high[common] = low[common].max(axis=0), high[common].min(axis=0)
    if not (high > low).all():
        raise CalibrationError("the two cameras share no view, so the rig cannot be rectified")
    last = np.subtract(size, 1)
    f = (last / (high - low)).max()
    return [np.array([[f, 0, x], [0, f, y], [0, 0, 1]]) for x, y in (last - f * (low + high)) / 2]


def _inner_box(camera: Camera, rotation: Array, size: Size) -> Array:
    """[[left, top], [right, bottom]] of a box that the camera sees all of, on the plane z = 1."""
    along, ones = np.linspace(0, 1, 33), np.ones(33)
    edges = np.array([(0 * ones, along), (along, 0 * ones), (ones, along), (along, ones)])
    rays = camera.rays(edges.transpose(0, 2, 1).reshape(-1, 2) * np.subtract(size, 1)) @ rotation.T
    with np.errstate(invalid="ignore"):
        plane = (rays[:, :2] / np.maximum(rays[:, 2:], 1e-6)).reshape(4, -1, 2)
    # fmax and fmin pass over edge pixels that the lens model does not reach.
    low = [np.fmax.reduce(plane[axis, :, axis], initial=-_MAX_TANGENT) for axis in (0, 1)]
    high = [np.fmin.reduce(plane[2 + axis, :, axis], initial=_MAX_TANGENT) for axis in (0, 1)]
    return np.array([low, high])
