"""CPU time from the matcher's result to the four navigation messages of stereo_node.

Usage: python benchmarks/navigation.py [WIDTH HEIGHT]
"""

import sys
import time
from dataclasses import replace

import cv2
import numpy as np

from sav_ros import DepthCamera
from sav_ros.demo.room import CARD, CARPET, ROOM, Box, Mounted
from sav_ros.nodes.messages import RosMessages
from sav_ros.pipeline.packing import NAVIGATION, Packer
from sav_ros.pipeline.settings import CloudSettings

FLOOR, WALL = ((-1, -9, -1), (9, 9, 0), CARPET), ((4, -9, -1), (5, 9, 9), CARD)
SCENES: dict[str, list[Box]] = {
    "a room": [FLOOR, WALL],
    "the demo": ROOM,
    "too near": [FLOOR, WALL, ((0.2, -0.1, 0), (0.3, 0.03, 1), CARD)],
    "no floor": [((0.4, -9, -9), (1, 9, 9), CARD)],
}


def main() -> None:
    width, height = map(int, sys.argv[1:] or ("640", "480"))
    mounted = Mounted(size=(width, height))
    cv2.setNumThreads(1)
    print(f"{'scene':10}{'mean ms':>9}{'median':>9}{'95%':>9}")
    for name, boxes in SCENES.items():
        matched = DepthCamera(mounted.rig).process(*mounted.views(boxes))
        packer, times = Packer(RosMessages(), CloudSettings()), []
        for _ in range(160):
            frame = replace(matched)
            start = time.thread_time()
            for topic in NAVIGATION:
                packer.pack(topic, frame)
            times.append(1000 * (time.thread_time() - start))
        figures = np.mean(times[10:]), *np.percentile(times[10:], (50, 95))
        print(f"{name:10}" + "".join(f"{figure:9.2f}" for figure in figures))


if __name__ == "__main__":
    main()
