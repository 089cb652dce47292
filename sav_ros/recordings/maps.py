"""Disparity and depth maps that are already stored: truth, or another matcher's results."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from sav_ros.errors import CalibrationError, InputError
from sav_ros.geometry.clouds import Projection
from sav_ros.images import Array, read_image, size_text
from sav_ros.pipeline.decoding import camera_info_of, pixels_of
from sav_ros.pipeline.preparation import Rectified

PNG_SCALE = 256
"""A 16-bit disparity PNG holds pixels times this, and 0 where it has none."""


@dataclass(frozen=True)
class StoredMap:
    """A map of the rectified left image, at that image's size or a scaled one."""

    name: str
    values: Array
    """float32, NaN where it has none. Without a `frame_id`, x_left - x_right; with one, 1 / Z."""
    frame_id: str | None = None
    matrix: Array | None = None
    """Its camera's K, where that was recorded."""

    @classmethod
    def from_file(cls, path: Path) -> "StoredMap":
        """A PFM, or a 16-bit PNG."""
        if path.suffix.lower() == ".pfm":
            values = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
        elif (values := read_image(path)).dtype == np.uint16:
            values = np.where(values, values / np.float32(PNG_SCALE), np.inf)
        if values is None or values.ndim != 2 or values.dtype.kind != "f":
            raise InputError(f"{path} must be a one-channel PFM, or a 16-bit PNG of pixels x 256")
        return cls(str(path), np.where(np.isfinite(values), values, np.nan).astype(np.float32))

    @classmethod
    def from_message(cls, topic: str, message: Any, info: Any = None) -> "StoredMap":
        """A DisparityImage, or a depth Image in metres (32FC1) or millimetres (16UC1)."""
        image = getattr(message, "image", message)
        values = pixels_of(image)
        if values.ndim != 2 or values.dtype not in (np.uint16, np.float32):
            raise InputError(f"{topic} is {image.encoding}, not depth in 32FC1 or 16UC1")
        with np.errstate(all="ignore"):
            if image is message:
                inverse = np.float32(1000 if values.dtype == np.uint16 else 1) / values
                known = inverse > 0
            else:
                baseline = message.t if hasattr(message, "t") else message.T  # ROS 1's name
                inverse = values / np.float32(message.f * baseline)
                known = values >= message.min_disparity
        inverse = np.where(known & np.isfinite(inverse), inverse, np.float32(np.nan))
        matrix = None if info is None else camera_info_of(info).p[:, :3]
        return cls(topic, inverse, message.header.frame_id or image.header.frame_id, matrix)

    def disparity(self, pair: Rectified) -> Array:
        """At the size of `pair.full_left` and in its pixels, with infinity at 0; NaN for none."""
        (height, width), (rows, columns) = pair.full_left.shape[:2], self.values.shape
        if abs(rows - height * columns / width) > 1:
            raise InputError(
                f"{self.name} is {size_text(self.values)}, but the images are "
                f"{size_text(pair.full_left)}: it is not a map of the left image"
            )
        values = cv2.resize(self.values, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
        camera = pair.optics.projection if pair.optics else None
        if self.frame_id is None:
            shift = camera.infinity_shift if camera else 0
            return values * np.float32(width / columns) - np.float32(shift)
        if camera is None:
            raise CalibrationError(f"comparing with {self.name} needs a calibration; there is none")
        self._check_view(pair.capture.frame_id, camera.scaled(columns / width, rows / height))
        return values * np.float32(camera.fx * camera.baseline)

    def _check_view(self, frame_id: str, camera: Projection) -> None:
        if (self.frame_id or "").lstrip("/") != frame_id.lstrip("/"):
            raise InputError(
                f"{self.name} is in the frame {self.frame_id!r}, but the left camera's is "
                f"{frame_id!r}; register it to the left camera first"
            )
        if self.matrix is not None and not np.allclose(self.matrix, camera.matrix, 0, 1):
            raise InputError(
                f"{self.name} has the camera matrix {self.matrix.round(1).tolist()}, but the "
                f"rectified left image has {camera.matrix.round(1).tolist()}"
            )
