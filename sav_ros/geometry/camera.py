"""One camera: its intrinsics and distortion, and the fields of a ROS CameraInfo."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from sav_ros.errors import CalibrationError, SettingsError
from sav_ros.geometry import lens
from sav_ros.images import Array

Size = tuple[int, int]

LENSES = "pinhole", "rational", "fisheye"

# The names of distortion models, in lower case and without punctuation.
_PINHOLE = re.compile(
    "plumbbob|rational(polynomial)?|radtan8?|radialtangential|pinhole(full|radtan)?|opencv"
    "|brown(conrady)?|none"
)
_FISHEYE = re.compile(r"equi(distant)?|(opencv)?fisheye|kannalabrandt\d?|kb\d")
# As a share of the image's side. Halving or doubling the image moves the centre by 0.25 or more.
MAX_OFF_CENTRE = 0.15


def numbers(value: Any, name: str, *shape: int) -> Array:
    """A finite float64 copy of `value` in `shape`, or a `CalibrationError` that names it."""
    try:
        array = np.array(value, np.float64, order="C").reshape(shape)
    except (TypeError, ValueError, OverflowError) as error:
        wanted = " x ".join(map(str, shape)).replace("-1", "a list of") or "one of the"
        raise CalibrationError(f"{name} must be {wanted} numbers, not {value!r:.200}") from error
    if not np.isfinite(array).all():
        raise CalibrationError(f"{name} is not finite: {array.tolist()}")
    return array


def checked_rotation(value: Any, name: str) -> Array:
    """The exact 3 x 3 rotation that a matrix of rounded numbers stands for."""
    matrix = numbers(value, name, 3, 3)
    u, scales, vt = np.linalg.svd(matrix)
    if np.abs(scales - 1).max() > 0.01 or np.linalg.det(matrix) < 0:
        raise CalibrationError(f"{name} is not a rotation: {matrix.round(4).tolist()}")
    return u @ vt


def checked_size(value: Any) -> Size:
    """(width, height) as positive whole numbers."""
    width, height = numbers(value, "the image size", 2)
    if min(width, height) < 1 or width % 1 or height % 1:
        raise CalibrationError(f"the image size is {width:g} x {height:g}")
    return int(width), int(height)


def check_centred(matrix: Array, size: Size, binning: Size = (1, 1)) -> None:
    """Refuse a camera matrix that looks made for images of another scale than `size`.

    One axis alone is far off centre in a crop or a toed-in rig, so all the scaled ones must be.
    """
    binned = np.greater(binning, 1)
    off = (matrix[:2, 2] / size - 0.5)[binned if binned.any() else slice(None)]
    if (off > MAX_OFF_CENTRE).all() or (off < -MAX_OFF_CENTRE).all():
        remedy = "Give the calibration for this size"
        if binned.any():
            remedy = (
                f"With binning {binning[0]} x {binning[1]}, K, P and the size must be those of "
                "the unbinned sensor; if K is already binned, give the binned size and no binning"
            )
        raise CalibrationError(
            f"the principal point ({matrix[0, 2]:.0f}, {matrix[1, 2]:.0f}) is far from the centre "
            f"of the calibration's own {size[0]} x {size[1]} image, so distances would be wrong. "
            + remedy
        )


def check_lens(lens: str | None) -> None:
    """Raise `SettingsError` unless it is one of `LENSES`, or not given."""
    if lens and lens not in LENSES:
        raise SettingsError(f"lens is {lens!r}; it must be one of {', '.join(LENSES)}")


def is_known_model(name: object) -> bool:
    """Whether it names a distortion model that `Camera` has."""
    return bool(_PINHOLE.fullmatch(squashed(name)) or _FISHEYE.fullmatch(squashed(name)))


def squashed(name: object) -> str:
    """Its letters in lower case, and its digits."""
    return re.sub("[^a-z0-9]", "", str(name).lower())


@dataclass(frozen=True, eq=False)
class Camera:
    """K (3 x 3, skew honoured) and distortion: OpenCV's 0 to 14 terms, or a fisheye's 4."""

    matrix: Array
    distortion: Array
    fisheye: bool = False

    @classmethod
    def of(
        cls, matrix: Any, distortion: Any = None, model: str = "", lens: str | None = None
    ) -> "Camera":
        """Check the numbers.

        `model` is the calibration's name for its distortion model, if it has one. `lens` is the
        user's word on that, one of `LENSES`, and overrides it.
        """
        k = numbers(matrix, "the camera matrix", 3, 3)
        d = numbers(() if distortion is None else distortion, "the distortion", -1)
        if min(k[0, 0], k[1, 1]) <= 0 or not np.allclose([k[1, 0], *k[2]], [0, 0, 0, 1]):
            raise CalibrationError(
                f"the camera matrix is {k.tolist()}; it must be [[fx, s, cx], [0, fy, cy], "
                "[0, 0, 1]] with fx and fy above 0. Is the camera calibrated?"
            )
        check_lens(lens)
        name = lens if lens and d.any() else squashed(model or "")
        if name and d.any() and not is_known_model(name):
            raise CalibrationError(
                f"the distortion model is {model!r}; "
                "it must be plumb_bob, rational_polynomial or equidistant"
            )
        if not name and len(d) == 4 and d.any():
            raise CalibrationError(
                "there are four distortion terms and no model's name. Is the lens a fisheye "
                "(k1 k2 k3 k4, as cv2.fisheye gives) or a pinhole (k1 k2 p1 p2)? Set `lens` to "
                "fisheye or pinhole (--lens; `model` in from_matrices)"
            )
        fisheye = bool(_FISHEYE.fullmatch(name))
        terms = 4 if fisheye else 12
        if d[terms:].any():
            raise CalibrationError(
                f"the {name} distortion is {d.tolist()}; only its first {terms} terms are supported"
            )
        return cls(k, np.pad(d[:terms], (0, max(terms - len(d), 0))), fisheye)

    @property
    def model(self) -> str:
        """The distortion model's name in ROS."""
        if self.fisheye:
            return "equidistant"
        return "rational_polynomial" if self.distortion[5:].any() else "plumb_bob"

    @property
    def is_ideal(self) -> bool:
        """Whether K alone describes the camera."""
        return not (self.fisheye or self.distortion.any())

    @property
    def terms(self) -> Array:
        """The shortest of the usual 4, 5, 8 or 12 terms that holds the distortion."""
        return self.distortion[: next(n for n in (5, 8, 12) if not self.distortion[n:].any())]

    def is_rectified(self, rotation: Array, matrix: Array) -> bool:
        """Whether rectifying by this R, to this camera matrix, would leave its images alone."""
        unturned = np.allclose(rotation, np.eye(3), rtol=0, atol=1e-7)
        return self.is_ideal and unturned and np.allclose(self.matrix, matrix, rtol=0, atol=1e-3)

    @cached_property
    def lens(self) -> Array:
        """The camera as the vector that compiled code takes."""
        vector = np.zeros(lens.REACH + 1)
        vector[[0, 1, 4, 12] if self.fisheye else slice(12)] = self.distortion
        vector[lens.FX : lens.FISHEYE] = self.matrix[[0, 1, 0, 1, 0], [0, 1, 2, 2, 1]]
        vector[lens.FISHEYE] = self.fisheye
        # The model holds for as long as a wider angle still lands further from the centre.
        angles = np.linspace(0, 2.2 if self.fisheye else 1.55, 1000)
        radii = angles if self.fisheye else np.tan(angles)
        rising = np.diff(lens.to_pixel.py_func(vector, radii, 0.0)[0]) > 0
        vector[lens.REACH] = radii[-1 if rising.all() else rising.argmin()]
        return vector

    def project(self, points: Array) -> Array:
        """N x 3 points in the camera's frame to N x 2 pixels; NaN beyond the lens's reach."""
        return lens.project_all(self.lens, np.array(points, np.float64, order="C"))

    def rays(self, pixels: Array) -> Array:
        """N x 2 pixels to N x 3 unit rays in the camera's frame; NaN beyond the lens's reach."""
        return lens.unproject_all(self.lens, np.array(pixels, np.float64, order="C"))


@dataclass(frozen=True, eq=False)
class CameraInfo:
    """The fields of a ROS CameraInfo, flat or shaped, with binning and ROI already applied.

    `r` turns the raw camera's frame into the rectified one; `p` (3 x 4) projects from the left
    rectified frame; `size` is (width, height).
    """

    k: Any
    d: Any
    distortion_model: str
    r: Any
    p: Any
    size: Size | None

    @classmethod
    def of_sensor(
        cls,
        k: Any,
        d: Any,
        model: str,
        r: Any,
        p: Any,
        full_size: Size | None,
        roi: tuple[int, int, int, int] = (0, 0, 0, 0),
        binning: Size = (0, 0),
    ) -> "CameraInfo":
        """From the fields as ROS states them, for the whole sensor. Zeros mean "not set".

        `roi` is (x_offset, y_offset, width, height), before binning.
        """
        k, r, p = numbers(k, "K", 3, 3), numbers(r, "R", 3, 3), numbers(p, "P", 3, 4)
        if not p[0, 0]:
            raise CalibrationError("camera_info has P[0] = 0: the camera is not calibrated")
        width, height = full_size or (0, 0)
        binning = binning[0] or 1, binning[1] or 1
        if width and height:
            check_centred(k if k.any() else p, (width, height), binning)
        crop = np.array([[1, 0, -roi[0]], [0, 1, -roi[1]], [0, 0, 1]])
        change = np.diag([1 / binning[0], 1 / binning[1], 1]) @ crop
        size = (roi[2] or width) // binning[0], (roi[3] or height) // binning[1]
        rotation = r if r.any() else np.eye(3)
        return cls(change @ k, d, model, rotation, change @ p, size if all(size) else None)

    @classmethod
    def of_camera(cls, camera: Camera, r: Array, p: Array, size: Size | None) -> "CameraInfo":
        """A raw camera with the R and P that rectify it."""
        return cls(camera.matrix, camera.terms, camera.model, r, p, size)

    @classmethod
    def ideal(cls, p: Any, size: Size | None) -> "CameraInfo":
        """A camera whose images are already rectified, which P alone describes."""
        p = numbers(p, "P", 3, 4)
        return cls(p[:, :3], np.zeros(5), "plumb_bob", np.eye(3), p, size)

    @property
    def camera(self) -> Camera:
        """The raw camera."""
        return Camera.of(self.k, self.d, self.distortion_model)
