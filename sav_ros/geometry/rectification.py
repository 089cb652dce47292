"""Rectification: moving a rig's images and pixels by its R and P."""

from collections.abc import Sequence
from functools import cached_property

import cv2
import numpy as np

from sav_ros.errors import CalibrationError
from sav_ros.geometry.camera import (
    Camera,
    CameraInfo,
    checked_rotation,
    checked_size,
    numbers,
)
from sav_ros.geometry.clouds import Projection
from sav_ros.geometry.rig import StereoRig
from sav_ros.images import Array, size_text

_BLACK = 8


class Rectifier:
    """Warps one camera's raw images as image_proc does. The maps are made once, on first use."""

    def __init__(self, info: CameraInfo) -> None:
        self.size = checked_size(info.size)
        self._camera = info.camera
        self._rotation = checked_rotation(info.r, "R")
        self._matrix = Camera.of(numbers(info.p, "P", 3, 4)[:, :3]).matrix
        self.is_identity = self._camera.is_rectified(self._rotation, self._matrix)

    def __call__(self, image: Array) -> Array:
        """The rectified image, of the same size and type; black where the camera saw nothing."""
        if image.shape[1::-1] != self.size:
            width, height = self.size
            raise CalibrationError(
                f"the calibration is for {width} x {height}, but the image is {size_text(image)}"
            )
        return image if self.is_identity else cv2.remap(image, *self._maps, cv2.INTER_LINEAR)

    @cached_property
    def seen(self) -> Array:
        """uint8 H x W: 255 where the rectified image shows the scene, and 0 in its black border."""
        shades = self(np.full(self.size[::-1], 255, np.uint8))
        return cv2.threshold(shades, 127, 255, cv2.THRESH_BINARY)[1]

    @cached_property
    def _maps(self) -> tuple[Array, Array]:
        camera, k = self._camera, self._camera.matrix
        make = (cv2.fisheye if camera.fisheye else cv2).initUndistortRectifyMap
        x, y = make(k, camera.distortion, self._rotation, self._matrix, self.size, cv2.CV_32FC1)
        x += np.float32(k[0, 1] / k[1, 1]) * (y - np.float32(k[1, 2]))  # OpenCV leaves skew out.
        return x, y


class Optics:
    """Rectifies one rig's images and pixels, for depth, points and pictures alike."""

    def __init__(self, rig: StereoRig, remark: str = "", rotation: Array | None = None) -> None:
        """`rotation` is the left R by which images that arrive rectified were turned."""
        self.remark = remark
        """For the user, if the images turned out not to be what their source suggested."""
        self._bordered: list[Rectifier] = []
        self.rig = rig
        """Describes the images as they arrive."""
        self.infos = rig.camera_infos()
        """Both cameras with the R and P that rectify them."""
        self.rotation: Array = self.infos[0].r if rotation is None else rotation
        """X_rectified = rotation @ X, for X in the left camera's own frame."""
        left, right = (info.p for info in self.infos)
        fx, fy, cx, cy = left[[0, 1, 0, 1], [0, 1, 2, 2]].tolist()
        shift = cx - float(right[0, 2])
        self.projection = Projection(fx, fy, cx, cy, rig.baseline, shift, self.rotation.T)

    @cached_property
    def rectifiers(self) -> list[Rectifier]:
        """Left and right. They pass images that are already rectified through."""
        return [Rectifier(info) for info in self.infos]

    @property
    def rectified(self) -> bool:
        """Whether the images arrive rectified."""
        return all(each.is_identity for each in self.rectifiers)

    @cached_property
    def seen(self) -> list[Array] | None:
        """Both `Rectifier.seen`, or None if the rectified images have no black border."""
        masks = [each.seen for each in self._bordered or self.rectifiers]
        # A line of pixels along an edge is rounding.
        return None if all(mask[1:-1, 1:-1].all() for mask in masks) else masks

    def after_rectifying(self, images: Sequence[Array], turned: bool, remark: str) -> "Optics":
        """For `images` that somebody else has rectified by this calibration.

        With `turned`, they still name the raw camera's frame, as those of image_proc do.
        """
        optics = Optics(self.rig.rectified(), remark, self.rotation if turned else None)
        # A driver may have cropped or filled the borders that its calibration implies.
        borders = [x[mask == 0] for x, mask in zip(images, self.seen or (), strict=False)]
        if borders and all(np.median(each) < _BLACK for each in borders if each.size):
            optics._bordered = self.rectifiers
        return optics

    def to_raw(self, side: int, pixels: Array) -> Array:
        """N x 2 pixels of a rectified image, 0 left or 1 right, in the image as it arrives."""
        info, camera = self.infos[side], (self.rig.left, self.rig.right)[side]
        return camera.project(Camera.of(info.p[:, :3]).rays(pixels) @ info.r)

    def to_rectified(self, side: int, pixels: Array) -> Array:
        """The inverse of `to_raw`."""
        info, camera = self.infos[side], (self.rig.left, self.rig.right)[side]
        return Camera.of(info.p[:, :3]).project(camera.rays(pixels) @ info.r.T)
