"""How often a valid pixel's true depth lies within one and three of `depth_uncertainty`.

Usage: python benchmarks/depth_uncertainty.py PAIR...
Each folder holds left.*, right.* and disp.png, the true disparity x 256.
"""

import sys
from math import ceil
from pathlib import Path

import numpy as np

from sav_ros import DepthCamera, StereoRig
from sav_ros.images import read_image, read_images


def shares(folder: Path) -> list[float]:
    left, right = read_images(*(next(folder.glob(f"{side}.*")) for side in ("left", "right")))
    true, size = read_image(folder / "disp.png") / 256, left.shape[1::-1]
    # The shares do not depend on the rig, so any will do.
    k = np.array([[size[0], 0, size[0] / 2], [0, size[0], size[1] / 2], [0, 0, 1]])
    rig = StereoRig.from_matrices(k, None, k, None, np.eye(3), [-0.1, 0, 0], size)
    frame = DepthCamera(rig, disparity_range=ceil(true.max()) + 16).process(left, right)
    known = np.isfinite(frame.depth) & (true > 0)
    errors = np.abs(frame.depth[known] - 0.1 * size[0] / true[known])
    return [100 * np.mean(errors < n * frame.depth_uncertainty[known]) for n in (1, 3)]


if __name__ == "__main__":
    one, three = np.mean([shares(Path(name)) for name in sys.argv[1:]], axis=0)
    print(f"{len(sys.argv) - 1} pairs: {one:.0f}% within one, {three:.0f}% within three")
