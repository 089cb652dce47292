"""Mei's unified camera model, restated as one of the lens models that this package has."""

from typing import Any

import cv2
import numpy as np

from sav_ros.errors import CalibrationError
from sav_ros.geometry.calibration_formats.stated import Intrinsics, camera_matrix
from sav_ros.geometry.camera import Size
from sav_ros.images import Array

_MAX_ERROR = 0.25  # pixels, at 99% of the image
_WIDEST = np.radians(80)
_STILL = np.zeros(3), np.zeros(3)


def from_unified(xi: float, matrix: Array, distortion: Array, size: Size | None) -> Intrinsics:
    """The rational or fisheye lens that sees as this one does. `distortion` is k1 k2 p1 p2."""
    from scipy.optimize import least_squares

    if size is None or xi < 0:
        raise CalibrationError(f"a MEI or omni camera needs a size and xi >= 0, not {size}, {xi}")
    rays, pixels = _seen(xi, matrix, distortion, size)
    start = [matrix[0, 0] / (1 + xi), matrix[1, 1] / (1 + xi), *matrix[:2, 2]]
    fits = []
    for model, module, terms in ("rational_polynomial", cv2, 8), ("equidistant", cv2.fisheye, 4):

        def misses(values: Array, project: Any = module.projectPoints) -> Array:
            found = project(rays, *_STILL, camera_matrix(*values[:4]), values[4:])[0]
            return (found - pixels).ravel()

        fit = least_squares(
            misses, [*start, *[0] * terms], method="lm", x_scale="jac", max_nfev=400
        )
        error = np.percentile(np.hypot(*fit.fun.reshape(-1, 2).T), 99)
        fits.append((error, Intrinsics(camera_matrix(*fit.x[:4]), fit.x[4:], model)))
    error, best = min(fits, key=lambda fit: fit[0])
    if not error <= _MAX_ERROR:
        raise CalibrationError(
            f"the nearest rational or fisheye lens is {error:.2f} px from this MEI or omni camera; "
            "calibrate it with one of those models"
        )
    return best


def _seen(xi: float, matrix: Array, distortion: Array, size: Size) -> tuple[Array, Array]:
    """N x 1 x 3 rays that cover the image, and their N x 1 x 2 pixels."""
    angle, turn = np.meshgrid(np.linspace(0.02, _WIDEST, 40), np.linspace(0, 2 * np.pi, 37)[1:])
    rays = np.dstack([np.sin(angle) * np.cos(turn), np.sin(angle) * np.sin(turn), np.cos(angle)])
    shifted = (rays + np.array([0, 0, xi])).reshape(-1, 3)
    pixels = cv2.projectPoints(shifted, *_STILL, matrix, distortion)[0].reshape(*angle.shape, 2)
    # Beyond the image's edge the polynomial may fold back into it.
    inside = np.logical_and.accumulate(((pixels >= 0) & (pixels < size)).all(axis=2), axis=1)
    if inside.sum() < 100:
        raise CalibrationError(f"the MEI or omni camera does not fit its {size} image")
    return rays[inside][:, None], pixels[inside][:, None]
