"""One stereo pair as it arrives, and its calibration."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from sav_ros.errors import CalibrationError, InputError
from sav_ros.geometry.camera import CameraInfo, Size
from sav_ros.geometry.rectification import Optics
from sav_ros.geometry.rig import StereoRig
from sav_ros.images import Array, checked_pair, size_text
from sav_ros.levels import Levels
from sav_ros.matching.rig_health.rawness import Rawness, judge_rawness
from sav_ros.pipeline.decoding import camera_info_of, image_of
from sav_ros.pipeline.settings import CalibrationSettings
from sav_ros.pipeline.topics import looks_raw

CROSSED_REMEDY = "if the frame's first half is the right camera, give --layout side_by_side_crossed"
_RETRY = 10**9 // 5
"""Nanoseconds between looks at pairs that show too little to tell raw from rectified."""


class UndecidedError(CalibrationError):
    """A pair does not show whether it is raw or rectified. A later one may."""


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
    raw: bool | None = None
    """Whether the source suggests that the images are raw. `Calibrator` decides."""
    frame_id: str = "left_camera_optical_frame"
    arrival: float = 0.0
    """`time.monotonic()` when a live pair was complete."""
    rig: StereoRig | Callable[[], StereoRig | None] | None = None
    """The calibration stored with the images, or what reads it, where there are no `infos`."""
    crossed: bool = False
    """Whether the first half of a side-by-side image is the right view."""

    def images(self, levels: Levels | None = None) -> tuple[Array, Array]:
        """Left and right: uint8, grey or RGB, of one size. A stream passes its `levels`."""
        levels = levels or Levels()
        if self.right is not None:
            left, right = levels(image_of(self.left), image_of(self.right))
        else:
            (both,) = levels(image_of(self.left))
            if both.shape[1] % 2:
                raise InputError(f"a side-by-side image of {size_text(both)} has no two halves")
            left, right = np.hsplit(both, 2)[:: -1 if self.crossed else 1]
        return checked_pair(left, right)


def rig_from(read: Callable[..., StereoRig], settings: CalibrationSettings) -> StereoRig:
    """Call `StereoRig.load` or `from_camera_infos`, already given its source, as `settings` ask.

    A crossed frame may have been calibrated as it is, or with its halves put right.
    """
    read = partial(read, units=settings.units, lens=settings.lens)
    exchange = False
    if settings.side_by_side:
        with suppress(CalibrationError):
            exchange = read(exchange=True) is not None
    if exchange and not settings.crossed and not settings.baseline:
        raise CalibrationError(
            f"the calibration's cameras look swapped: {CROSSED_REMEDY}. Otherwise exchange the "
            "two cameras' calibrations"
        )
    return read(baseline=settings.baseline, exchange=exchange and settings.crossed)


class Calibrator:
    """Finds the `Optics` of each capture: the same object for as long as nothing changes."""

    def __init__(self, settings: CalibrationSettings) -> None:
        self._settings = settings
        self._file = None
        if settings.calibration:
            paths = settings.calibration, settings.right_calibration or None
            self._file = rig_from(partial(StereoRig.load, *paths), settings)
        self._key: object = None
        self._optics: Optics | None = None
        self._rawness, self._looked = Rawness(None), 0

    def optics(self, capture: Capture, images: tuple[Array, Array]) -> Optics | None:
        """For a capture and its decoded images. None if there is no calibration."""
        stored = capture.rig() if callable(capture.rig) else capture.rig
        source = self._file or stored or tuple(map(camera_info_of, capture.infos or ()))
        if not source:
            if self._settings.raw:
                raise CalibrationError(
                    "raw images need a calibration to rectify them; there is none"
                )
            return None
        size = images[0].shape[1], images[0].shape[0]
        key = source, size, capture.raw, capture.frame_id
        due = not self._rawness.settled and abs(capture.stamp - self._looked) >= _RETRY
        if key != self._key or due:
            rawness, optics = self._resolve(source, size, images, capture)
            if key != self._key or rawness.raw != self._rawness.raw:
                self._optics = optics
            self._key, self._rawness, self._looked = key, rawness, capture.stamp
        return self._optics

    def _resolve(
        self,
        source: StereoRig | tuple[CameraInfo, ...],
        size: Size,
        images: tuple[Array, Array],
        capture: Capture,
    ) -> tuple[Rawness, Optics]:
        stated, expected = self._settings.raw, capture.raw
        try:
            raw = Optics(self._rig(source, size, rectified=False))
            raw.rectifiers  # noqa: B018  They check the lenses.
        except CalibrationError:
            if stated or (stated is None and expected):
                raise
            # Rectified images need only P, whatever a driver has put in K, D and R.
            raw = Optics(self._rig(source, size, rectified=True))
        # Only a calibration that holds P says how somebody else rectified the images.
        both_forms = raw.rig.infos is not None
        if expected is None and not both_forms:
            expected = True
        found = judge_rawness(raw, *images, expected) if stated is None else Rawness(stated)
        if found.raw is None:
            layout = self._settings.images == "side_by_side"
            raise UndecidedError(
                f"the images may be raw or rectified, and distances depend on which: "
                f"{found.evidence}. Give {'--layout side_by_side and ' * layout}--images raw or "
                "--images rectified (for a node, the parameter images)"
            )
        if raw.rectified:
            return found, raw
        if not (found.raw or both_forms):
            why = f" ({found.evidence})" if stated is None else ""
            raise CalibrationError(
                f"the images are taken as rectified{why}, but the calibration describes only the "
                "raw cameras; give --images raw if they are raw, or the rectifier's calibration"
            )
        remark = ""
        if stated is None and expected not in (None, found.raw):
            kinds = ("rectified", "raw")
            remark = f"the images are taken as {kinds[found.raw]}, not {kinds[not found.raw]}: "
            remark += found.evidence
        if found.raw:
            return found, Optics(raw.rig, remark)
        turned = looks_raw(capture.frame_id) is not False  # some drivers name a rectified frame
        return found, raw.after_rectifying(images, turned, remark)

    def _rig(
        self, source: StereoRig | tuple[CameraInfo, ...], size: Size, rectified: bool
    ) -> StereoRig:
        if not isinstance(source, StereoRig):
            read = partial(StereoRig.from_camera_infos, *source, rectified=rectified)
            source = rig_from(read, self._settings)
        return source.for_size(size)
