"""From disparity to depth and points, for a rectified rig."""

from dataclasses import dataclass, field

import numpy as np

from sav_ros.images import Array
from sav_ros.kernels.compiling import kernel

_VERTEX = np.dtype([("xyz", "<f4", 3), ("rgb", "u1", 3)])
_PLY = (
    "ply\nformat binary_little_endian 1.0\nelement vertex {}\n"
    "property float x\nproperty float y\nproperty float z\n"
    "property uchar red\nproperty uchar green\nproperty uchar blue\nend_header\n"
)


@dataclass(frozen=True, eq=False)
class Projection:
    """The left rectified camera in pixels, and the baseline in metres."""

    fx: float
    fy: float
    cx: float
    cy: float
    baseline: float
    infinity_shift: float = 0.0
    """cx_left - cx_right: the raw pixel shift of a point at infinity."""
    to_camera: Array = field(default_factory=lambda: np.eye(3))
    """The rotation from the rectified frame to the frame that the images name."""

    def scaled(self, across: float, down: float) -> "Projection":
        """For images resized by these factors."""
        cx, cy = (self.cx + 0.5) * across - 0.5, (self.cy + 0.5) * down - 0.5
        fx, fy, shift = self.fx * across, self.fy * down, self.infinity_shift * across
        return Projection(fx, fy, cx, cy, self.baseline, shift, self.to_camera)

    def depth(self, disparity: Array, valid: Array) -> Array:
        """Z in metres, float32, from disparity that is 0 at infinity. NaN where there is none."""
        depth = np.empty_like(disparity)
        _depth(disparity, valid, np.float32(self.fx * self.baseline), depth)
        return depth

    @property
    def matrix(self) -> Array:
        """K, 3 x 3."""
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])

    @property
    def rays(self) -> Array:
        """3 x 3: rays @ (x, y, 1) * Z is a pixel's point in the camera's frame."""
        return (self.to_camera @ np.linalg.inv(self.matrix)).astype(np.float32)


def ply_parts(points: Array, rgb: Array) -> tuple[bytes, Array]:
    """A binary PLY file's header and body, from the finite ones of ... x 3 points and colours."""
    chosen = np.flatnonzero(np.isfinite(points[..., 2]))
    vertices = np.empty(len(chosen), _VERTEX)
    vertices["xyz"] = points.reshape(-1, 3).take(chosen, axis=0)
    vertices["rgb"] = rgb.reshape(-1, 3).take(chosen, axis=0)
    return _PLY.format(len(vertices)).encode(), vertices.view(np.uint8)


def load_kernels() -> None:
    """Load or compile them now, so that no frame waits for them."""
    ones, camera = np.ones((1, 1), np.float32), Projection(1, 1, 0, 0, 1)
    camera.depth(ones, ones > 0)
    for rgb in None, np.zeros((1, 1, 3), np.uint8):
        fill_points(ones, camera.rays, np.empty((1, 1, 4), np.float32), rgb, 3)


@kernel
def _depth(disparity: Array, valid: Array, product: float, out: Array) -> None:
    for y in range(out.shape[0]):
        for x in range(out.shape[1]):
            known = valid[y, x] & (disparity[y, x] > 0)
            out[y, x] = product / disparity[y, x] if known else np.float32(np.nan)


@kernel
def fill_points(
    depth: Array, rays: Array, out: Array, rgb: Array | None = None, rgb_at: int = 0
) -> None:
    """Write x y z into the first three of each pixel's floats in `out`, H x W x N.

    With an `rgb` image, the float at `rgb_at` takes the bits 0x00RRGGBB.
    """
    words = out.view(np.uint32)
    dx, dy, dz = rays[0, 0], rays[1, 0], rays[2, 0]
    for y in range(depth.shape[0]):
        a, b, c = rays[:, 1] * np.float32(y) + rays[:, 2]
        for x in range(depth.shape[1]):
            u, z = np.float32(x), depth[y, x]
            out[y, x, 0], out[y, x, 1] = (dx * u + a) * z, (dy * u + b) * z
            out[y, x, 2] = (dz * u + c) * z
            if rgb is not None:
                red, green = np.uint32(rgb[y, x, 0]), np.uint32(rgb[y, x, 1])
                words[y, x, np.uint64(rgb_at)] = red << 16 | green << 8 | rgb[y, x, 2]
