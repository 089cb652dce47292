"""Points and images under a 3 x 3 projective matrix. Pixels count from the first one's centre."""

import cv2
import numpy as np

from sav_ros.images import Array

# The blur, in pixels, that a sharp picture is taken to have, and that a warped one is given.
_PIXEL_BLUR = 0.6


def homogeneous(points: Array) -> Array:
    """N x 2 points as N x 3, with a third term of 1."""
    return np.column_stack([points, np.ones(len(points))])


def mapped(matrix: Array, points: Array) -> Array:
    """N x 2 points under `matrix`; NaN where they fall behind the camera (third term <= 0)."""
    projected = points @ matrix[:, :2].T + matrix[:, 2]
    return projected[:, :2] / np.where(projected[:, 2:] > 0, projected[:, 2:], np.nan)


def facing(matrix: Array, point: Array) -> Array:
    """`matrix` scaled so that its third term is 1 at `point`, which is known to be in view."""
    return matrix / (matrix[2, :2] @ point + matrix[2, 2])


def jacobian(matrix: Array, point: Array) -> Array:
    """The 2 x 2 linear map that `matrix` is near `point`."""
    x, y, w = matrix @ (*point, 1.0)
    return (matrix[:2, :2] - np.outer((x / w, y / w), matrix[2, :2])) / w


def inside(points: Array, shape: tuple[int, ...], margin: float = 0) -> Array:
    """Which of N x 2 points lie `margin` pixels or more within an image. NaN does not."""
    return ((points >= margin) & (points <= np.array(shape[1::-1]) - 1 - margin)).all(axis=1)


def corners(shape: tuple[int, ...]) -> Array:
    """4 x 2: an image's outer corners, clockwise from the top left."""
    return np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * shape[1::-1] - 0.5


def grid(shape: tuple[int, ...], count: int) -> Array:
    """The centres of `count` x `count` equal cells of an image, row by row."""
    cells = (np.arange(count) + 0.5) / count
    return np.stack(np.meshgrid(cells * shape[1], cells * shape[0]), axis=-1).reshape(-1, 2)


def framed(linear: Array, points: Array) -> tuple[Array, tuple[int, int]]:
    """The matrix that applies 2 x 2 `linear`, and the (width, height) that just holds `points`."""
    moved = points @ linear.T
    matrix = np.eye(3)
    matrix[:2] = np.column_stack([linear, -0.5 - moved.min(axis=0)])
    width, height = np.maximum(np.ptp(moved, axis=0).round(), 1).astype(int).tolist()
    return matrix, (width, height)


def resized(image: Array, scale: float, method: int = cv2.INTER_AREA) -> tuple[Array, Array]:
    """The image at `scale` times its size, and the matrix from its old pixels to its new."""
    old = np.array(image.shape[1::-1])
    new = np.maximum((old * scale).round(), 1).astype(int)
    matrix = np.diag([*(new / old), 1.0])
    matrix[:2, 2] = (new / old - 1) / 2
    return cv2.resize(image, new.tolist(), interpolation=method), matrix


def warped(image: Array, matrix: Array, size: tuple[int, int], centre: Array) -> Array:
    """The image under `matrix`, (width, height), without aliasing around its pixel `centre`."""
    while np.linalg.norm(jacobian(matrix, centre), 2) < 0.55 and min(image.shape[:2]) > 1:
        image, centre, matrix = cv2.pyrDown(image), centre / 2, matrix @ np.diag([2.0, 2.0, 1.0])
    _, scales, directions = np.linalg.svd(jacobian(matrix, centre))
    sigmas = _PIXEL_BLUR * np.sqrt(np.clip(scales, 1 / 16, 0.9) ** -2.0 - 1)
    if sigmas.max() > 0.5:
        radius = int(np.ceil(2.5 * sigmas.max()))
        offsets = np.stack(np.meshgrid(*[np.arange(-radius, radius + 1)] * 2), axis=-1)
        kernel = np.exp(-0.5 * ((offsets @ directions.T / sigmas.clip(0.4)) ** 2).sum(axis=-1))
        image = cv2.filter2D(image, -1, kernel / kernel.sum())
    return cv2.warpPerspective(image, matrix, size, borderMode=cv2.BORDER_REPLICATE)
