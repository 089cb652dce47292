"""One stereo pair as it arrives, and its calibration."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from sav_ros.errors import CalibrationError, InputError
from sav_ros.geometry.camera import Camera, CameraInfo, Size
from sav_ros.geometry.clouds import Projection
from sav_ros.geometry.rectification import Rectifier, rectification, rectified_rig
from sav_ros.geometry.rig import StereoRig
from sav_ros.images import Array, checked_pair, size_text, to_8_bits
from sav_ros.pipeline.decoding import camera_info_of, image_of
from sav_ros.pipeline.settings import CalibrationSettings


@dataclass(frozen=True, eq=False)
class Capture:
    """Nothing is decoded until it is needed, so a pair that is dropped costs nothing."""

    stamp: int
    """The left image's, in nanoseconds."""
    left: Any
    """An Image or CompressedImage message, a picture file's path, or an array."""
    right: Any
    """The same, or None where `left` holds both views side by side."""
    infos: tuple[Any, Any] | None = None
    """The two CameraInfo messages."""
    raw: bool | None = False
    """Whether the images need rectifying. None: only if the calibration has no rectified form."""
    frame_id: str = "left_camera_optical_frame"
    arrival: float = 0.0
    """`time.monotonic()` when a live pair was complete."""
    rig: StereoRig | None = None
    """The calibration that was stored with the images, where there are no `infos`."""

    def images(self) -> tuple[Array, Array]:
        """Left and right: uint8, grey or RGB, of one size."""
        if self.right is not None:
            left, right = to_8_bits(image_of(self.left), image_of(self.right))
        else:
            (both,) = to_8_bits(image_of(self.left))
            if both.shape[1] % 2:
                raise InputError(f"a side-by-side image of {size_text(both)} has no two halves")
            left, right = np.hsplit(both, 2)
        return checked_pair(left, right)


class Optics:
    """The geometry of one stream's images."""

    def __init__(self, rig: StereoRig) -> None:
        self.rig = rig
        """Describes the images as they arrive."""
        self.infos = rectification(rig)
        """Both cameras with the R and P that rectify them."""
        left, right = (info.p for info in self.infos)
        fx, fy, cx, cy = left[[0, 1, 0, 1], [0, 1, 2, 2]].tolist()
        shift = cx - float(right[0, 2])
        self.projection = Projection(fx, fy, cx, cy, rig.baseline, shift, self.infos[0].r.T)

    @cached_property
    def rectifiers(self) -> list[Rectifier]:
        """Left and right. They pass images that are already rectified through."""
        return [Rectifier(info) for info in self.infos]

    @property
    def rectified(self) -> bool:
        """Whether the images arrive rectified."""
        return all(each.is_identity for each in self.rectifiers)

    def to_raw(self, side: int, pixels: Array) -> Array:
        """N x 2 pixels of a rectified image, 0 left or 1 right, in the image as it arrives."""
        info, camera = self.infos[side], (self.rig.left, self.rig.right)[side]
        return camera.project(Camera.of(info.p[:, :3]).rays(pixels) @ info.r)

    def to_rectified(self, side: int, pixels: Array) -> Array:
        """The inverse of `to_raw`."""
        info, camera = self.infos[side], (self.rig.left, self.rig.right)[side]
        return Camera.of(info.p[:, :3]).project(camera.rays(pixels) @ info.r.T)


class Calibrator:
    """Finds the `Optics` of each capture: the same object for as long as nothing changes."""

    def __init__(self, settings: CalibrationSettings) -> None:
        self._settings = settings
        self._file = None
        if settings.calibration:
            paths = settings.calibration, settings.right_calibration or None
            self._file = StereoRig.load(*paths, units=settings.units, baseline=settings.baseline)
        self._last: tuple[object, Optics] | None = None

    def optics(self, capture: Capture, size: Size) -> Optics | None:
        """For images of (width, height). None if there is no calibration."""
        source = self._file or capture.rig or tuple(map(camera_info_of, capture.infos or ()))
        key = source, size, capture.raw
        if source and (self._last is None or self._last[0] != key):
            self._last = key, Optics(self._rig(*key))
        return self._last[1] if source and self._last else None

    def _rig(
        self, source: StereoRig | tuple[CameraInfo, ...], size: Size, raw: bool | None
    ) -> StereoRig:
        settings = self._settings
        if not isinstance(source, StereoRig):
            return StereoRig.from_camera_infos(
                *source, rectified=not raw, units=settings.units, baseline=settings.baseline
            ).for_size(size)
        rig = source.for_size(size)
        if raw or (raw is None and rig.infos is None):
            return rig
        # Only a file that holds P says how somebody else rectified the images.
        if rig.infos is None and not Optics(rig).rectified:
            raise CalibrationError(
                "the images are taken as rectified, but the calibration describes only the raw "
                "cameras; set images to 'raw' if they are, or give the rectifier's calibration"
            )
        return rectified_rig(rig)
