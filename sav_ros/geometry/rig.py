"""Two calibrated cameras, and the checks that keep a wrong rig from giving wrong distances."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from sav_ros.errors import CalibrationError, SettingsError
from sav_ros.geometry.calibration_formats import read_calibration
from sav_ros.geometry.calibration_formats.ros import write_cameras
from sav_ros.geometry.calibration_formats.stated import Posed, Stated
from sav_ros.geometry.camera import (
    MAX_OFF_CENTRE,
    Camera,
    CameraInfo,
    Size,
    check_centred,
    checked_rotation,
    checked_size,
    numbers,
)
from sav_ros.geometry.rectified_views import rectified_matrices
from sav_ros.images import Array

METRES_PER = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}
MIN_BASELINE, MAX_BASELINE = 0.005, 5.0
# Small rigs calibrated in inches or centimetres read as rigs of a few metres.
MAX_BASELINE_WITHOUT_UNITS = 1.0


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
    (width, height), or None if the calibration does not say. `infos` keeps the calibration's
    own rectification if it states one, and `modes` the other image sizes that the same file
    calibrates. `units` is the unit of length that the calibration was written in.
    """

    left: Camera
    right: Camera
    rotation: Array
    translation: Array
    size: Size | None
    infos: tuple[CameraInfo, CameraInfo] | None = None
    modes: tuple["StereoRig", ...] = ()
    units: str = "m"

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
        rotation, translation = _pose(rotation, translation)
        if rotation[2, 2] < 0:
            angle = np.degrees(np.arccos(max(rotation[2, 2], -1)))
            raise CalibrationError(f"the cameras look {angle:.0f} degrees apart; the limit is 90")
        if (units or "m") not in METRES_PER:
            raise SettingsError(f"units is {units!r}; it must be one of {', '.join(METRES_PER)}")
        translation = translation * METRES_PER[units or "m"]
        x, y, z = centre = -rotation.T @ translation
        if abs(y) > abs(x) or abs(z) > 2 * abs(x):
            layout = "vertical stereo" if abs(y) > abs(z) else "one camera behind the other"
            raise CalibrationError(
                f"the right camera is at ({x + 0:.4g}, {y + 0:.4g}, {z + 0:.4g}) m from the left: "
                f"{layout} is not supported; the cameras must be side by side"
            )
        signed = float(np.copysign(np.linalg.norm(centre), x))
        check_baseline(baseline or signed)
        if not (units or baseline) and signed > MAX_BASELINE_WITHOUT_UNITS:
            raise CalibrationError(
                f"the baseline is {signed:.4g} and no unit is given. Few rigs are over a metre "
                "wide: set `units` to cm or in, or to m if this one is"
            )
        if baseline:
            translation = baseline * (translation / signed if signed else -rotation[:, 0])
        size = None if size is None else checked_size(size)
        return cls(left, right, rotation, translation, size, units=units or "m")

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
        model: str = "",
        units: str | None = None,
        baseline: float | None = None,
    ) -> "StereoRig":
        """From the results of cv2.stereoCalibrate; `model="fisheye"` for cv2.fisheye's."""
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
        lens: str | None = None,
        exchange: bool = False,
    ) -> "StereoRig":
        """The rig of the raw images, or with `rectified` that of the rectified ones (P alone).

        The other options are those of `load`.
        """
        if exchange:
            left, right = right, left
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
            Camera.of(left.k, left.d, left.distortion_model, lens),
            Camera.of(right.k, right.d, right.distortion_model, lens),
            r_right.T @ r_left,
            r_right.T @ (shift if shift.any() or not baseline else [-1, 0, 0]),
            left.size,
            units=units,
            baseline=baseline,
        )
        p_left[:, 3], p_right[:, 3] = 0, (-p_right[0, 0] * rig.baseline, 0, 0)
        infos = (
            CameraInfo.of_camera(rig.left, r_left, p_left, rig.size),
            CameraInfo.of_camera(rig.right, r_right, p_right, rig.size),
        )
        return replace(rig, infos=infos)

    @classmethod
    def load(
        cls,
        path: str | Path,
        right_path: str | Path | None = None,
        *,
        units: str | None = None,
        baseline: float | None = None,
        lens: str | None = None,
        cameras: tuple[int, int] | None = None,
        exchange: bool = False,
    ) -> "StereoRig":
        """Read a calibration file, a pair of files, or a folder (see docs/calibration.md).

        `units` is for formats that do not fix them. `baseline`, in metres, and `lens` (pinhole,
        rational or fisheye) override the file's. `cameras` picks two of a file's cameras by number.
        With `exchange`, the camera that the file calls the left one is the right one.
        """

        def built(stated: Stated) -> StereoRig:
            options: dict[str, Any] = {"units": stated.units or units, "baseline": baseline}
            if not isinstance(stated, Posed):
                infos = stated.left, stated.right
                return cls.from_camera_infos(*infos, lens=lens, exchange=exchange, **options)
            left, right = (Camera.of(*each, lens) for each in (stated.left, stated.right))
            if stated.size:
                check_centred(left.matrix, stated.size)
                check_centred(right.matrix, stated.size)
            rotation, translation = _pose(stated.rotation, stated.translation)
            if exchange:
                left, right = right, left
                rotation, translation = rotation.T, -rotation.T @ translation
            return cls.from_cameras(left, right, rotation, translation, stated.size, **options)

        paths = [Path(item) for item in (path, right_path) if item is not None]
        try:
            first, *others = map(built, read_calibration(paths, cameras))
        except CalibrationError as error:
            raise CalibrationError(f"{' and '.join(map(str, paths))}: {error}") from error
        return replace(first, modes=tuple(others))

    def save(self, folder: str | Path, *, overwrite: bool = False) -> None:
        """Write left.yaml and right.yaml as ROS does, in metres.

        Another calibration in the folder is an error unless `overwrite` is set.
        """
        write_cameras(Path(folder), *self.camera_infos(), overwrite)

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

    def camera_infos(self) -> tuple[CameraInfo, CameraInfo]:
        """Left and right, with the R (3 x 3) and P (3 x 4) that rectify them. Needs a size.

        These are the calibration's own where it states them. A toed-in rig's two P differ in cx.
        """
        if self.size is None:
            raise CalibrationError("the calibration states no image size; use rig.for_size() first")
        if self.infos is not None:
            return replace(self.infos[0], size=self.size), replace(self.infos[1], size=self.size)
        r_left, r_right = rotations = self.rectifying_rotations
        k_left, k_right = rectified_matrices((self.left, self.right), rotations, self.size)
        p_left = np.column_stack([k_left, np.zeros(3)])
        p_right = np.column_stack([k_right, [-k_right[0, 0] * self.baseline, 0, 0]])
        return (
            CameraInfo.of_camera(self.left, r_left, p_left, self.size),
            CameraInfo.of_camera(self.right, r_right, p_right, self.size),
        )

    def rectified(self) -> "StereoRig":
        """The rig that describes this one's images once they are rectified."""
        rig = self.from_camera_infos(*self.camera_infos(), rectified=True, units="m")
        return replace(rig, units=self.units)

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
        if np.abs(centre / size - 0.5).max() > MAX_OFF_CENTRE:
            raise CalibrationError(
                f"the calibration states no size and centres on ({centre[0]:.0f}, {centre[1]:.0f})"
                f", which suggests about {2 * centre[0]:.0f} x {2 * centre[1]:.0f}, but {images}"
            )
        return replace(self, size=checked_size(size))


def _pose(rotation: Any, translation: Any) -> tuple[Array, Array]:
    """3 x 3 and 3. The rotation may be a Rodrigues vector."""
    if numbers(rotation, "the rotation", -1).size == 3:
        rotation = cv2.Rodrigues(numbers(rotation, "the rotation", 3))[0]
    return checked_rotation(rotation, "the rotation"), numbers(translation, "the translation", 3)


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
