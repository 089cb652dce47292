"""Reading sensor_msgs by their fields, so that rclpy's and rosbags' messages are alike."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from rosbags.image.image import Format, ImageError, convert_color, to_cvtype

from sav_ros.errors import InputError
from sav_ros.geometry.camera import CameraInfo
from sav_ros.images import MAX_SIDE, Array, decode_image, read_image, size_text

# The meaning that cv_bridge's users give to encodings that name only a type.
_PLAIN = {"8UC1": "mono8", "8UC3": "bgr8", "8UC4": "bgra8", "16UC1": "mono16", "16UC3": "bgr16"}


def nanoseconds(time: Any) -> int:
    """From a builtin_interfaces/Time."""
    return time.sec * 10**9 + time.nanosec


def stamp_of(message: Any) -> int:
    """The header's stamp in nanoseconds."""
    return nanoseconds(message.header.stamp)


def image_of(message: Any) -> Array:
    """Grey or RGB, 8 or 16 bits, from an Image, a CompressedImage, a path or an array."""
    if isinstance(message, np.ndarray):
        return message
    if isinstance(message, Path):
        return read_image(message)
    if hasattr(message, "format"):
        image = decode_image(np.frombuffer(message.data, np.uint8), f"the {message.format!r} image")
        # compressed_image_transport stores a Bayer mosaic as a grey picture, and says so.
        original = message.format.partition(";")[0]
        mosaic = original.startswith("bayer") and image.ndim == 2
        return _coloured(image, original) if mosaic else image
    if message.encoding == "nv24":
        return _nv24(message)
    return _coloured(pixels_of(message), _PLAIN.get(message.encoding, message.encoding))


def pixels_of(message: Any) -> Array:
    """An Image's values as they are, without row padding and in native byte order."""
    height, width, step = message.height, message.width, message.step
    try:
        _, layout, kind, channels = to_cvtype(message.encoding)
    except ImageError as error:
        raise InputError(f"the image encoding {message.encoding!r} is not supported") from error
    _check_size(width, height)
    data, dtype = np.frombuffer(message.data, np.uint8), np.dtype(kind)
    rows = height * 3 // 2 if layout in (Format.YUV_NV12, Format.YUV_NV21) else height
    used = width * channels * dtype.itemsize
    if step < used or len(data) < rows * step:
        raise InputError(
            f"a {width} x {height} {message.encoding} image has step {step} and {len(data)} bytes; "
            f"it needs a step of at least {used}, and {rows * max(step, used)} bytes"
        )
    packed = np.ascontiguousarray(data[: rows * step].reshape(rows, step)[:, :used])
    values = packed.view(dtype.newbyteorder(">" if message.is_bigendian else "<"))
    shape = (rows, width) if channels == 1 else (rows, width, channels)
    return values.astype(dtype, copy=False).reshape(shape)


def _check_size(width: int, height: int) -> None:
    if not (0 < height <= MAX_SIDE and 0 < width <= MAX_SIDE):
        raise InputError(f"the image is {width} x {height}; a side must be 1 to {MAX_SIDE}")


def _nv24(message: Any) -> Array:
    """A plane of Y, then one of U and V in turn, whose rows are twice as long."""
    height, width, data = message.height, message.width, np.frombuffer(message.data, np.uint8)
    _check_size(width, height)
    # Drivers give `step` as the Y plane's, or as the sum of both.
    step = message.step // 3 if len(data) == height * message.step else message.step
    if step < width or len(data) < 3 * height * step:
        raise InputError(
            f"a {width} x {height} nv24 image has step {message.step} and {len(data)} bytes; it "
            f"needs a step of at least {width}, and {3 * height * max(step, width)} bytes"
        )
    luma = data[: height * step].reshape(height, step)
    chroma = data[height * step : 3 * height * step].reshape(height, step, 2)
    return cv2.cvtColor(np.dstack([luma[:, :width], chroma[:, :width]]), cv2.COLOR_YUV2RGB)


def _coloured(pixels: Array, encoding: str) -> Array:
    if encoding.startswith("mono"):
        return pixels
    try:
        if to_cvtype(encoding)[1] is not Format.GENERIC:
            return convert_color(pixels, encoding, f"rgb{8 * pixels.itemsize}")
    except (ImageError, cv2.error) as error:
        raise InputError(f"a {size_text(pixels)} image cannot be {encoding}") from error
    raise InputError(f"the image encoding {encoding!r} is not a camera's picture")


def camera_info_of(message: Any) -> CameraInfo:
    """A CameraInfo with its binning and ROI applied. Equal messages give the same object."""
    # ROS 1 names the matrices in capitals.
    names = "kdrp" if hasattr(message, "k") else "KDRP"
    k, d, r, p = (np.asarray(getattr(message, name), float).tobytes() for name in names)
    roi = message.roi
    region = roi.x_offset, roi.y_offset, roi.width, roi.height
    size, binning = (message.width, message.height), (message.binning_x, message.binning_y)
    return _camera_info(k, d, r, p, message.distortion_model, size, region, binning)


@lru_cache(maxsize=16)
def _camera_info(k: bytes, d: bytes, r: bytes, p: bytes, model: str, *sensor: Any) -> CameraInfo:
    intrinsics, distortion, rotation, projection = map(np.frombuffer, (k, d, r, p))
    return CameraInfo.of_sensor(intrinsics, distortion, model, rotation, projection, *sensor)
