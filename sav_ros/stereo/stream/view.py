"""One camera's image, in the forms that matching needs."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy import uint8, uint32

from sav_ros.images import Array, to_grey, to_rgba
from sav_ros.kernels.compiling import kernel
from sav_ros.kernels.vectors import (
    add_saturated,
    cast,
    clip,
    load,
    splat,
    store,
    subtract_saturated,
    where,
)

# A 7 x 5 window without its corners, and two more along the row, where disparity shows: 32 bits.
_WINDOW = np.array(
    [(y, x) for y in range(-2, 3) for x in range(-3, 4) if (y or x) and abs(y) + abs(x) < 5]
    + [(0, -4), (0, 4)]
)
_BORDER = 4


@dataclass(frozen=True)
class View:
    """An H x W image, H a multiple of 32 and W a multiple of 32 from 128 up."""

    grey: Array
    """uint8 H x W."""
    half: Array
    """uint8 H/2 x W/2."""
    colour: Array
    """uint8 H/2 x W/2 x 4: RGB and a spare byte."""
    quarter: Array
    """uint8 H/4 x W/4."""
    detail: Array
    """uint8 H x W: 128 times the ratio to the local mean, which cancels exposure."""
    census: Array
    """uint32 H/2 x W/2."""
    slope: Array
    """uint8 H/2 x W/2: 128 plus the change along the row, limited to 31 either way."""

    @classmethod
    def of(cls, image: Array) -> "View":
        """Derive every form from a grey or RGB image."""
        # Memory holds it, and a camera driver may fill the same array with its next frame.
        grey = image.copy() if image.ndim == 2 else to_grey(image)
        half = halved(grey)
        colour = to_rgba(halved(image) if image.ndim == 3 else half)
        quarter = halved(half)
        # The offset keeps the noise of black regions from filling the whole scale.
        level = cv2.add(cv2.blur(halved(quarter), (3, 3)), (8,))  # type: ignore[call-overload]
        detail = cv2.divide(grey, cv2.resize(level, grey.shape[::-1]), scale=128)
        census, slope = np.empty(half.shape, uint32), np.empty_like(half)
        padded = cv2.copyMakeBorder(half, _BORDER, _BORDER, _BORDER, _BORDER, cv2.BORDER_REPLICATE)
        _describe(padded, census, slope)
        return cls(grey, half, colour, quarter, detail, census, slope)


def halved(image: Array) -> Array:
    """The mean of each 2 x 2 block."""
    size = image.shape[1] // 2, image.shape[0] // 2
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


@kernel
def _describe(padded: Array, census: Array, slope: Array) -> None:
    height, width = census.shape
    stride = padded.shape[1]
    for y in range(height):
        for block in range(0, width, 64):
            x = min(block, width - 64)
            at = (y + _BORDER) * stride + x + _BORDER
            centre = load(padded, at, 64)
            word = splat(0, uint32, 64)
            for byte in range(4):
                bits = splat(0, uint8, 64)
                for i in range(8 * byte, 8 * byte + 8):
                    other = load(padded, at + _WINDOW[i, 0] * stride + _WINDOW[i, 1], 64)
                    bits = bits + bits
                    bits = where(other > centre, bits + 1, bits)
                word = word << 8 | cast(bits, uint32)
            store(census, y * width + x, word)
            before, after = load(padded, at - 1, 64), load(padded, at + 1, 64)
            rise = add_saturated(subtract_saturated(after, before), 128)
            change = subtract_saturated(rise, subtract_saturated(before, after))
            store(slope, y * width + x, clip(change, 128 - 31, 128 + 31))
