"""Whether the cameras can see at all, and what is nearer than the matcher searches.

Both come from a coarse search over nearly the whole width, which owes nothing to the model.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from sav_ros.images import Array, to_grey
from sav_ros.kernels.compiling import loose_kernel

WINDOW_WIDTH, WINDOW_HEIGHT, STRIDE = 8, 16, 4
"""In coarse pixels."""
LEAST_CORRELATION = 0.85
LEAST_LEAD = 0.15
"""By how much a near match must beat every match that the matcher could have found."""
LEAST_SLOPE = 4.0
"""The RMS Sobel response below which a window is blank: half a grey level a coarse pixel."""
LEAST_SEEN = 0.1
"""The share of the view that must be matched, near or far, for the camera not to be blind."""
_COARSE_WIDTH = 200
_SAME_THING = 2  # coarse pixels of disparity between neighbouring windows
_LEAST_SLOPE_RATIO = 0.25  # between the views
_REFUTED = 0.75  # of a near window's shift


@dataclass(frozen=True, eq=False)
class Sight:
    """One look at a rectified pair."""

    near: Array
    """N x 3 float32: x, y and x_left - x_right of each window that is nearer than the search."""
    window: tuple[int, int]
    """Such a window's width and height, in pixels."""
    near_share: float
    """How much of the view they cover."""
    blank_side: str
    """left or right if that view alone is blank; else empty."""

    def painted(self, shape: tuple[int, ...], block: int, reach: float = 0.5) -> Array:
        """For a grid of blocks of pixels: the greatest near shift within `reach` windows, or 0."""
        near, shifts = self.near[np.argsort(self.near[:, 2])], np.zeros(shape, np.float32)
        centres, half = near[:, :2] + 0.5, np.multiply(self.window, reach)
        boxes = np.rint(np.hstack([centres - half, centres + half]) / block).clip(0).astype(int)
        for (left, top, right, bottom), shift in zip(
            boxes.tolist(), near[:, 2].tolist(), strict=True
        ):
            shifts[top:bottom, left:right] = shift
        return shifts

    def refute(self, valid: Array, shifts: Array) -> None:
        """Clear the H x W `valid` where a matcher's x_left - x_right cannot be true."""
        if self.blank_side:
            valid[:] = False
        elif len(self.near):
            # Not every window of a thing matches, so each speaks for its surroundings too.
            (height, width), block = valid.shape, self.window[0] // 2
            near = self.painted((-(-height // block), -(-width // block)), block, reach=1)
            least = np.where(near > 0, _REFUTED * near, np.float32(-np.inf))
            valid &= shifts > least.repeat(block, axis=1)[:, :width].repeat(block, axis=0)[:height]

    def blindness(self, valid_share: float) -> str:
        """Why the camera is blind, given how much the matcher made of its view; empty if not."""
        if self.blank_side:
            return f"the camera is blind: the {self.blank_side} view alone is blank, as if covered"
        if valid_share + self.near_share < LEAST_SEEN:
            return "the camera is blind: almost nothing matches in a dark, blank or covered view"
        return ""


def look(left: Array, right: Array, shifts: tuple[float, float], body: Array | None) -> Sight:
    """`shifts` are the limits of the matcher's search, in x_left - x_right.

    `body`, H x W bool, is where the robot sees itself.
    """
    halvings = max(int(np.ceil(np.log2(left.shape[1] / _COARSE_WIDTH))), 0)
    scale = 2**halvings
    width, height = left.shape[1] // scale, left.shape[0] // scale
    size = WINDOW_WIDTH * scale, WINDOW_HEIGHT * scale
    if width < WINDOW_WIDTH or height < WINDOW_HEIGHT:
        return Sight(np.empty((0, 3), np.float32), size, 0.0, "")
    tops = np.linspace(0, height - WINDOW_HEIGHT, -(-height // WINDOW_HEIGHT)).astype(int)
    bands = [_bands(_coarse(image, halvings), tops) for image in (left, right)]
    # The matcher distrusts the end of its range, so the near search takes that over.
    found = near_shifts(*bands, int(shifts[0] // scale), int(shifts[1] // scale) - 1)
    band, window = np.nonzero(_confirmed(found))
    x = (window * STRIDE + WINDOW_WIDTH / 2) * scale - 0.5
    y = (tops[band] + WINDOW_HEIGHT / 2) * scale - 0.5
    near = np.column_stack([x, y, found[band, window] * scale]).astype(np.float32)
    if body is not None:
        near = near[[not body[_area(u, v, size)].any() for u, v, _ in near.tolist()]]
    slopes = [cv2.norm(each, cv2.NORM_L1) / each.size for each in bands]
    covered = min(slopes) < min(LEAST_SLOPE, _LEAST_SLOPE_RATIO * max(slopes))
    side = ("left", "right")[slopes[1] < slopes[0]] if covered else ""
    return Sight(near, size, len(near) / found.size, side)


def _area(x: float, y: float, window: tuple[int, int]) -> tuple[slice, slice]:
    left, top = round(x + 0.5) - window[0] // 2, round(y + 0.5) - window[1] // 2
    return slice(top, top + window[1]), slice(left, left + window[0])


def _coarse(image: Array, halvings: int) -> Array:
    image = to_grey(image)
    for _ in range(halvings):
        height, width = image.shape[0] // 2, image.shape[1] // 2
        even = image[: 2 * height, : 2 * width]
        image = cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA)
    return image


def _bands(image: Array, tops: Array) -> Array:
    """Bands x (width * WINDOW_HEIGHT) of slopes, column by column, so a window is one run."""
    slopes = cv2.Sobel(image, cv2.CV_32F, 1, 0)[tops[:, None] + np.arange(WINDOW_HEIGHT)]
    return np.ascontiguousarray(slopes.transpose(0, 2, 1).reshape(len(tops), -1))


def _confirmed(shifts: Array) -> Array:
    """Windows with two neighbours at their distance, one of which shares no pixel with them."""
    padded = np.zeros(np.add(shifts.shape, (2, 4)), shifts.dtype)
    padded[1:-1, 2:-2] = shifts
    apart = padded[:-2, 2:-2], padded[2:, 2:-2], padded[1:-1, :-4], padded[1:-1, 4:]
    others = np.stack([*apart, padded[1:-1, 1:-3], padded[1:-1, 3:-1]])
    agree = (others > 0) & (np.abs(others - shifts) <= _SAME_THING)
    return (shifts > 0) & agree[: len(apart)].any(axis=0) & (agree.sum(axis=0) >= 2)


@loose_kernel
def _dot(a: Array, at_a: int, b: Array, at_b: int) -> np.float32:
    first, second = np.uint64(at_a * WINDOW_HEIGHT), np.uint64(at_b * WINDOW_HEIGHT)
    total = np.float32(0)
    for i in range(WINDOW_WIDTH * WINDOW_HEIGHT):
        total += a[first + np.uint64(i)] * b[second + np.uint64(i)]
    return total


@loose_kernel
def _best(own: Array, at: int, other: Array, scales: Array, first: int, stop: int) -> tuple:
    """The greatest scaled product of a window with the other view's, and where that one is."""
    best, where = np.float32(0), 0
    for x in range(max(first, 0), min(stop, len(scales))):
        score = _dot(own, at, other, x) * scales[x]
        if score > best:
            best, where = score, x
    return best, where


@loose_kernel
def near_shifts(left: Array, right: Array, low: int, high: int) -> Array:
    """Bands x windows: the shift, `high` or more, of each window that is surely near; else 0.

    The images are those of `_bands`.
    """
    places = left.shape[1] // WINDOW_HEIGHT - WINDOW_WIDTH + 1
    shifts = np.zeros((len(left), -(-places // STRIDE)), np.int32)
    blank = LEAST_SLOPE**2 * WINDOW_WIDTH * WINDOW_HEIGHT
    left_scales, right_scales = np.empty(places, np.float32), np.empty(places, np.float32)
    for band in range(len(left)):
        one, other = left[band], right[band]
        for x in range(places):
            energies = _dot(one, x, one, x), _dot(other, x, other, x)
            left_scales[x] = energies[0] ** -0.5 if energies[0] > blank else 0
            right_scales[x] = energies[1] ** -0.5 if energies[1] > blank else 0

        for x in range(0, places, STRIDE):
            if left_scales[x] == 0:
                continue
            far = _best(one, x, other, right_scales, x - high + 1, x - low + 1)[0] * left_scales[x]
            if far > 1 - LEAST_LEAD:
                continue
            near, at = _best(one, x, other, right_scales, 0, x - high + 1)
            near *= left_scales[x]
            if near < max(LEAST_CORRELATION, far + LEAST_LEAD):
                continue
            # Nor may the right window be the image of something far, which is hidden at x.
            rival = _best(other, at, one, left_scales, at + low, at + high)[0] * right_scales[at]
            if near >= rival + LEAST_LEAD:
                shifts[band, x // STRIDE] = x - at
    return shifts
