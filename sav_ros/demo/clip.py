"""The demo's scenes with their truth, and how each matcher did on them."""

from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
from skimage.data import stereo_motorcycle

from sav_ros.demo.plan import room_picture
from sav_ros.evaluation.metrics import Estimate, errors, temporal_errors
from sav_ros.geometry.rig import StereoRig
from sav_ros.images import Array, write_image
from sav_ros.pipeline.pictures import captioned, coloured
from sav_ros.training.scenes.scene import Scene

PERIOD = 10**9 // 30
_FRAMES = 45
LOOP = 2 * _FRAMES * PERIOD
MATCHERS = {"sav_ros": "balanced", "sgbm": "sgbm-tuned"}
"""Each one's namespace, and its name in `methods.METHODS`."""

_SIZE = 640, 480
# Middlebury's calibration of its Motorcycle at a quarter size. Its cx differ by 31 pixels.
_FOCAL, _BASELINE, _OFFSET = 994.978, 0.193, 31
_SCENES = "moving, synthetic", "still, real"
_SEED = 5


class DemoClip:
    """A rendered scene in motion, then Middlebury's Motorcycle (Scharstein et al., 2014)."""

    def __init__(self) -> None:
        k = np.array([[_FOCAL, 0, 319.5], [0, _FOCAL, 239.5], [0, 0, 1]])
        self.rig = StereoRig.from_matrices(k, None, k, None, np.eye(3), [-_BASELINE, 0, 0], _SIZE)
        rng = np.random.default_rng(_SEED)
        scene = Scene(rng, _SIZE, 90, k)
        scene.set_moving(1.5, 4)
        shots = []
        for _ in range(_FRAMES):
            images, disparities, sky = scene.shoot()
            scene.advance()
            soft = (cv2.GaussianBlur(image, (0, 0), 0.6) for image in images)
            shots.append((*soft, np.where(sky, np.nan, disparities[0])))
        left, right, truth = stereo_motorcycle()
        own, moved = np.s_[10:490, 50:690], np.s_[10:490, 50 + _OFFSET : 690 + _OFFSET]
        truth = np.where(np.isfinite(truth), truth + _OFFSET, np.nan)[own]
        shots += [(left[own], right[moved], truth)] * _FRAMES
        grain = rng.normal(0, 2, (_SIZE[1] + 4 * _FRAMES, _SIZE[0], 3)).round().astype(np.int16)
        self._frames = [
            (_noisy(left, grain[2 * index :]), _noisy(right, grain[2 * index + 1 :]), truth)
            for index, (left, right, truth) in enumerate(shots)
        ]

    def at(self, stamp: int) -> tuple[Array, Array, Array]:
        """The left and right images, and the true disparity, at a time in nanoseconds."""
        return self._frames[_index(stamp)]


class DemoScores:
    """Each matcher's results over one loop of the clip, in order."""

    def __init__(self, clip: DemoClip) -> None:
        self._clip = clip
        self._figures: dict[tuple[str, str], dict[str, list[float]]] = {}
        self._shown: dict[str, dict[int, Estimate]] = defaultdict(dict)

    def add(self, matcher: str, stamp: int, disparity: Array, latency: int) -> None:
        """Score a DisparityImage's pixels, which came `latency` nanoseconds after the camera's."""
        index, truth, shown = _index(stamp), self._clip.at(stamp)[2], self._shown[matcher]
        shown[index] = found = Estimate.filled(np.where(disparity >= 0, disparity, np.nan))
        figures = errors(found, truth) | {"latency": latency / 1e6}
        if index % _FRAMES and index - 1 in shown:
            before = self._clip.at(stamp - PERIOD)[2]
            figures |= temporal_errors(shown[index - 1], found, before, truth)
        lists = self._figures.setdefault((_SCENES[index // _FRAMES], matcher), defaultdict(list))
        for name, value in figures.items():
            lists[name].append(value)

    def table(self) -> str:
        """Rate, latency and errors, over all pixels with holes filled."""
        head = "scene", "matcher", "rate Hz", "latency ms", "bad-2 %", "EPE px", "TEPE px"
        rows: list[tuple[str, ...]] = [head]
        for (scene, matcher), lists in sorted(self._figures.items()):
            rate = len(lists["latency"]) * 1e9 / (_FRAMES * PERIOD)
            means = (
                f"{np.mean(lists[name]):.2f}" if lists[name] else "-"
                for name in ("bad2", "epe", "tepe")
            )
            rows.append(
                (scene, matcher, f"{rate:.1f}", f"{np.median(lists['latency']):.0f}", *means)
            )
        return "\n".join(("{:19}{:9}" + "{:>12}" * 5).format(*row) for row in rows)

    def save_picture(self, path: Path) -> None:
        """A row for each scene: the left image, then what each matcher published. Last, a room."""
        rows = []
        for wanted in (_FRAMES // 2, _FRAMES * 3 // 2):
            left, _, truth = self._clip.at(wanted * PERIOD)
            limits = np.nanmin(truth) - 2, np.nanmax(truth) + 2
            panels = [captioned(left.copy(), "left image")]
            for matcher, shown in self._shown.items():
                found = shown[min(shown, key=lambda index: abs(index - wanted))]
                picture = coloured(found.disparity, found.valid, limits)
                panels.append(captioned(picture, matcher))
            rows.append(np.hstack(panels))
        write_image(path, np.vstack([*rows, room_picture()]))


def _index(stamp: int) -> int:
    return stamp % LOOP // PERIOD


def _noisy(image: Array, grain: Array) -> Array:
    return cv2.add(image, grain[: len(image)], dtype=cv2.CV_8U)
