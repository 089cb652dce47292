"""Rectification: choosing R and P for a rig, and warping one camera's images by them."""

from dataclasses import replace
from functools import cached_property

import cv2
import numpy as np

from sav_ros.errors import CalibrationError
from sav_ros.geometry.camera import (
    Camera,
    CameraInfo,
    Size,
    checked_rotation,
    checked_size,
    numbers,
)
from sav_ros.geometry.rig import StereoRig
from sav_ros.images import Array, size_text

# A flat image of a wider view than this would spend most of its pixels on the rim.
_MAX_TANGENT = np.tan(np.radians(55))
# The views share one cx, so that far points have no shift, if that keeps this much of their width.
_MIN_SHARED_WIDTH = 0.85


class Rectifier:
    """Warps one camera's raw images as image_proc does. The maps are made once, on first use."""

    def __init__(self, info: CameraInfo) -> None:
        self.size = checked_size(info.size)
        self._camera = info.camera
        self._rotation = checked_rotation(info.r, "R")
        self._matrix = Camera.of(numbers(info.p, "P", 3, 4)[:, :3]).matrix
        self.is_identity = _is_identity(self._camera, self._rotation, self._matrix)

    def __call__(self, image: Array) -> Array:
        """The rectified image, of the same size and type; black where the camera saw nothing."""
        if image.shape[1::-1] != self.size:
            width, height = self.size
            raise CalibrationError(
                f"the calibration is for {width} x {height}, but the image is {size_text(image)}"
            )
        return image if self.is_identity else cv2.remap(image, *self._maps, cv2.INTER_LINEAR)

    @cached_property
    def _maps(self) -> tuple[Array, Array]:
        camera, k = self._camera, self._camera.matrix
        make = (cv2.fisheye if camera.fisheye else cv2).initUndistortRectifyMap
        x, y = make(k, camera.distortion, self._rotation, self._matrix, self.size, cv2.CV_32FC1)
        x += np.float32(k[0, 1] / k[1, 1]) * (y - np.float32(k[1, 2]))  # OpenCV leaves skew out.
        return x, y


def rectification(rig: StereoRig) -> tuple[CameraInfo, CameraInfo]:
    """The left and right CameraInfo of a rig with a size, with R (3 x 3) and P (3 x 4).

    A ROS calibration keeps its own R and P, and a rectified rig its K. Any other gets the widest
    view that has no empty border. A toed-in rig's two P differ in cx.
    """
    if rig.size is None:
        raise CalibrationError("the calibration states no image size; use rig.for_size() first")
    if rig.infos is not None:
        return replace(rig.infos[0], size=rig.size), replace(rig.infos[1], size=rig.size)
    cameras, rotations = (rig.left, rig.right), rig.rectifying_rotations
    matrices = [rig.left.matrix, rig.left.matrix.copy()]
    matrices[1][0, 2] = rig.right.matrix[0, 2]
    if not all(map(_is_identity, cameras, rotations, matrices)):
        matrices = _filled_views(rig, rig.size)
    shifts = np.zeros(3), np.array([-matrices[1][0, 0] * rig.baseline, 0, 0])
    left, right = (
        CameraInfo(c.matrix, _ros_terms(c), c.model, r, np.column_stack([k, shift]), rig.size)
        for c, r, k, shift in zip(cameras, rotations, matrices, shifts, strict=True)
    )
    return left, right


def rectified_rig(rig: StereoRig) -> StereoRig:
    """The rig that describes `rig`'s images once they are rectified."""
    return StereoRig.from_camera_infos(*rectification(rig), rectified=True)


def _is_identity(camera: Camera, rotation: Array, matrix: Array) -> bool:
    unturned = np.allclose(rotation, np.eye(3), rtol=0, atol=1e-7)
    return camera.is_ideal and unturned and np.allclose(camera.matrix, matrix, rtol=0, atol=1e-3)


def _ros_terms(camera: Camera) -> Array:
    """The shortest of the usual 4, 5, 8 or 12 terms that holds the distortion."""
    return camera.distortion[: next(n for n in (5, 8, 12) if not camera.distortion[n:].any())]


def _filled_views(rig: StereoRig, size: Size) -> list[Array]:
    """Both rectified camera matrices."""
    pairs = zip((rig.left, rig.right), rig.rectifying_rotations, strict=True)
    boxes = np.array([_inner_box(camera, rotation, size) for camera, rotation in pairs])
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
