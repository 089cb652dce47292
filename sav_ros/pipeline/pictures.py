"""Disparity as a picture for people."""

import cv2
import numpy as np

from sav_ros.images import Array

_SHADES = np.arange(256, dtype=np.uint8)[:, None]
_RAMP = cv2.applyColorMap(_SHADES, cv2.COLORMAP_TURBO)[..., ::-1].copy()
_RAMP[0] = 0


def coloured(disparity: Array, valid: Array, limits: tuple[float, float]) -> Array:
    """RGB from blue at the far limit to red at the near one; black where it is not valid."""
    low, high = limits
    shades = ((disparity - low) * np.float32(245 / (high - low)) + 10).clip(10, 255)
    return cv2.applyColorMap(shades.astype(np.uint8) * valid, _RAMP)


def captioned(picture: Array, text: str) -> Array:
    """Write in the top left corner of an RGB picture, and return it."""
    cv2.rectangle(picture, (0, 0), (24 + 15 * len(text), 42), (0, 0, 0), -1)
    cv2.putText(picture, text, (10, 29), cv2.FONT_HERSHEY_SIMPLEX, 0.9, (255,) * 3, 2, cv2.LINE_AA)
    return picture
