"""Two calibrated cameras, and the checks that keep a wrong rig from giving wrong distances."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from sav_ros.errors import CalibrationError, SettingsError
from sav_ros.geometry.camera import (
    Camera,
    CameraInfo,
    Size,
    checked_rotation,
    checked_size,
    numbers,
)
from sav_ros.images import Array

METRES_PER = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}
MIN_BASELINE, MAX_BASELINE = 0.005, 5.0


def check_baseline(metres: float) -> None:
    """Raise `CalibrationError` unless the right camera is 5 mm to 5 m to the right of the left."""
    if metres == 0:
        raise CalibrationError(
            "the baseline is missing: the calibration puts both cameras in one place (Tx is 0). "
            "Calibrate them as a pair, or set `baseline` in metres"
        )
    if metres < 0:
        raise CalibrationError(
            f"the baseline is negative ({metres:.4g} m): the cameras or their calibrations look "
            "swapped. Exchange left and right, or set `baseline` in metres to override it"
        )
    if not MIN_BASELINE <= metres <= MAX_BASELINE:
        raise CalibrationError(
            f"the baseline is {metres:.4g} m, outside the plausible 5 mm to 5 m. If the "
            "calibration is not in metres set `units` (such as mm), or set `baseline` in metres"
        )


@dataclass(frozen=True, eq=False)
class StereoRig:
    """A side-by-side pair: X_right = rotation @ X_left + translation, in metres.

    Build one with `load`, `from_matrices` or `from_camera_infos`, which check it. `size` is
    (width, height), or None if the calibration does not say. `infos` keeps a ROS calibration's
    own rectification, and `modes` the other image sizes that the same file calibrates.
    """

    left: Camera
    right: Camera
    rotation: Array
    translation: Array
    size: Size | None
    infos: tuple[CameraInfo, CameraInfo] | None = None
    modes: tuple["StereoRig", ...] = ()

    @classmethod
    def from_cameras(
        cls,
        left: Camera,
        right: Camera,
        rotation: Any,
        translation: Any,
        size: Size | None = None,
        *,
        units: str | None = None,
        baseline: float | None = None,
    ) -> "StereoRig":
        """`rotation` is 3 x 3 or a Rodrigues vector, and `translation` is in `units` (metres).

        `baseline`, in metres, replaces the translation's length and sign. None or 0 keeps them.
        """
        if numbers(rotation, "the rotation", -1).size == 3:
            rotation = cv2.Rodrigues(numbers(rotation, "the rotation", 3))[0]
        rotation = checked_rotation(rotation, "the rotation")
        if rotation[2, 2] < 0:
            angle = np.degrees(np.arccos(max(rotation[2, 2], -1)))
            raise CalibrationError(f"the cameras look {angle:.0f} degrees apart; the limit is 90")
        if (units or "m") not in METRES_PER:
            raise SettingsError(f"units is {units!r}; it must be one of {', '.join(METRES_PER)}")
        translation = numbers(translation, "the translation", 3) * METRES_PER[units or "m"]
        x, y, z = centre = -rotation.T @ translation
        if abs(y) > abs(x) or abs(z) > 2 * abs(x):
            layout = "vertical stereo" if abs(y) > abs(z) else "one camera behind the other"
            raise CalibrationError(
                f"the right camera is at ({x + 0:.4g}, {y + 0:.4g}, {z + 0:.4g}) m from the left: "
                f"{layout} is not supported; the cameras must be side by side"
            )
        signed = float(np.copysign(np.linalg.norm(centre), x))
        check_baseline(baseline or signed)
        if baseline:
            translation = baseline * (translation / signed if signed else -rotation[:, 0])
        return cls(left, right, rotation, translation, None if size is None else checked_size(size))

    @classmethod
    def from_matrices(
        cls,
        k_left: Any,
        d_left: Any,
        k_right: Any,
        d_right: Any,
        rotation: Any,
        translation: Any,
        size: Size | None = None,
        *,
        model: str = "plumb_bob",
        units: str | None = None,
        baseline: float | None = None,
    ) -> "StereoRig":
        """From the results of cv2.stereoCalibrate; `model="equidistant"` for cv2.fisheye's."""
        cameras = Camera.of(k_left, d_left, model), Camera.of(k_right, d_right, model)
        return cls.from_cameras(
            *cameras, rotation, translation, size, units=units, baseline=baseline
        )

    @classmethod
    def from_camera_infos(
        cls,
        left: CameraInfo,
        right: CameraInfo,
        *,
        rectified: bool = False,
        units: str | None = None,
        baseline: float | None = None,
    ) -> "StereoRig":
        """The rig of the raw images, or with `rectified` that of the rectified ones (P alone)."""
        if rectified:
            left, right = (CameraInfo.ideal(info.p, info.size) for info in (left, right))
        if left.size != right.size:
            raise CalibrationError(f"the two cameras differ in size: {left.size} and {right.size}")
        p_left, p_right = numbers(left.p, "the left P", 3, 4), numbers(right.p, "the right P", 3, 4)
        r_left, r_right = (checked_rotation(info.r, "R") for info in (left, right))
        shift = _shift(p_right) - _shift(p_left)
        if abs(shift[1]) <= abs(shift[0]):  # A vertical rig is refused below, under that name.
            _check_rectified(p_left, p_right)
            shift[1] = 0
        rig = cls.from_cameras(
            left.camera,
            right.camera,
            r_right.T @ r_left,
            r_right.T @ (shift if shift.any() or not baseline else [-1, 0, 0]),
            left.size,
            units=units,
            baseline=baseline,
        )
        p_left[:, 3], p_right[:, 3] = 0, (-p_right[0, 0] * rig.baseline, 0, 0)
        infos = replace(left, r=r_left, p=p_left), replace(right, r=r_right, p=p_right)
        return replace(rig, infos=infos)

    @classmethod
    def load(
        cls,
        path: str | Path,
        right_path: str | Path | None = None,
        *,
        units: str | None = None,
        baseline: float | None = None,
        cameras: tuple[int, int] | None = None,
    ) -> "StereoRig":
        """Read a calibration file, a pair of files, or a folder (see docs/calibration.md).

        `units` is for formats that do not fix them, and defaults to metres. `baseline`, in metres,
        overrides the file's. `cameras` picks two of a KITTI or Kalibr file's cameras by number.
        """
        from sav_ros.geometry.calibration_formats import Choices, read_rig

        paths = [Path(item) for item in (path, right_path) if item is not None]
        return read_rig(paths, Choices(units, baseline, cameras))

    @cached_property
    def baseline(self) -> float:
        """The distance between the cameras, in metres."""
        return float(np.linalg.norm(self.translation))

    @cached_property
    def rectifying_rotations(self) -> tuple[Array, Array]:
        """From each camera's frame to one whose x runs along the baseline, left to right."""
        x = -self.rotation.T @ self.translation / self.baseline
        y = np.cross(self.rotation[2] + (0, 0, 1), x)
        y /= np.linalg.norm(y)
        left = np.stack([x, y, np.cross(x, y)])
        return left, left @ self.rotation.T

    def for_size(self, size: Size) -> "StereoRig":
        """This rig for images of (width, height), or an error that names both sizes."""
        for rig in (self, *self.modes):
            if rig.size == tuple(size):
                return rig
        images = f"the images are {size[0]} x {size[1]}"
        if self.size is not None:
            known = " or ".join("{} x {}".format(*r.size) for r in (self, *self.modes) if r.size)
            raise CalibrationError(f"the calibration is for {known}, but {images}")
        # With no stated size, only the principal point shows that the images were resized.
        centre = (self.left.matrix[:2, 2] + self.right.matrix[:2, 2]) / 2
        if np.abs(centre / size - 0.5).max() > 0.15:
            raise CalibrationError(
                f"the calibration states no size and centres on ({centre[0]:.0f}, {centre[1]:.0f})"
                f", which suggests about {2 * centre[0]:.0f} x {2 * centre[1]:.0f}, but {images}"
            )
        return replace(self, size=checked_size(size))


def _shift(p: Array) -> Array:
    """The translation, across the view, that a projection matrix holds."""
    if min(p[0, 0], p[1, 1]) <= 0:
        raise CalibrationError(f"P is {p.tolist()}: the camera is not calibrated")
    return np.array([p[0, 3] / p[0, 0], p[1, 3] / p[1, 1], 0])


def _check_rectified(p_left: Array, p_right: Array) -> None:
    differing = [
        f"{name} ({p_left[at]:g} and {p_right[at]:g})"
        for name, at in (("fx", (0, 0)), ("fy", (1, 1)), ("cy", (1, 2)))
        if abs(p_left[at] - p_right[at]) > 0.05
    ]
    if differing:
        raise CalibrationError(
            f"the pair is not rectified: the two P differ in {', '.join(differing)}. "
            "Calibrate the cameras as a pair"
        )
