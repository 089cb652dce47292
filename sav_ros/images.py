"""The package's image convention: uint8, H x W grey or H x W x 3 RGB."""

from io import BytesIO
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import PIL.Image
from numpy.typing import NDArray

from sav_ros.errors import InputError
from sav_ros.levels import Levels

Array = NDArray[Any]

MAX_SIDE = 8192
_ORIENTATION = 274
# By EXIF orientation, the axes to reverse. From 5 on, rows and columns are exchanged first.
_FLIPS = {2: (1,), 3: (0, 1), 4: (0,), 5: (), 6: (1,), 7: (0, 1), 8: (0,)}


def checked(image: object, name: str) -> Array:
    """Return `image` as a contiguous array, or say how it breaks the convention."""
    if not isinstance(image, np.ndarray):
        raise InputError(f"the {name} image is a {type(image).__name__}, not a NumPy array")
    if image.dtype != np.uint8:
        raise InputError(f"the {name} image is {image.dtype}; it must be uint8")
    if image.ndim < 2 or image.shape[2:] not in ((), (3,)) or image.size == 0:
        raise InputError(f"the {name} image has shape {image.shape}; it must be HxW or HxWx3")
    if max(image.shape) > MAX_SIDE:
        raise InputError(f"the {name} image is {size_text(image)}; the limit is {MAX_SIDE} a side")
    return np.ascontiguousarray(image)


def checked_pair(left: object, right: object) -> tuple[Array, Array]:
    """Two `checked` images of one size."""
    left, right = checked(left, "left"), checked(right, "right")
    if left.shape[:2] != right.shape[:2]:
        raise InputError(f"the left image is {size_text(left)} and the right {size_text(right)}")
    return left, right


def size_text(image: Array) -> str:
    """Width x height, for messages."""
    return f"{image.shape[1]} x {image.shape[0]}"


def to_grey(image: Array) -> Array:
    """H x W, by the BT.601 weights."""
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def to_rgb(image: Array) -> Array:
    """H x W x 3."""
    return image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)


def to_rgba(image: Array) -> Array:
    """H x W x 4, so that a pixel is one 32-bit word."""
    return cv2.cvtColor(image, cv2.COLOR_RGB2RGBA if image.ndim == 3 else cv2.COLOR_GRAY2RGBA)


def to_8_bits(*images: Array) -> list[Array]:
    """Scale 16-bit views of one scene alike. A stream keeps its own `Levels`."""
    return Levels()(*images)


def decode_image(data: Array, name: str, upright: bool = False) -> Array:
    """Grey or RGB, 8 or 16 bits, from the bytes of a PNG, JPEG or other picture file.

    With `upright` it is turned as its EXIF tag says, so that pixels are those a viewer shows.
    """
    flags = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
    try:
        # A few kilobytes can unpack to gigabytes, so the size is read from the header first.
        with PIL.Image.open(BytesIO(data.tobytes())) as header:
            width, height = header.size
            # OpenCV always turns a TIFF, but a PNG only in its later releases.
            tag = header.getexif().get(_ORIENTATION) if upright and "exif" in header.info else None
    except (OSError, SyntaxError, ValueError, PIL.Image.DecompressionBombError) as error:
        raise InputError(f"{name} is not a picture, or is far too large") from error
    if max(width, height) > MAX_SIDE:
        raise InputError(f"{name} is {width} x {height}; the limit is {MAX_SIDE} a side")
    image = cv2.imdecode(data, flags)
    if image is None or image.dtype not in (np.uint8, np.uint16):
        raise InputError(f"{name} is not a whole 8-bit or 16-bit picture")
    if tag in _FLIPS:
        image = np.flip(image.swapaxes(0, 1) if tag > 4 else image, _FLIPS[tag]).copy()
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2RGB)


def read_image(path: str | Path) -> Array:
    """A picture file's own 8 or 16 bits, upright."""
    try:
        return decode_image(np.fromfile(path, np.uint8), str(path), upright=True)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def read_images(*paths: str | Path) -> list[Array]:
    """Read picture files that show one scene, as uint8."""
    return to_8_bits(*map(read_image, paths))


def write_image(path: str | Path, image: Array) -> None:
    """Write grey or RGB in the format that the suffix names."""
    path = Path(path)
    if not cv2.haveImageWriter(path.name):
        raise InputError(f"{path} does not end in a picture format such as .png or .jpg")
    stored = image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
    path.write_bytes(cv2.imencode(path.suffix, stored)[1].tobytes())
