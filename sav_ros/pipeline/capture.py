"""One stereo pair as it arrives, and its calibration."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from sav_ros.errors import CalibrationError, InputError
from sav_ros.geometry.camera import CameraInfo, Size
from sav_ros.geometry.clouds import Projection
from sav_ros.geometry.rectification import Rectifier, rectification, rectified_rig
from sav_ros.geometry.rig import StereoRig
from sav_ros.images import Array, size_text, to_8_bits
from sav_ros.pipeline.decoding import camera_info_of, image_of
from sav_ros.pipeline.settings import CameraSettings


@dataclass(frozen=True, eq=False)
class Capture:
    """Nothing is decoded until it is needed, so a pair that is dropped costs nothing."""

    stamp: int | None
    """Nanoseconds, or None for frames that have only an order."""
    left: Any
    """An Image or CompressedImage message, or an array."""
    right: Any
    """The same, or None where `left` holds both views side by side."""
    infos: tuple[Any, Any] | None = None
    """The two CameraInfo messages."""
    raw: bool = False
    """Whether the images still need rectifying."""
    frame_id: str = ""
    arrival: float = 0.0
    """`time.monotonic()` when a live pair was complete."""

    def images(self) -> tuple[Array, Array]:
        """Left and right: uint8, grey or RGB, of one size."""
        if self.right is not None:
            left, right = to_8_bits(image_of(self.left), image_of(self.right))
        else:
            (both,) = to_8_bits(image_of(self.left))
            if both.shape[1] % 2:
                raise InputError(f"a side-by-side image of {size_text(both)} has no two halves")
            left, right = map(np.ascontiguousarray, np.hsplit(both, 2))
        if left.shape[:2] != right.shape[:2]:
            raise InputError(
                f"the left image is {size_text(left)} and the right {size_text(right)}"
            )
        return left, right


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


class Calibrator:
    """Finds the `Optics` of each capture: the same object for as long as nothing changes."""

    def __init__(self, settings: CameraSettings) -> None:
        self._settings = settings
        self._file = None
        if settings.calibration:
            paths = settings.calibration, settings.right_calibration or None
            self._file = StereoRig.load(*paths, units=settings.units, baseline=settings.baseline)
        self._last: tuple[object, Optics] | None = None

    def optics(self, capture: Capture, size: Size) -> Optics | None:
        """For images of (width, height). None if there is neither a file nor camera_info."""
        if self._file is None and capture.infos is None:
            return None
        infos = () if self._file else tuple(map(camera_info_of, capture.infos or ()))
        key = infos, size, capture.raw
        if self._last is None or self._last[0] != key:
            self._last = key, Optics(self._rig(infos, size, capture.raw))
        return self._last[1]

    def _rig(self, infos: tuple[CameraInfo, ...], size: Size, raw: bool) -> StereoRig:
        settings = self._settings
        if self._file is None:
            return StereoRig.from_camera_infos(
                *infos, rectified=not raw, units=settings.units, baseline=settings.baseline
            ).for_size(size)
        rig = self._file.for_size(size)
        if raw or (rig.infos is None and settings.images == "auto"):
            return rig
        # Only a file that holds P says how somebody else rectified the images.
        if rig.infos is None and not all(each.is_identity for each in Optics(rig).rectifiers):
            raise CalibrationError(
                f"images is 'rectified', but {settings.calibration} describes only the raw "
                "cameras; give the raw images, or the calibration that the rectifier wrote"
            )
        return rectified_rig(rig)
