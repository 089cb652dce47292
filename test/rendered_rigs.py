"""Ray-traced views of flat, textured shapes through a real rig, with haze and sensor noise."""

from dataclasses import dataclass

import cv2
import numpy as np

from sav_ros import StereoRig


def turn(x=0, y=0, z=0):
    """A rotation from a Rodrigues vector in degrees."""
    return cv2.Rodrigues(np.radians([x, y, z]))[0]


def make_rig(size=(480, 360), baseline=0.12, toe_in=0, distortion=(), model="plumb_bob", fov=65):
    width, height = size
    f = width / 2 / (np.radians(fov / 2) if model == "equidistant" else np.tan(np.radians(fov / 2)))
    k = np.array([[f, 0, width / 2], [0, f, height / 2], [0, 0, 1]])
    rotation = turn(toe_in / 20, toe_in, toe_in / 15)
    centre = turn(y=-toe_in / 2) @ [baseline, 0, 0]
    return StereoRig.from_matrices(
        k, distortion, k, distortion, rotation, -rotation @ centre, size, model=model
    )


RIGS = {
    "rectified": make_rig(),
    "pinhole": make_rig(toe_in=6, distortion=(-0.2, 0.05, 0.001, -0.002)),
    "rational": make_rig(
        toe_in=3, distortion=(0.3, 0.02, 0, 0, 0, 0.5, 0.05, 0), model="rational_polynomial"
    ),
    "fisheye": make_rig(toe_in=3, distortion=(0.03, -0.01, 0, 0), model="equidistant", fov=110),
}  # fmt: skip


def underwater_rig(width=3840):
    """Wide and toed in: a fish at 2 m shifts by a third of the image."""
    return make_rig((width, width * 9 // 16), 0.8, 16, (-0.12, 0.05, 0.001, -0.001), fov=70)


def texture(seed, side=1024):
    """Detail at every scale, around mid-grey."""
    rng, total = np.random.default_rng(seed), np.zeros((side, side), np.float32)
    for cells in (side // 2, side // 4, side // 8, side // 16, side // 64):
        noise = rng.standard_normal((cells, cells), np.float32)
        total += cv2.resize(noise, (side, side), interpolation=cv2.INTER_CUBIC)
    return 128 + 40 * total / total.std()


@dataclass
class Shape:
    """A plane through `centre`, in the left camera's frame; `extent` metres of it are textured."""

    centre: tuple
    rotation: np.ndarray
    picture: np.ndarray
    extent: float
    half_length: float = np.inf
    outline: str = "fish"

    def at(self, x, y=0.0):
        return np.array(self.centre) + self.rotation @ [x, y, 0]

    def ends(self):
        return np.array([self.at(-self.half_length), self.at(self.half_length)])

    def covers(self, x, y):
        x, y = x / self.half_length, y / self.half_length
        if self.outline == "box":
            return (np.abs(x) <= 1) & (np.abs(y) <= 0.6)
        return np.abs(y) <= 0.3 * (1 - x * x)  # pointed at both ends


def wall(depth, seed=0, rotation=None, picture=None):
    picture = texture(seed) if picture is None else picture
    return Shape((0, 0, depth), turn() if rotation is None else rotation, picture, 2.5 * depth)


def pixels_of(rig, xyz):
    """The left and right pixels of N x 3 points."""
    return rig.left.project(xyz), rig.right.project(xyz @ rig.rotation.T + rig.translation)


def render(rig, shapes, visibility=np.inf, noise=1.5, seed=0):
    """Left and right grey images. Contrast falls by 1 / e every `visibility` metres."""
    rng, images = np.random.default_rng(seed), []
    poses = (np.eye(3), np.zeros(3)), (rig.rotation, rig.translation)
    for camera, (rotation, translation), gain in zip(
        (rig.left, rig.right), poses, (1, 0.9), strict=True
    ):
        rays = _rays(camera, rig.size)
        nearest = np.full(rays.shape[:2], 1e4, np.float32)
        image = np.full_like(nearest, 110)
        for shape in shapes:
            origin = (shape.rotation.T @ (-rotation.T @ translation - shape.centre)).tolist()
            dx, dy, dz = cv2.split(cv2.transform(rays, shape.rotation.T @ rotation.T))
            distance = -origin[2] / (dz + 1e-9)
            x, y = origin[0] + distance * dx, origin[1] + distance * dy
            hit = (distance > 0) & (distance < nearest) & shape.covers(x, y)
            maps = ((value / shape.extent + 0.5) * len(shape.picture) for value in (x, y))
            seen = cv2.remap(shape.picture, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
            image[hit], nearest[hit] = seen[hit], distance[hit]
        image = cv2.GaussianBlur(110 + (image - 110) * np.exp(-nearest / visibility), (0, 0), 0.7)
        image = gain * image + noise * rng.standard_normal(image.shape, np.float32)
        images.append(np.clip(image + 0.5, 0, 255).astype(np.uint8))
    return images


def _rays(camera, size, step=4):
    """Traced at every few pixels and interpolated, which is exact to a hundredth of a pixel."""
    width, height = size
    xs, ys = ((np.arange(-1, side // step + 2) + 0.5) * step - 0.5 for side in size)
    pixels = np.stack(np.meshgrid(xs, ys), axis=-1)
    rays = camera.rays(pixels.reshape(-1, 2)).reshape(len(ys), len(xs), 3).astype(np.float32)
    return cv2.resize(rays, None, fx=step, fy=step)[step : step + height, step : step + width]


def underwater_scene(seed):
    """Six fish of 25 to 50 cm, 1.6 to 3.2 m away and turned up to 35 degrees, before a reef."""
    rng, fish = np.random.default_rng(seed), []
    for index in range(6):
        depth, (row, column) = rng.uniform(1.6, 3.2), divmod(index, 2)
        centre = (0.4 + (0.32 * column - 0.28) * depth, (row - 1) * 0.21 * depth, depth)
        pose = turn(*rng.uniform(-1, 1, 3) * (20, 35, 20))
        skin = texture(100 * seed + index, 512) + rng.uniform(-40, 40)
        fish.append(Shape(centre, pose, skin, 1.5, rng.uniform(0.125, 0.25)))
    return fish, wall(5.0, seed, turn(x=-20))
