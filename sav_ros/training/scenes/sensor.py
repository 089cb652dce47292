"""What real cameras add to a rendering: blur, shading, noise, compression and projected dots."""

from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from sav_ros.images import Array, to_grey
from sav_ros.training.scenes.builder import log_uniform


@cache
def _grain() -> Array:
    # Drawing fresh noise for every frame would take longer than rendering it.
    return np.random.default_rng(0).standard_normal(1 << 23, np.float32)


class Sensor:
    """A random pair of cameras that differ slightly from each other."""

    def __init__(self, rng: Generator, size: tuple[int, int], enlargement: float = 1.0) -> None:
        """`enlargement` imitates pictures that were taken smaller and scaled up."""
        self._rng, self._size = rng, size
        self._native = round(size[0] / enlargement), round(size[1] / enlargement)
        self._dots = _dots(rng, size) if rng.random() < 0.09 else None
        self._grey = self._dots is not None or rng.random() < 0.22
        self._blur = rng.uniform(0.35, 0.9) * np.exp(rng.normal(0, 0.1, 2))
        self._noise = log_uniform(rng, 0.5, 5) * (rng.random() > 0.1)  # a simulator has none
        gain, gamma = np.exp(rng.normal((0.17, 0), (0.24, 0.18)))
        if rng.random() < 0.15:  # harsh light, which loses both highlights and shadows
            gain, gamma = rng.uniform((1, 1.3), (2, 2.2))
        elif rng.random() < (0.08 if self._dots is None else 0.5):  # underexposed
            gain = log_uniform(rng, 0.12, 0.5)
            self._noise *= np.sqrt(gain)
        mismatch = rng.choice([0.01, 0.03, 0.03, 0.2])
        self._shading = [self._uneven_light(rng.uniform(0, 0.45))] * 2
        if rng.random() < 0.3:
            self._shading = [self._shading[0] * self._uneven_light(0.1) for _ in range(2)]
        strength = log_uniform(rng, 0.4, 3) * (rng.random() < 0.35)
        self._stuck = [self._fixed_pattern(strength) for _ in range(2)]
        self._quality = int(rng.integers(35, 90)) * (rng.random() < 0.12)
        self._streak: Array | None = None
        self._curves = []
        for _ in range(2):
            balance = gain * np.exp(rng.normal(0, mismatch) + rng.normal(0, mismatch / 4, 3))
            curve = (np.linspace(0, 1, 256)[:, None] * balance) ** (
                gamma + rng.normal(0, mismatch / 3)
            )
            self._curves.append(np.clip(curve * 255, 0, 255).astype(np.uint8)[None])

    def smear(self, length: float) -> None:
        """From now on, blur both views along a streak of that many pixels, as motion does."""
        side = 2 * round(length / 2) + 1
        line = np.zeros((side, side), np.float32)
        line[side // 2] = 1
        turn = cv2.getRotationMatrix2D((side // 2,) * 2, self._rng.normal(0, 45), 1)
        streak = cv2.warpAffine(line, turn, line.shape)
        self._streak = streak / streak.sum()

    def expose(self, side: int, image: Array, disparity: Array) -> Array:
        """The light that reaches camera `side`, 0 or 1, before any noise."""
        if self._dots is not None:
            # The projector sits midway between the cameras.
            x, y = np.meshgrid(*(np.arange(n, dtype=np.float32) for n in self._size))
            x += disparity * np.float32(side - 0.5)
            lit = cv2.remap(self._dots, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
            image = np.minimum(image * lit[..., None], 255).astype(np.uint8)
        if self._streak is not None:
            image = cv2.filter2D(image, -1, self._streak)
        image = cv2.GaussianBlur(image, (5, 5), self._blur[side])
        image = cv2.LUT(
            cv2.resize(image, self._native, interpolation=cv2.INTER_AREA), self._curves[side]
        )
        return to_grey(image) if self._grey else image

    def read(self, side: int, exposed: Array, gain: float = 1.0) -> Array:
        """One noisy picture of that light."""
        start = self._rng.integers(len(_grain()) - exposed.size)
        noise = _grain()[start : start + exposed.size].reshape(exposed.shape)
        shading, stuck = self._shading[side], self._stuck[side]
        light = cv2.multiply(exposed, shading, scale=gain, dtype=cv2.CV_32F)
        image = cv2.addWeighted(cv2.add(light, stuck), 1, noise, self._noise, 0, dtype=cv2.CV_8U)
        if self._quality:
            stored = cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, self._quality))[1]
            image = cv2.imdecode(stored, cv2.IMREAD_UNCHANGED)  # type: ignore[assignment]
        return cv2.resize(image, self._size, interpolation=cv2.INTER_CUBIC)

    def _uneven_light(self, strength: float) -> Array:
        """A lens's vignetting, about a centre that may lie anywhere in a crop."""
        x, y = (np.linspace(-1, 1, 9, dtype=np.float32) + self._rng.normal(0, 0.2) for _ in "xy")
        return self._plane(1 - strength * ((x**2 + y[:, None] ** 2) / 2 - 0.3))

    def _fixed_pattern(self, strength: float) -> Array:
        """Offsets that stay with the sensor's columns, and more faintly with its rows."""
        columns, rows = (self._rng.normal(0, strength, n) for n in self._native)
        return self._plane(columns + rows[:, None] * self._rng.choice([0, 0.5]))

    def _plane(self, values: Array) -> Array:
        plane = cv2.resize(values.astype(np.float32), self._native)
        return plane if self._grey else cv2.merge([plane] * 3)


def _dots(rng: Generator, size: tuple[int, int]) -> Array:
    spots: Array = (rng.random(size[::-1]) < log_uniform(rng, 0.005, 0.05)).astype(np.float32)
    spots = cv2.GaussianBlur(spots, (0, 0), rng.uniform(0.7, 1.6))
    return np.float32(rng.uniform(0.3, 0.9)) + spots * np.float32(rng.uniform(1, 4) / spots.max())
