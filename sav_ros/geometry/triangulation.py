"""3-D points from pairs of pixels, with their uncertainty."""

from dataclasses import dataclass

import numpy as np

from sav_ros.errors import CalibrationError, InputError, SettingsError
from sav_ros.geometry.lens import project, unproject
from sav_ros.geometry.rig import StereoRig
from sav_ros.images import Array
from sav_ros.kernels.compiling import kernel

MAX_POINTS = 1_000_000
_CURVE_POINTS = 256


@dataclass(frozen=True)
class Triangulation:
    """One row a point; all NaN where the two rays do not meet in front of the cameras."""

    xyz: Array
    """N x 3, metres, in the left camera's frame (x right, y down, z forward)."""
    jacobian: Array
    """N x 3 x 4: how xyz moves with the left pixel's x and y and the right pixel's x and y."""
    reprojection: Array
    """N, pixels: RMS over both views of the distance from the given pixel to xyz's."""


def checked_pixels(value: object, name: str, shape: tuple[int, ...] = (2,)) -> Array:
    """`value` as float64 of N x `shape`. A single item may leave out the N."""
    try:
        pixels = np.array(value, np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers, not {value!r:.80}") from error
    if pixels.shape in (shape, (0,)):
        pixels = pixels.reshape(-1, *shape)
    if pixels.shape[1:] != shape:
        wanted = " x ".join(map(str, shape))
        raise InputError(f"{name} has shape {pixels.shape}; it must be N x {wanted}")
    if pixels.size > 2 * MAX_POINTS:
        raise InputError(f"{name} holds {pixels.size // 2} points; the limit is {MAX_POINTS}")
    return pixels


def triangulate(rig: StereoRig, left_points: object, right_points: object) -> Triangulation:
    """The points that reproject closest to N x 2 pixels of the rig's left and right images."""
    left = checked_pixels(left_points, "left_points")
    right = checked_pixels(right_points, "right_points")
    if len(left) != len(right):
        raise InputError(f"there are {len(left)} left points but {len(right)} right points")
    pose = np.column_stack([rig.rotation, rig.translation])
    return Triangulation(*_solve_all(rig.left.lens, rig.right.lens, pose, np.hstack([left, right])))


def epipolar_curve(rig: StereoRig, pixel: object, source: str = "left") -> Array:
    """K x 2 pixels of the other image at which a pixel of `source` could be seen, far to near.

    `rig` must know its size. The curve ends at the image's edge, and K is 0 if it misses the image.
    """
    if source not in ("left", "right"):
        raise SettingsError(f"source is {source!r}; it must be 'left' or 'right'")
    if rig.size is None:
        raise CalibrationError("the calibration states no image size: use rig.for_size")
    given = checked_pixels(pixel, "pixel")
    if len(given) != 1:
        raise InputError(f"pixel must be one (x, y), not {len(given)}")
    if source == "left":
        other, far, near = rig.right, rig.left.rays(given) @ rig.rotation.T, rig.translation
    else:
        other, far = rig.left, rig.right.rays(given) @ rig.rotation
        near = -rig.translation @ rig.rotation
    shares = np.linspace(0, 1, _CURVE_POINTS)[:, None]
    for _ in range(2):  # The whole ray, then only the part in view.
        curve = other.project((1 - shares) * far + shares * near / rig.baseline)
        seen = np.flatnonzero(((curve >= -0.5) & (curve <= np.array(rig.size) - 0.5)).all(axis=1))
        if not len(seen):
            break
        ends = shares[np.clip([seen[0] - 1, seen[-1] + 1], 0, _CURVE_POINTS - 1)]
        shares = np.linspace(ends[0], ends[1], _CURVE_POINTS)
    return curve[seen]


@kernel
def _moved(pose: Array, x: float, y: float, z: float, w: float) -> tuple[float, float, float]:
    return (
        pose[0, 0] * x + pose[0, 1] * y + pose[0, 2] * z + pose[0, 3] * w,
        pose[1, 0] * x + pose[1, 1] * y + pose[1, 2] * z + pose[1, 3] * w,
        pose[2, 0] * x + pose[2, 1] * y + pose[2, 2] * z + pose[2, 3] * w,
    )


@kernel
def _solve_all(left: Array, right: Array, pose: Array, pixels: Array) -> tuple[Array, Array, Array]:
    """Gauss-Newton on (x / z, y / z, 1 / z), in which the problem is close to linear."""
    count, h = len(pixels), 1e-7
    xyz, jacobian = np.full((count, 3), np.nan), np.full((count, 3, 4), np.nan)
    rms = np.full(count, np.nan)
    state, seen, slope, inverse = np.empty(3), np.empty((4, 4)), np.empty((3, 4)), np.empty((3, 4))
    for i in range(count):
        x, y, z = unproject(left, pixels[i, 0], pixels[i, 1])
        state[0], state[1] = x / z, y / z
        state[2] = _inverse_depth(pose, x / z, y / z, unproject(right, pixels[i, 2], pixels[i, 3]))
        error = 0.0
        for _ in range(4):
            for k in range(4):  # Each parameter nudged in turn, then none.
                a, b, w = state[0] + h * (k == 0), state[1] + h * (k == 1), state[2] + h * (k == 2)
                seen[k, 0], seen[k, 1] = project(left, a, b, 1.0)
                seen[k, 2], seen[k, 3] = project(right, *_moved(pose, a, b, 1.0, w))
            for k in range(3):
                for j in range(4):
                    slope[k, j] = (seen[k, j] - seen[3, j]) / h
            _pseudo_inverse(slope, inverse)
            error = 0.0
            for j in range(4):
                error += (pixels[i, j] - seen[3, j]) ** 2
                for k in range(3):
                    state[k] += inverse[k, j] * (pixels[i, j] - seen[3, j])
        if z > 0 and state[2] > 1e-9:
            depth = 1 / state[2]
            xyz[i, 0], xyz[i, 1], xyz[i, 2] = state[0] * depth, state[1] * depth, depth
            rms[i] = np.sqrt(error / 2)
            for k in range(3):
                for j in range(4):
                    jacobian[i, k, j] = depth * (
                        (k < 2) * inverse[k, j] - xyz[i, k] * inverse[2, j]
                    )
    return xyz, jacobian, rms


@kernel
def _inverse_depth(pose: Array, a: float, b: float, ray: tuple[float, float, float]) -> float:
    """The w that best lines R (a, b, 1) + w t up with the right camera's unit ray."""
    far = _moved(pose, a, b, 1.0, 0.0)
    far_t = far_ray = t_ray = t_t = 0.0
    for k in range(3):
        far_t += far[k] * pose[k, 3]
        far_ray += far[k] * ray[k]
        t_ray += pose[k, 3] * ray[k]
        t_t += pose[k, 3] ** 2
    return (far_ray * t_ray - far_t) / (t_t - t_ray**2)


@kernel
def _pseudo_inverse(slope: Array, out: Array) -> None:
    """out = (S S^T)^-1 S, by elimination, which at this size is far quicker than LAPACK."""
    normal = np.zeros((3, 3))
    for j in range(4):
        for r in range(3):
            out[r, j] = slope[r, j]
            for c in range(3):
                normal[r, c] += slope[r, j] * slope[c, j]
    solve_in_place(normal, out)


@kernel
def solve_in_place(normal: Array, sides: Array) -> None:
    """Replace `sides` (n x m) by normal^-1 @ sides. `normal`, positive definite, is destroyed."""
    n, m = sides.shape
    for pivot in range(n):
        for row in range(n):
            if row != pivot:
                factor = normal[row, pivot] / normal[pivot, pivot]
                for c in range(n):
                    normal[row, c] -= factor * normal[pivot, c]
                for c in range(m):
                    sides[row, c] -= factor * sides[pivot, c]
    for row in range(n):
        for c in range(m):
            sides[row, c] /= normal[row, row]
