"""One camera's image, in the forms that matching needs."""

from dataclasses import dataclass

import numpy as np
from numpy import float32, int32, uint8, uint16, uint32

from sav_ros.images import Array
from sav_ros.kernels.compiling import inline, kernel
from sav_ros.kernels.vectors import (
    Vec,
    add_saturated,
    cast,
    clip,
    load,
    minimum,
    pick,
    ramp,
    splat,
    store,
    subtract_saturated,
    view,
    where,
    widened,
)
from sav_ros.stereo.stream.cells import CELLS, even_and_odd, to_bytes, to_floats

# A 7 x 5 window without its corners, and two more along the row, where disparity shows: 32 bits.
_WINDOW = np.array(
    [(y, x) for y in range(-2, 3) for x in range(-3, 4) if (y or x) and abs(y) + abs(x) < 5]
    + [(0, -4), (0, 4)]
)
_BORDER = 4
_BLACK = 8
"""Added to the local mean, so that the noise of black regions does not fill the whole scale."""
_PAIRS, _RGB = 2 * CELLS, 3 * CELLS
_EVEN, _OPAQUE = 0x00FF00FF, 0xFF000000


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
    half_detail: Array
    quarter_detail: Array
    census: Array
    """uint32 H/2 x W/2."""
    slope: Array
    """uint8 H/2 x W/2: 128 plus the change along the row, limited to 31 either way."""

    @classmethod
    def of(cls, image: Array) -> "View":
        """Derive every form from a grey or RGB image."""
        # All are copies: memory holds them, and a camera driver may fill `image` again.
        pixels = image.reshape(*image.shape[:2], -1)
        pixels.flags.writeable = False  # or a message's own bytes would need a second compile
        return cls(*_derive(pixels))


@kernel
def _derive(image: Array) -> tuple[Array, ...]:
    height, width, channels = image.shape
    grey, colour = np.empty((height, width), uint8), np.empty((height // 2, width // 2, 4), uint8)
    if channels == 3:
        _split_colour(image, grey, colour)
    else:
        for at in range(0, grey.size, CELLS):
            store(grey, at, load(image, at, CELLS))
    half = halved(grey)
    if channels == 1:
        for at in range(0, half.size, CELLS):
            store(colour, 4 * at, cast(load(half, at, CELLS), uint32) * 0x010101 | _OPAQUE)
    quarter = halved(half)
    detail = _detail(grey, halved(quarter))
    half_detail = halved(detail)
    census, slope = _census_and_slope(half)
    return grey, half, colour, quarter, detail, half_detail, halved(half_detail), census, slope


@kernel
def halved(image: Array) -> Array:
    """The mean of each 2 x 2 block of a grey image at least 32 wide."""
    height, width = image.shape[0] // 2, image.shape[1] // 2
    out = np.empty((height, width), uint8)
    for y in range(height):
        for block in range(0, width, CELLS):
            x = min(block, width - CELLS)
            top = view(load(image, 4 * y * width + 2 * x, _PAIRS), uint16)
            low = view(load(image, (4 * y + 2) * width + 2 * x, _PAIRS), uint16)
            total = (top & 255) + (top >> 8) + (low & 255) + (low >> 8)
            store(out, y * width + x, cast(total + 2 >> 2, uint8))
    return out


@kernel
def halve_words(words: Array, out: Array) -> None:
    """The mean of each 2 x 2 block, for each of the four bytes of uint32 maps."""
    height, width = out.shape[:2]
    for y in range(height):
        for block in range(0, width, CELLS):
            x = min(block, width - CELLS)
            a, b = even_and_odd(words, 4 * y * width + 2 * x)
            c, d = even_and_odd(words, (4 * y + 2) * width + 2 * x)
            store(out, y * width + x, _mean_of_words(a, b, c, d))


@inline
def _mean_of_words(a: Vec, b: Vec, c: Vec, d: Vec) -> Vec:
    even = (a & _EVEN) + (b & _EVEN) + (c & _EVEN) + (d & _EVEN) + 0x20002
    odd = (a >> 8 & _EVEN) + (b >> 8 & _EVEN) + (c >> 8 & _EVEN) + (d >> 8 & _EVEN) + 0x20002
    return even >> 2 & _EVEN | (odd >> 2 & _EVEN) << 8


@inline
def _grey_of(words: Vec) -> Vec:
    """By the BT.601 weights, as OpenCV rounds them."""
    total = (words & 255) * 9798 + (words >> 8 & 255) * 19235 + (words >> 16 & 255) * 3735
    return cast(total + (1 << 14) >> 15, uint8)


@inline
def _split_colour(image: Array, grey: Array, colour: Array) -> None:
    height, width = grey.shape
    for y in range(0, height, 2):
        for x in range(0, width, _PAIRS):
            at = y * width + x
            a, b = widened(load(image, 3 * at, _RGB)), widened(load(image, 3 * at + _RGB, _RGB))
            store(grey, at, _grey_of(a))
            store(grey, at + CELLS, _grey_of(b))
            at += width
            c, d = widened(load(image, 3 * at, _RGB)), widened(load(image, 3 * at + _RGB, _RGB))
            store(grey, at, _grey_of(c))
            store(grey, at + CELLS, _grey_of(d))
            mean = _mean_of_words(
                pick(a, b, 0, 2), pick(a, b, 1, 2), pick(c, d, 0, 2), pick(c, d, 1, 2)
            )
            store(colour, y * width + 2 * x, mean | _OPAQUE)


@kernel
def _detail(grey: Array, eighth: Array) -> Array:
    (height, width), (rows, columns) = grey.shape, eighth.shape
    sums, stretched = np.empty(columns + 2, float32), np.empty((rows, width), float32)
    level, within = np.empty(columns + 2, float32), (ramp(float32, 8) - 3.5) * 0.125
    for y in range(rows):
        above, own, below = eighth[abs(y - 1)], eighth[y], eighth[rows - 1 - abs(rows - 2 - y)]
        for x in range(columns):
            sums[x + 1] = float32(above[x]) + float32(own[x]) + float32(below[x])
        sums[0], sums[-1] = sums[2], sums[-3]
        for x in range(columns):
            level[x + 1] = np.rint((sums[x] + sums[x + 1] + sums[x + 2]) * float32(1 / 9)) + _BLACK
        level[0], level[-1] = level[1], level[-2]
        for x in range(columns):
            steps = splat(level[x + 1] - level[x], float32, 8)
            slope = where(within < 0, steps, level[x + 2] - level[x + 1])
            store(stretched, y * width + 8 * x, within * slope + level[x + 1])
    out = np.empty((height, width), uint8)
    for y in range(height):
        place = min(max((y - 3.5) / 8, 0), rows - 1)
        row = min(int(place), rows - 2)
        for x in range(0, width, CELLS):
            # Rounded in quarters as OpenCV's resize rounds, which stored weights learned from.
            upper = load(stretched, row * width + x, CELLS) * (4 * (row + 1 - place))
            lower = load(stretched, (row + 1) * width + x, CELLS) * (4 * (place - row))
            local = cast(minimum(cast(upper, int32) + cast(lower, int32) + 2 >> 2, 255), float32)
            own_grey = to_floats(load(grey, y * width + x, CELLS))
            store(out, y * width + x, to_bytes(own_grey * 128 / local))
    return out


@kernel
def _census_and_slope(half: Array) -> tuple[Array, Array]:
    height, width = half.shape
    census, slope = np.empty(half.shape, uint32), np.empty_like(half)
    padded = np.empty((len(half) + 2 * _BORDER, half.shape[1] + 2 * _BORDER), uint8)
    for y in range(len(padded)):
        row, wider = half[min(max(y - _BORDER, 0), len(half) - 1)], padded[y]
        for x in range(0, len(row), CELLS):
            store(wider, x + _BORDER, load(row, x, CELLS))
        wider[:_BORDER], wider[-_BORDER:] = row[0], row[-1]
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
    return census, slope
