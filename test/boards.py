"""Rendered views of calibration boards, through rigs whose true numbers are known."""

from functools import cache

import cv2
import numpy as np

from sav_ros import StereoRig

SQUARE = 0.04
LENSES = {
    "pinhole": (0.8, (-0.22, 0.06, 0.001, -0.0005, 0)),
    "rational": (0.62, (2.2, 0.3, 0.0005, 0.0003, 0, 2.6, 1.0, 0.05)),
    "fisheye": (0.38, (-0.02, 0.01, -0.004, 0)),
}
_TEXELS = 48


@cache
def true_rig(lens="pinhole", size=(480, 360)):
    """A rig 9 cm wide whose cameras differ a little."""
    (width, height), (zoom, terms) = size, LENSES[lens]
    left, right = (
        [[f * width, 0, x * width], [0, f * width, y * height], [0, 0, 1]]
        for f, x, y in ((zoom, 0.51, 0.49), (1.01 * zoom, 0.485, 0.505))
    )
    pose = [0.01, 0.03, -0.008], [-0.09, 0.001, 0.002]
    return StereoRig.from_matrices(left, terms, right, terms, *pose, size, model=lens)


@cache
def pattern(shape, dictionary=None, first_is_white=False):
    """The printed board, with a white margin of one square."""
    white = np.indices((shape[1] + 1, shape[0] + 1)).sum(axis=0) % 2 != first_is_white
    image = np.kron(white, np.full((_TEXELS, _TEXELS), 255)).astype(np.uint8)
    if dictionary:
        known = cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, f"DICT_{dictionary}"))
        draw = getattr(cv2.aruco, "generateImageMarker", None) or cv2.aruco.drawMarker
        for n, (y, x) in enumerate(np.argwhere(white) * _TEXELS + 8):
            image[y : y + 32, x : x + 32] = draw(known, n, 32)
    return np.pad(image, _TEXELS, constant_values=255)


@cache
def _rays(camera, size):
    """At twice the resolution, so that edges fall between pixels."""
    x, y = np.meshgrid(*((np.arange(2 * n) - 0.5) / 2 for n in size))
    rays = camera.rays(np.column_stack([x.ravel(), y.ravel()]))
    return np.nan_to_num(rays).reshape(*x.shape, 3).astype(np.float32)


def render(rig, printed, turn, middle, rng):
    """Left and right, of a board turned by a matrix, with its middle in the left camera's frame."""
    centre = (np.array(printed.shape[::-1]) - 1) / 2
    axes = turn[:, :2] * SQUARE / _TEXELS
    plane = np.column_stack([axes, middle - axes @ centre])
    in_right = rig.rotation @ plane + np.outer(rig.translation, [0, 0, 1])
    images = []
    for camera, to_camera in (rig.left, plane), (rig.right, in_right):
        x, y, w = cv2.split(cv2.transform(_rays(camera, rig.size), np.linalg.inv(to_camera)))
        w = np.maximum(w, 1e-6)
        fine = cv2.remap(printed, x / w, y / w, cv2.INTER_LINEAR, borderValue=120)
        image = cv2.resize(
            cv2.GaussianBlur(fine, (0, 0), 1), rig.size, interpolation=cv2.INTER_AREA
        )
        noise = 2 * rng.standard_normal(image.shape, np.float32)
        images.append((0.75 * image + 30 + noise).astype(np.uint8))
    return tuple(images)


def film(rig, printed, count, seed=0, tilt=0.55, whole=True):
    """Pairs with the board all over both images, any way up, and tilted by up to `tilt` radians."""
    rng, pairs = np.random.default_rng(seed), []
    half = (np.array(printed.shape[::-1]) / _TEXELS / 2 - 0.7) * SQUARE
    rim = np.array([[x, y, 0] for x in (-1, 0, 1) for y in (-1, 0, 1)]) * [*half, 0]
    zoom = rig.left.matrix[0, 0] / rig.size[0]
    while len(pairs) < count:
        ray = rig.left.rays([rng.uniform(0.12, 0.88, 2) * rig.size])[0]
        middle = ray * half[0] * zoom * rng.uniform(3.2, 6.5)
        facing = np.cross([0, 0, 1], ray) * bool(tilt) + [*rng.uniform(-tilt, tilt, 2), 0]
        spin = rng.uniform(-0.3, 0.3) + rng.integers(4) * np.pi / 2
        turn = cv2.Rodrigues(facing)[0] @ cv2.Rodrigues(np.array([0, 0, spin]))[0]
        points = (rim if whole else rim / 2) @ turn.T + middle
        seen = (
            rig.left.project(points),
            rig.right.project(points @ rig.rotation.T + rig.translation),
        )
        if ((np.vstack(seen) > 0) & (np.vstack(seen) < rig.size)).all():
            pairs.append(render(rig, printed, turn, middle, rng))
    return pairs


def depth_error(rig, true):
    """The median share by which `rig` misjudges the range of points 1 m away, across the view."""
    from sav_ros.geometry.triangulation import triangulate

    grid = np.stack(np.meshgrid(*[np.linspace(0.25, 0.75, 5)] * 2), axis=2).reshape(-1, 2)
    points = true.left.rays(grid * true.size)
    right = true.right.project(points @ true.rotation.T + true.translation)
    found = triangulate(rig, grid * true.size, right).xyz
    return float(np.median(np.abs(np.linalg.norm(found, axis=1) - 1)))
