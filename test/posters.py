"""Flat pictures rendered with known geometry, for the registration and rig tests."""

import cv2
import numpy as np

from sav_ros import StereoRig

SIZE = (640, 480)
K = np.array([[600.0, 0, 319.5], [0, 600, 239.5], [0, 0, 1]])


def poster(seed, size=(400, 300)):
    """RGB: overlapping shapes of every size, as in a natural picture."""
    rng = np.random.default_rng(seed)
    image = np.full((size[1], size[0], 3), 128, np.uint8)
    for radius in np.sort(3 / rng.uniform(0.004, 1, size[0] * size[1] // 150) ** 0.55)[::-1]:
        outline = rng.uniform(0, size) + rng.normal(0, radius, (4, 2))
        colour = rng.integers(256, size=3).tolist()
        cv2.fillConvexPoly(image, cv2.convexHull(outline.astype(np.int32)), colour, cv2.LINE_AA)
    return image


def turn(x=0, y=0, z=0):
    """A rotation from its vector in degrees."""
    return cv2.Rodrigues(np.radians([x, y, z]))[0]


def view_matrix(picture, width, rotation, position, k=K):
    """Picture pixels -> camera pixels, for a picture `width` metres wide centred at `position`."""
    rows, columns = picture.shape[:2]
    pitch = width / columns
    metres = [
        [pitch, 0, -pitch * (columns - 1) / 2],
        [0, pitch, -pitch * (rows - 1) / 2],
        [0, 0, 1],
    ]
    return k @ np.column_stack([rotation[:, :2], position]) @ metres


def photograph(picture, matrix, background, seed=0, noise=2.0):
    """`picture` under `matrix` before `background`, with 9 samples a pixel and sensor noise."""
    size = background.shape[1::-1]
    canvas = cv2.resize(background, None, fx=3, fy=3)
    fine = np.array([[3, 0, 1], [0, 3, 1], [0, 0, 1]]) @ matrix
    cv2.warpPerspective(picture, fine, canvas.shape[1::-1], canvas, 1, cv2.BORDER_TRANSPARENT)
    image = cv2.resize(canvas, size, interpolation=cv2.INTER_AREA)
    grain = np.random.default_rng(seed).standard_normal(image.shape, np.float32) * noise
    return (image + grain).round().clip(0, 255).astype(np.uint8)


def stereo_rig(k_right=K, rotation=None, distortion=None):
    rotation = np.eye(3) if rotation is None else rotation
    return StereoRig.from_matrices(
        K, distortion, k_right, distortion, rotation, [-0.12, 0, 0], SIZE
    )


def stereo_photographs(rig, picture, width, rotation, position, seed=0):
    """What the rig's two cameras see of a picture in front of distant clutter."""
    in_right = rig.rotation @ rotation, rig.rotation @ position + rig.translation
    background, views = poster(1000 + seed, SIZE), []
    for camera, pose in ((rig.left, (rotation, position)), (rig.right, in_right)):
        matrix = view_matrix(picture, width, *pose, camera.matrix)
        view = photograph(picture, matrix, background, 2 * seed + len(views))
        if not camera.is_ideal:
            pixels = np.mgrid[: SIZE[1], : SIZE[0]][::-1].reshape(2, -1).T.astype(np.float32)
            k = camera.matrix
            ideal = cv2.undistortPoints(pixels[:, None], k, camera.distortion, P=k)
            view = cv2.remap(view, ideal.reshape(*SIZE[::-1], 2), None, cv2.INTER_CUBIC)
        views.append(view)
    return views


def degrees_between(a, b):
    return np.degrees(np.linalg.norm(cv2.Rodrigues(a.T @ b)[0]))


def knocked(right, offset=0.0, roll=0.0):
    """The image turned clockwise by `roll` degrees and moved down by `offset` pixels."""
    height, width = right.shape[:2]
    matrix = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), -roll, 1)
    matrix[1, 2] += offset
    return cv2.warpAffine(
        right, matrix, (width, height), None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE
    )
