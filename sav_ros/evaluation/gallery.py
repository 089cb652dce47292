"""The pictures of a report: evenly spread frames, and the worst ones. Their number is bounded."""

from base64 import b64encode
from dataclasses import dataclass
from math import ceil, floor

import cv2
import numpy as np

from sav_ros.evaluation.comparison import Scored
from sav_ros.images import Array, to_rgb
from sav_ros.pipeline.pictures import coloured

MAX_FRAMES, WORST_FRAMES = 24, 4
_SIDE = 1280
_WRONG = 255, 60, 50
_METRES = [
    step * 10.0**power for power in range(-2, 3) for step in (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 7)
]
_TICK_SPACING = 0.09  # of the scale's length


@dataclass(frozen=True)
class Panel:
    """One picture of a frame."""

    name: str
    """The same in every frame."""
    remark: str
    url: str


@dataclass(frozen=True)
class Shot:
    """One frame."""

    index: int
    seconds: float
    name: str
    panels: list[Panel]
    ticks: list[tuple[float, str]]
    """Places on the colour scale, from 0 at its far end to 1, and their labels."""


class Gallery:
    """The worst frames are one method's: by bad-2 or, without truth, by how little it keeps."""

    def __init__(self, method: str, expected: int) -> None:
        self.shots: list[Shot] = []
        self._worst: list[tuple[tuple[bool, float], Scored, float]] = []
        self._method, self._stride, self._seen = method, max(ceil(expected / MAX_FRAMES), 1), 0

    def add(self, scored: Scored, seconds: float) -> None:
        """Draw the frame if it is one of the spread, and hold it if it is one of the worst."""
        if self._seen % self._stride == 0 and len(self.shots) < MAX_FRAMES:
            self.shots.append(_shot(scored, seconds))
        self._seen += 1
        if figures := scored.figures.get(self._method):
            rank = "bad2" in figures, figures.get("bad2", -figures["density"])
            ranked = sorted([*self._worst, (rank, scored, seconds)], key=lambda each: each[0])
            self._worst = ranked[-WORST_FRAMES:]

    def finished(self) -> tuple[list[Shot], list[int]]:
        """Every shot in order, and the places of the worst among them, the very worst first."""
        shots = {shot.index: shot for shot in self.shots}
        for _, scored, seconds in self._worst:
            shots[scored.sample.index] = shots.get(scored.sample.index) or _shot(scored, seconds)
        order = sorted(shots)
        worst = [order.index(scored.sample.index) for _, scored, _ in reversed(self._worst)]
        return [shots[index] for index in order], worst


def scale_picture() -> str:
    """The colours of the scale, from far to near, as a data URL."""
    ramp = np.tile(np.linspace(0, 1, 256, dtype=np.float32), (8, 1))
    return _data_url(coloured(ramp, ramp >= 0, (0, 1)), ".png")


def _shot(scored: Scored, seconds: float) -> Shot:
    left, truth = to_rgb(scored.pair.full_left), scored.truth
    seen = [each.disparity[::8, ::8][each.valid[::8, ::8]] for each in scored.estimates.values()]
    low, high = np.percentile(np.concatenate([*seen, [1]]), (2, 99.5))
    # In coarse steps, so that a colour keeps its distance from frame to frame.
    far = 8 * floor(max(low, 0) / 8)
    limits = far, max(16 * ceil(high / 16), far + 16)
    pictures = [("left image", "", left)]
    for name, found in scored.estimates.items():
        remark = f"{scored.figures[name]['density']:.0f}% kept"
        pictures.append((name, remark, coloured(found.disparity, found.valid, limits)))
    if truth is not None:
        known = np.isfinite(truth)
        pictures.append(("truth", "", coloured(np.nan_to_num(truth), known, limits)))
        for name, found in scored.estimates.items():
            marked = left // 2
            marked[np.abs(found.disparity - truth) > 2] = _WRONG
            remark = f"{scored.figures[name].get('bad2', 0):.1f}% over 2 px wrong, in red"
            pictures.append((f"errors of {name}", remark, marked))
    panels = [Panel(name, remark, _data_url(picture)) for name, remark, picture in pictures]
    return Shot(scored.sample.index, seconds, scored.sample.name, panels, _ticks(scored, *limits))


def _ticks(scored: Scored, far: int, near: int) -> list[tuple[float, str]]:
    """In metres or, without a calibration, in pixels of disparity."""
    if scored.pair.optics is None:
        return [(part, f"{far + part * (near - far):g} px") for part in (0, 0.25, 0.5, 0.75, 1)]
    product = scored.pair.optics.projection.fx * scored.pair.optics.projection.baseline
    ticks = [(0.0, f"≥ {product / far:.3g} m" if far else "∞")]
    for metres in reversed(_METRES):
        place = (product / metres - far) / (near - far)
        if ticks[-1][0] + _TICK_SPACING <= place <= 1:
            ticks.append((place, f"{metres:g} m"))
    return ticks


def _data_url(picture: Array, suffix: str = ".jpg") -> str:
    if (scale := _SIDE / max(picture.shape)) < 1:
        size = [max(round(side * scale), 1) for side in picture.shape[1::-1]]
        picture = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
    quality = [cv2.IMWRITE_JPEG_QUALITY, 78] * (suffix == ".jpg")
    data = cv2.imencode(suffix, cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), quality)[1]
    return f"data:image/{'jpeg' if quality else 'png'};base64,{b64encode(data.tobytes()).decode()}"
