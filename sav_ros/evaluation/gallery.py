"""The pictures of a report: evenly spread frames, and the worst ones. Their number is bounded."""

from base64 import b64encode
from dataclasses import dataclass
from math import ceil

import cv2
import numpy as np

from sav_ros.evaluation.comparison import Scored
from sav_ros.images import Array, to_rgb
from sav_ros.pipeline.pictures import coloured

MAX_FRAMES, WORST_FRAMES = 40, 4
_SIDE = 480
_WRONG = 255, 60, 50


@dataclass(frozen=True)
class Shot:
    """One frame: each panel's caption and picture, which is a data URL."""

    index: int
    seconds: float
    name: str
    panels: list[tuple[str, str]]


class Gallery:
    """Frames are ranked by one method's bad-2 or, without truth, its photometric error."""

    def __init__(self, method: str, expected: int) -> None:
        self.shots: list[Shot] = []
        self._worst: list[tuple[tuple[bool, float], Shot]] = []
        self._method, self._stride, self._seen = method, max(ceil(expected / MAX_FRAMES), 1), 0

    @property
    def worst(self) -> list[Shot]:
        """The worst first."""
        return [shot for _, shot in self._worst]

    def add(self, scored: Scored, seconds: float) -> None:
        """Draw the frame if it is wanted."""
        figures = scored.figures.get(self._method, {})
        rank = "bad2" in figures, figures.get("bad2", figures.get("photometric", 0))
        spread = self._seen % self._stride == 0 and len(self.shots) < MAX_FRAMES
        bad = len(self._worst) < WORST_FRAMES or rank > self._worst[-1][0]
        self._seen += 1
        if spread or bad:
            shot = Shot(scored.sample.index, seconds, scored.sample.name, _panels(scored))
            self.shots += [shot] * spread
            self._worst += [(rank, shot)] * bad
            self._worst = sorted(self._worst, key=lambda each: each[0], reverse=True)[:WORST_FRAMES]


def _panels(scored: Scored) -> list[tuple[str, str]]:
    left, truth = scored.pair.full_left, scored.truth
    seen = [each.disparity[::8, ::8][each.valid[::8, ::8]] for each in scored.estimates.values()]
    near = np.percentile(np.concatenate([*seen, [1]]), 99.5)
    limits = 0, 16 * ceil(max(near, 1) / 16)
    panels = [("left image", to_rgb(left))]
    for name, found in scored.estimates.items():
        caption = f"{name}: {scored.figures[name]['density']:.0f}% kept"
        panels.append((caption, coloured(found.disparity, found.valid, limits)))
    if truth is not None:
        panels.append(("truth", coloured(np.nan_to_num(truth), np.isfinite(truth), limits)))
        for name, found in scored.estimates.items():
            marked = to_rgb(left) // 2
            marked[np.abs(found.disparity - truth) > 2] = _WRONG
            share = scored.figures[name].get("bad2", 0)
            panels.append((f"{name}: {share:.1f}% over 2 px wrong", marked))
    return [(caption, _data_url(picture)) for caption, picture in panels]


def _data_url(picture: Array) -> str:
    scale = min(_SIDE / max(picture.shape), 1)
    size = [max(round(side * scale), 1) for side in picture.shape[1::-1]]
    small = cv2.cvtColor(cv2.resize(picture, size, interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2BGR)
    data = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 72])[1]
    return f"data:image/jpeg;base64,{b64encode(data.tobytes()).decode()}"
