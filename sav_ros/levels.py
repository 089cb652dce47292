"""From 16-bit images to 8 bits, so that a glint or an offset does not take the scene's contrast."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_SAMPLES = 4000
_PROBES = 0.005, 0.05, 0.95, 0.995
"""Quantiles: the scene's darkest values, the two ends of its bulk, and its brightest."""
_BULK_LEVELS, _DARK_LEVELS = 208, 16
_ENOUGH_LEVELS = 64
_GRAIN_LEVELS = 8
"""The most that a typical step between neighbours is raised to: in darkness it is all noise."""
_KEPT_SHARE, _BLIND_SHARE = 0.3, 0.08
_GLIDE = 0.03
_BAND = 50_000
_COUNTS = np.arange(2**16, dtype=np.float32)


class Levels:
    """One stream's tone curve. It stays as it is while it serves, and otherwise changes slowly."""

    def __init__(self) -> None:
        self._curve: Array | None = None
        self._table = np.empty(0, np.uint8)
        self._unit = 0
        """The counts in a level, while the curve only drops low bits."""

    def __call__(self, *images: Array) -> list[Array]:
        """Views of one scene, with those of uint16 scaled alike to uint8."""
        deep = [image for image in images if image.dtype == np.uint16 and image.size]
        if deep:
            self._follow(*_fitting_curve(deep))
        return [self._scaled(x) if x.dtype == np.uint16 and x.size else x for x in images]

    def _scaled(self, image: Array) -> Array:
        if self._unit:  # several times faster than the table; the offset makes it round down
            return cv2.convertScaleAbs(image, None, 1 / self._unit, 0.5 / self._unit - 0.5)
        # `take` widens its indices, so a band at a time keeps them in the cache.
        bands = np.array_split(image, -(-image.size // _BAND))
        return np.concatenate([self._table.take(band) for band in bands])

    def _follow(self, probes: Array, counts: Array, levels: Array) -> None:
        blind = True
        if self._curve is not None:
            held, wanted = np.diff(self._curve[probes]), np.diff(np.interp(probes, counts, levels))
            if (held >= _KEPT_SHARE * wanted - 2).all() and held[1] * _KEPT_SHARE <= wanted[1] + 2:
                return
            blind = held[1] < _BLIND_SHARE * wanted[1] - 2
        curve = np.interp(_COUNTS, counts, levels)
        if self._curve is not None and not blind:
            curve = self._curve + _GLIDE * (curve - self._curve)
        self._curve, self._unit = curve, counts[1] // 256 if blind and len(counts) == 2 else 0
        self._table = self._curve.clip(0, 255).astype(np.uint8)


def _fitting_curve(images: list[Array]) -> tuple[Array, Array, Array]:
    """The counts at `_PROBES`, and the counts and levels at the corners of a curve for them."""
    step = max(int(np.sqrt(images[0].size / _SAMPLES)), 1)
    values = np.sort(np.concatenate([image[::step, ::step].ravel() for image in images]))
    # Saturated pixels and black borders show nothing, however many they are.
    unclipped = values[(values > values[0]) & (values < values[-1])]
    shown = unclipped if len(unclipped) > len(values) / 50 else values
    probes = shown[(np.array(_PROBES) * len(shown)).astype(int)].astype(int)
    darkest, low, high, brightest = probes
    # Sensors fill 10, 12 or 16 bits. Dropping the lowest gives what their 8-bit mode would.
    for top in (values[-1], brightest):
        unit = 1 << max(int(top).bit_length() - 8, 0)
        if high - low >= _ENOUGH_LEVELS * unit or unit == 1:
            return probes, np.array([0, 256 * unit]), np.array([0, 256])
    rows = images[0][::step].astype(np.int32)
    steps = np.abs(rows[:, 1::step] - rows[:, :-1:step])
    grain = max(np.median(steps) if steps.size else 0, _GRAIN_LEVELS)
    gain = min(_BULK_LEVELS / max(high - low, 1), _GRAIN_LEVELS / grain)
    bulk = max(high - low, 1) * gain
    # The tails get the remaining levels, at no more than the bulk's slope.
    below = min(max(_DARK_LEVELS, (255 - bulk) / 4), low * gain)
    above = 255 - bulk - below
    high = max(high, low + 1)
    counts = min(darkest, low - below / gain), low, high, max(brightest, high + above / gain)
    return probes, np.array(counts), np.array([0, below, below + bulk, 255])
