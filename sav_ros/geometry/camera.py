"""One camera: its intrinsics and distortion, and the fields of a ROS CameraInfo."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from sav_ros.errors import CalibrationError
from sav_ros.geometry import lens
from sav_ros.images import Array

Size = tuple[int, int]

_PINHOLE = ("plumb_bob", "rational_polynomial", "radtan", "radial-tangential", "none", "")
_FISHEYE = ("equidistant", "fisheye", "equi", "kannala_brandt")


def numbers(value: Any, name: str, *shape: int) -> Array:
    """A finite float64 copy of `value` in `shape`, or a `CalibrationError` that names it."""
    try:
        array = np.array(value, np.float64, order="C").reshape(shape)
    except (TypeError, ValueError) as error:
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


@dataclass(frozen=True, eq=False)
class Camera:
    """K (3 x 3, skew honoured) and distortion: OpenCV's 0 to 14 terms, or a fisheye's 4."""

    matrix: Array
    distortion: Array
    fisheye: bool = False

    @classmethod
    def of(cls, matrix: Any, distortion: Any = None, model: str = "plumb_bob") -> "Camera":
        """Check the numbers. `model` is a distortion model's name in ROS or Kalibr."""
        k = numbers(matrix, "the camera matrix", 3, 3)
        d = numbers(() if distortion is None else distortion, "the distortion", -1)
        if min(k[0, 0], k[1, 1]) <= 0 or not np.allclose([k[1, 0], *k[2]], [0, 0, 0, 1]):
            raise CalibrationError(
                f"the camera matrix is {k.tolist()}; it must be [[fx, s, cx], [0, fy, cy], "
                "[0, 0, 1]] with fx and fy above 0. Is the camera calibrated?"
            )
        name = str(model).lower()
        if name not in _PINHOLE + _FISHEYE:
            raise CalibrationError(
                f"the distortion model is {model!r}; "
                "it must be plumb_bob, rational_polynomial or equidistant"
            )
        terms = 4 if name in _FISHEYE else 12
        if d[terms:].any():
            raise CalibrationError(
                f"the {name} distortion is {d.tolist()}; only its first {terms} terms are supported"
            )
        return cls(k, np.pad(d[:terms], (0, max(terms - len(d), 0))), name in _FISHEYE)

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
    def ideal(cls, p: Any, size: Size | None) -> "CameraInfo":
        """A camera whose images are already rectified, which P alone describes."""
        p = numbers(p, "P", 3, 4)
        return cls(p[:, :3], np.zeros(5), "plumb_bob", np.eye(3), p, size)

    @property
    def camera(self) -> Camera:
        """The raw camera."""
        return Camera.of(self.k, self.d, self.distortion_model)
