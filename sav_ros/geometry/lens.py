"""Compiled projection through a lens, one point at a time, for pinhole and fisheye cameras.

A lens is a float64 vector, made by `Camera.lens`: 13 distortion terms, then the fields below.
Both models distort a point of an ideal plane, whose radius is the tangent of the angle from the
axis for a pinhole, and the angle itself for a fisheye.
"""

import math
from typing import Any

import numpy as np

from sav_ros.images import Array
from sav_ros.kernels.compiling import kernel

FX, FY, CX, CY, SKEW, FISHEYE, REACH = range(13, 20)


@kernel
def to_pixel(lens: Any, a: Any, b: Any) -> tuple[Any, Any]:
    """Ideal plane to pixel. Arithmetic only, so that the ONNX graph is built from it too.

    The terms are OpenCV's k1 k2 p1 p2 k3 k4 k5 k6 s1 s2 s3 s4, then the fisheye's r^8 term.
    """
    r2, ab = a * a + b * b, 2.0 * a * b
    above = 1.0 + r2 * (lens[0] + r2 * (lens[1] + r2 * (lens[4] + r2 * lens[12])))
    radial = above / (1.0 + r2 * (lens[5] + r2 * (lens[6] + r2 * lens[7])))
    x = a * radial + lens[2] * ab + lens[3] * (r2 + 2.0 * a * a) + r2 * (lens[8] + r2 * lens[9])
    y = b * radial + lens[3] * ab + lens[2] * (r2 + 2.0 * b * b) + r2 * (lens[10] + r2 * lens[11])
    return lens[FX] * x + lens[SKEW] * y + lens[CX], lens[FY] * y + lens[CY]


@kernel
def project(lens: Array, x: float, y: float, z: float) -> tuple[float, float]:
    """The pixel of a point in the camera's frame; NaN where the lens model does not reach."""
    if lens[FISHEYE]:
        radius = math.hypot(x, y) + 1e-300
        scale = math.atan2(radius, z) / radius
    elif z > 0:
        scale = 1 / z
    else:
        return np.nan, np.nan
    a, b = x * scale, y * scale
    if not a * a + b * b <= lens[REACH] ** 2:
        return np.nan, np.nan
    return to_pixel(lens, a, b)


@kernel
def unproject(lens: Array, x: float, y: float) -> tuple[float, float, float]:
    """The unit ray through a pixel, by Newton's method from the axis; NaN if there is none."""
    a, b, h = 0.0, 0.0, 1e-6
    for _ in range(40):
        px, py = to_pixel(lens, a, b)
        ex, ey = x - px, y - py
        if abs(ex) + abs(ey) < 1e-8:
            radius = math.hypot(a, b) + 1e-300
            angle = radius if lens[FISHEYE] else math.atan(radius)
            return a / radius * math.sin(angle), b / radius * math.sin(angle), math.cos(angle)
        xa, ya = to_pixel(lens, a + h, b)
        xb, yb = to_pixel(lens, a, b + h)
        xa, ya, xb, yb = xa - px, ya - py, xb - px, yb - py
        scale = h / (xa * yb - xb * ya)
        da, db = (yb * ex - xb * ey) * scale, (xa * ey - ya * ex) * scale
        # Past its reach the polynomial folds back, and has false solutions.
        while lens[REACH] < math.hypot(a + da, b + db) < np.inf and abs(da) + abs(db) > 1e-12:
            da, db = da / 2, db / 2
        a, b = a + da, b + db
    return np.nan, np.nan, np.nan


@kernel
def project_all(lens: Array, points: Array) -> Array:
    """`project` for N x 3 points."""
    pixels = np.empty((len(points), 2))
    for i in range(len(points)):
        pixels[i, 0], pixels[i, 1] = project(lens, points[i, 0], points[i, 1], points[i, 2])
    return pixels


@kernel
def unproject_all(lens: Array, pixels: Array) -> Array:
    """`unproject` for N x 2 pixels."""
    rays = np.empty((len(pixels), 3))
    for i in range(len(pixels)):
        rays[i, 0], rays[i, 1], rays[i, 2] = unproject(lens, pixels[i, 0], pixels[i, 1])
    return rays
