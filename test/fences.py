"""Rectified pairs of thin, repeating things before a textured wall, and clicks on them."""

import cv2
import numpy as np
from rendered_rigs import texture

from sav_ros import StereoRig

SIZE = 320, 240
KINDS = "pickets", "chain-link", "mesh", "rails", "blinds"
_K = np.array([[300, 0, 160], [0, 300, 120], [0, 0, 1]])
RIG = StereoRig.from_matrices(_K, None, _K, None, np.eye(3), [-0.1, 0, 0], SIZE)


def fence(kind, seed, clicks=40):
    """The left and right images, N x 2 pixels on the bars, and the bars' disparity."""
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    period, near, far = rng.uniform(8, 36), rng.uniform(15, 50), rng.uniform(2, 9)
    thick, tilt = rng.uniform(0.25, 0.55) * period, np.radians(rng.uniform(-8, 8) * (seed % 2))
    wire = rng.uniform(2, 3.5)
    bars = {
        "pickets": [(0, period, thick)],
        "chain-link": [(45, period, wire), (-45, period, wire)],
        "mesh": [(0, period, wire), (90, period, wire)],
        "rails": [(90, 3 * period, thick)],
        "blinds": [(90, period / 2 + 4, thick / 2 + 2)],
    }[kind]
    paint = rng.choice([25, 60, 190, 220]) + (texture(seed + 99, 512) - 128) * rng.uniform(0, 0.2)
    wall = 120 + (texture(seed, 512) - 128) * rng.uniform(0.5, 1.2)
    y, x = np.mgrid[: SIZE[1], : SIZE[0]].astype(np.float32)
    images = []
    for side, gain in (1, rng.uniform(0.9, 1.1)), (0, 1):
        cover = np.zeros_like(x)
        for degrees, pitch, width in bars:
            angle = np.radians(degrees) + tilt
            across = (x + side * near) * np.cos(angle) + y * np.sin(angle)
            cover = np.maximum(
                cover, (width / 2 + 0.5 - abs(across % pitch - pitch / 2)).clip(0, 1)
            )
        front, back = (
            cv2.remap(np.float32(picture), x + np.float32(side * shift), y, cv2.INTER_LINEAR)
            for picture, shift in ((paint, near), (wall, far))
        )
        image = gain * cv2.GaussianBlur(back + (front - back) * cover, (0, 0), 0.6)
        images.insert(0, (image + rng.normal(0, 2, x.shape)).clip(0, 255).astype(np.uint8))
    on_bars = np.argwhere((cover > 0.9) & (x >= 64))[:, ::-1]
    return *images, rng.choice(on_bars, clicks).astype(float), near
