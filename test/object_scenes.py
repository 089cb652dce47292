"""Ray-traced rooms with things standing on the floor, and the truth about each thing."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from rendered_rigs import texture, turn

from sav_ros import DepthCamera, StereoRig
from sav_ros.geometry.clouds import Projection

SIZE = 640, 480
CAMERA = Projection(500.0, 500.0, 319.5, 239.5, 0.12)
KINDS = "board", "crate", "turned crate", "drum", "ball", "leg"
MARKINGS = "tight", "slack", "loose", "masks"
_FINE = CAMERA.scaled(2, 2)  # Traced at twice the size, so that outlines fall between pixels.


@dataclass
class Solid:
    """In the level frame at the left camera: x right, y down, z forward."""

    kind: str
    centre: np.ndarray
    half: np.ndarray
    yaw: float = 0.0

    def distance(self, origin, rays):
        """How far along each ray it is met, in units of the ray; NaN if it is not."""
        turned = np.float32(turn(y=self.yaw) / self.half)
        start, rays = np.float32(origin - self.centre) @ turned, rays @ turned
        if self.kind in ("board", "crate", "turned crate"):
            near = ((-np.sign(rays) - start) / rays).max(axis=-1)
            return np.where(near < ((np.sign(rays) - start) / rays).min(axis=-1), near, np.nan)
        curved = np.float32([1, self.kind == "ball", 1])
        a, b, c = rays**2 @ curved, rays @ (start * curved), start**2 @ curved - 1
        side = (-b - np.sqrt(b * b - a * c)) / a
        lid = (-1 - start[1]) / rays[..., 1]
        on_lid = ((start + lid[..., None] * rays) ** 2).sum(axis=-1) < 1 + (self.kind != "ball")
        side = np.where(np.abs(start[1] + side * rays[..., 1]) <= 1, side, np.nan)
        return np.fmin(side, np.where(on_lid, lid, np.nan))

    def corners(self):
        signs = np.array(np.meshgrid(*[(-1, 1)] * 3)).reshape(3, -1).T
        return self.centre + (signs * self.half) @ turn(y=self.yaw).T


@dataclass
class Room:
    """A rectified grey pair, and a row a thing of what the left camera sees of it."""

    left: np.ndarray
    right: np.ndarray
    kinds: list
    masks: np.ndarray
    boxes: np.ndarray
    centres: np.ndarray
    sizes: np.ndarray


def room(seed):
    """Five unlike things, 1 to 4 m away, from a camera 0.3 to 0.8 m up that may look down."""
    rng = np.random.default_rng(seed)
    height, pitch = rng.uniform(0.3, 0.8), rng.choice([0, rng.uniform(0, 15)])
    solids = []
    for bearing, kind in zip(
        np.linspace(-0.36, 0.48, 5), rng.permutation(KINDS).tolist(), strict=False
    ):
        z = rng.uniform(max(1, 2.3 * height), 2.5 if kind == "leg" else 4)
        x = z * (rng.uniform(0.008, 0.018) if kind == "leg" else rng.uniform(0.03, 0.075))
        y = x if kind == "ball" else z * rng.uniform(0.06, 0.17)
        half = np.array([x, y, 0.005 if kind == "board" else x])
        yaw = rng.uniform(-30, 30) * (kind in ("board", "turned crate"))
        solids.append(Solid(kind, np.array([bearing * z, height - y, z]), half, yaw))
    wall = max(each.centre[2] for each in solids) + rng.uniform(0.5, 3)
    return photographed(solids, height, pitch, wall, seed)


def photographed(solids, height, pitch, wall, seed=0):
    """The solids between a floor `height` below the camera and a wall so far ahead."""
    rng, level = np.random.default_rng(seed), np.float32(turn(x=-pitch))
    pixels = np.dstack([*np.meshgrid(*(np.arange(2 * n) for n in SIZE)), np.ones((960, 1280))])
    rays = cv2.transform(np.float32(pixels), level @ _FINE.rays)
    grain = texture(seed, 512) - 128
    looks = rng.uniform((70, 0.3, 0), (190, 1, 500), (len(solids) + 2, 3)).astype(np.float32)
    images = []
    for x in CAMERA.baseline, 0:
        origin = np.float32([x, 0, 0])
        with np.errstate(all="ignore"):
            depth, owner = _traced(solids, origin, rays, level, height, wall)
        at = origin + rays * depth[..., None]
        mean, contrast, start = cv2.split(looks[owner])
        u, v = at[..., 0] + 0.6 * at[..., 2], at[..., 1] + 0.4 * at[..., 2]
        seen = cv2.remap(grain, 130 * u + start, 130 * v, cv2.INTER_LINEAR, None, cv2.BORDER_WRAP)
        image = cv2.resize(mean + contrast * seen, SIZE, interpolation=cv2.INTER_AREA)
        image = cv2.GaussianBlur(image, (0, 0), 0.6) + rng.normal(0, 2, image.shape)
        images.insert(0, image.round().clip(0, 255).astype(np.uint8))
    rows = [_truth(owner == 2 + k, at, level) for k in range(len(solids))]
    return Room(*images, [each.kind for each in solids], *map(np.array, zip(*rows, strict=True)))


def _traced(solids, origin, rays, level, height, wall):
    floor = np.where(rays[..., 1] > 0, height / rays[..., 1], np.inf)
    depth = np.minimum(floor, wall / rays[..., 2]).astype(np.float32)
    owner = (floor <= wall / rays[..., 2]).astype(np.uint8)
    for index, solid in enumerate(solids, 2):
        seen = (solid.corners() - origin) @ level @ _FINE.matrix.T
        x, y = (seen[:, :2] / seen[:, 2:]).T.clip(0).astype(int)
        window = np.s_[y.min() : y.max() + 2, x.min() : x.max() + 2]
        distance = solid.distance(origin, rays[window])
        hit = distance < depth[window]
        depth[window][hit], owner[window][hit] = distance[hit], index
    return depth, owner


def _truth(fine, points, level):
    x, y, width, height = cv2.boundingRect(fine.view(np.uint8))
    box = np.array([x, y, x + width, y + height]) / 2 - 0.5
    seen = points[fine] @ level
    low, high = seen.min(axis=0), seen.max(axis=0)
    return fine[::2, ::2], box, [*(low + high)[:2] / 2, np.median(seen[:, 2])], high - low


def frame_of(scene):
    """Its depth, by the default model."""
    _depth_camera().reset()
    return _depth_camera().process(scene.left, scene.right)


@cache
def _depth_camera():
    k, shift = CAMERA.matrix, [-CAMERA.baseline, 0, 0]
    rig = StereoRig.from_matrices(k, None, k, None, np.eye(3), shift, SIZE)
    return DepthCamera(rig, min_depth=0.65)


def marked(scene, marking, seed=0):
    """Keywords for `locate`: exact boxes or masks, 4 px of slack, or sides -3% to 15% out."""
    if marking == "masks":
        return {"masks": scene.masks}
    sides = np.tile(scene.boxes[:, 2:] - scene.boxes[:, :2], 2)
    jitter = sides * np.random.default_rng(seed).uniform(-0.03, 0.15, sides.shape)
    spare = {"tight": 0, "slack": 4, "loose": jitter}[marking]
    return {"boxes": scene.boxes + spare * np.array([-1, -1, 1, 1])}


def errors(found, scene):
    """A row a thing: relative errors of range, width and height, and the centre's in sigmas."""
    ranges = np.linalg.norm(found.centres, axis=1) / np.linalg.norm(scene.centres, axis=1)
    sigmas = np.linalg.norm(found.centres - scene.centres, axis=1) / found.uncertainty
    return np.column_stack([ranges - 1, found.sizes[:, :2] / scene.sizes[:, :2] - 1, sigmas])
