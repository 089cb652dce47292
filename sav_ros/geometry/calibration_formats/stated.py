"""What a calibration file states, before it is checked, and the reading of single fields."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from sav_ros.errors import CalibrationError
from sav_ros.geometry.calibration_files import Document
from sav_ros.geometry.camera import CameraInfo, Size, checked_size, numbers
from sav_ros.images import Array

CameraNumbers = tuple[int, int] | None
"""Which two of a file's cameras the user wants, if they said."""

TERMS = "k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6"


class Intrinsics(NamedTuple):
    """The arguments of `Camera.of`. `model` is empty where the file names none."""

    matrix: Any
    distortion: Any = None
    model: str = ""


class Posed(NamedTuple):
    """Raw cameras, with X_right = rotation @ X_left + translation."""

    left: Intrinsics
    right: Intrinsics
    rotation: Any
    translation: Any
    size: Size | None
    units: str = ""
    """The format's own, where it fixes them."""


class Projected(NamedTuple):
    """Cameras that the R and P of their rectification place."""

    left: CameraInfo
    right: CameraInfo
    units: str = ""


Stated = Posed | Projected


def field(document: Any, *names: str, default: Any = None) -> Any:
    """The first of these fields that is there."""
    for name in names:
        if isinstance(document, dict) and name.lower() in document:
            return document[name.lower()]
    if default is None:
        raise CalibrationError(f"the field {' or '.join(names)} is missing")
    return default


def scalar(document: Any, *names: str, default: float | None = None) -> float:
    """A `field` that holds one number."""
    return float(numbers(field(document, *names, default=default), names[0]))


def transform(document: Any, name: str) -> Array:
    """A `field` that holds a 4 x 4 rigid transform, or its first three rows."""
    rows = numbers(field(document, name), name, -1, 4)
    return numbers(np.vstack([rows, [0, 0, 0, 1]]) if len(rows) == 3 else rows, name, 4, 4)


def section(document: Document, prefix: str) -> Document:
    """The fields whose names start with `prefix`, without it."""
    return {key.removeprefix(prefix): v for key, v in document.items() if key.startswith(prefix)}


def camera_matrix(fx: float, fy: float, cx: float, cy: float, skew: float = 0) -> Array:
    """K."""
    return np.array([[fx, skew, cx], [0, fy, cy], [0, 0, 1]])


def named_terms(fields: Mapping[str, Any]) -> list[float]:
    """From fields k1, k2, p1 and so on. k1 to k4 alone stay four terms, as a fisheye's are."""
    radial = "k1", "k2", "k3", "k4"
    names = radial if fields.keys() & set(TERMS) == set(radial) else TERMS
    return [scalar(fields, name, default=0) for name in names]


def named_intrinsics(fields: Mapping[str, Any], model: str = "") -> Intrinsics:
    """From fields fx, fy, cx and cy, and `named_terms`."""
    matrix = camera_matrix(*(scalar(fields, name) for name in ("fx", "fy", "cx", "cy")))
    return Intrinsics(matrix, named_terms(fields), model)


def stated_size(document: Any) -> Size | None:
    """From a width and a height, or a resolution."""
    for width, height in ("image_width", "image_height"), ("width", "height"):
        if isinstance(document, dict) and width in document:
            return checked_size([document[width], field(document, height)])
    size = field(document, "resolution", default=())
    return checked_size(size) if numbers(size, "resolution", -1).size else None


def common_size(left: Size | None, right: Size | None) -> Size | None:
    """The one size of both cameras."""
    if left != right:
        raise CalibrationError(f"the two cameras differ in size: {left} and {right}")
    return left
