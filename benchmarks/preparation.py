"""Median milliseconds from a colour pair's arrays to the pair that is matched, on one thread."""

import time

import cv2
import numpy as np

from sav_ros.pipeline.capture import Capture
from sav_ros.pipeline.preparation import Preparer
from sav_ros.pipeline.settings import PairSettings

FRAMES = 25


def milliseconds(size: tuple[int, int], drop: int = 0, bits: int = 8) -> float:
    """For a pan along a wall, with the right image `drop` rows too low."""
    width, height = size
    grain = np.random.default_rng(0).integers(256, size=(height // 3, width // 3, 3), dtype="u1")
    wall = cv2.resize(grain, (width + 100, height + drop), interpolation=cv2.INTER_CUBIC)
    wall = wall if bits == 8 else wall.astype(np.uint16) * 16
    prepare, spent = Preparer(PairSettings()), []
    for n in range(FRAMES):
        left = wall[drop:, n : n + width].copy()
        right = wall[:height, n + 20 : n + 20 + width].copy()
        start = time.perf_counter()
        pair = prepare(Capture(n * 10**9 // 30, left, right))
        spent.append(time.perf_counter() - start)
        assert pair.health.realign == bool(drop)
    return 1000 * float(np.median(spent))


if __name__ == "__main__":
    cv2.setNumThreads(1)
    for size in (320, 240), (640, 480), (1920, 1080):
        print(
            "{} x {}:".format(*size),
            f"sound rig {milliseconds(size):.2f}, realigned {milliseconds(size, drop=1):.2f},",
            f"16 bits {milliseconds(size, bits=16):.2f}",
        )
