"""A detector's boxes or masks, placed in space by a frame's depth."""

import math
from dataclasses import dataclass
from numbers import Real

import cv2
import numpy as np

from sav_ros.errors import InputError, SettingsError
from sav_ros.geometry.clouds import Projection
from sav_ros.images import Array, checked, size_text
from sav_ros.matching.objects.outline import SPILL, extent, reaches
from sav_ros.matching.objects.selection import NOTHING, filling, standing_out
from sav_ros.matching.objects.surfaces import Lattice, in_front

EMPTY = "the box or mask is empty"
OUTSIDE = "outside the image"
UNSURE_RANGE = "too far or too small for a sure range"
UNSURE_OUTLINE = "too thin or too faint for a sure width"

MAX_OBJECTS = 10_000
_SAMPLES = 48  # At most, along each side of a box.
_SHARES = 0.02, 0.25, 0.5, 0.75, 0.98
_FLUSH_SLACK = 0.1  # Of the box: how far in to look for an outline that depth does not show.
_SHARED_SIGMA = 0.07  # Pixels of disparity: the error that no number of pixels averages away.
_PIXELS_PER_ERROR = 64
_LEAST_WIDTH = 5  # Pixels.
_NO_PICTURE = np.empty((0, 0), np.uint8)


@dataclass(frozen=True)
class Objects:
    """One row a box or mask, in metres. A refused one is NaN, never 0."""

    centres: Array
    """N x 3, in the left camera's frame: the middle of the surface that the camera sees."""
    sizes: Array
    """N x 3: that surface's width, height and depth, along the rectified camera's axes."""
    uncertainty: Array
    """N: the standard error of each centre, from matching but not calibration."""
    reasons: tuple[str, ...]
    """Why each was refused; "" if it was accepted."""

    @property
    def accepted(self) -> Array:
        """N, bool."""
        return np.array([not reason for reason in self.reasons], bool)


def locate_objects(
    depth: Array,
    uncertainty: Array,
    projection: Projection,
    left: Array,
    boxes: object = None,
    *,
    masks: object = None,
    right: Array | None = None,
    max_range_error: float = 0.02,
    max_width_error: float = 0.06,
) -> Objects:
    """Place N x 4 boxes (x1, y1, x2, y2) or N x H x W masks, given in the pixels of `depth`.

    `depth` and its standard error are H x W metres, NaN where invalid. `left` and `right` are the
    rectified pictures; without `right`, solids off the axis come out too wide. An object is refused
    if a standard error is over that share of its range or width.
    """
    if (boxes is None) == (masks is None):
        raise InputError("give boxes or masks, and not both")
    limits = max_range_error, max_width_error
    if not all(isinstance(limit, Real) and limit > 0 for limit in limits):
        raise SettingsError(
            f"max_range_error and max_width_error are {limits}; both must be over 0"
        )
    images = [checked(left, "left"), _NO_PICTURE if right is None else checked(right, "right")]
    if (
        not depth.shape
        == uncertainty.shape
        == left.shape[:2]
        == (left if right is None else right).shape[:2]
    ):
        raise InputError(
            f"the depth has shape {depth.shape} and its uncertainty {uncertainty.shape}, but the "
            f"pictures are {' and '.join(size_text(each) for each in images if each.size)}"
        )
    if masks is None:
        wanted: list[tuple[list[float], Array | None]]
        wanted = [(box, None) for box in checked_boxes(boxes).tolist()]
    else:
        wanted = [(_bounds(mask), mask) for mask in checked_masks(masks, depth.shape)]
    frame = _Frame(depth, uncertainty, projection, images)
    with np.errstate(divide="ignore", over="ignore"):
        rows = [frame.locate(box, mask, *limits) for box, mask in wanted]
    table = np.array([[np.nan] * 7 if isinstance(row, str) else row for row in rows]).reshape(-1, 7)
    reasons = tuple(row if isinstance(row, str) else "" for row in rows)
    return Objects(table[:, :3] @ projection.to_camera.T, table[:, 3:6], table[:, 6], reasons)


def checked_boxes(value: object) -> Array:
    """`value` as float64 N x 4. A single box may leave out the N."""
    try:
        boxes = np.asarray(value, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"boxes must be an array of numbers, not {value!r:.80}") from error
    if boxes.shape in ((4,), (0,)):
        boxes = boxes.reshape(-1, 4)
    if boxes.shape[1:] != (4,):
        raise InputError(f"boxes has shape {boxes.shape}; it must be N x 4 (x1, y1, x2, y2)")
    return _within_limit(boxes, "boxes")


def checked_masks(value: object, shape: tuple[int, ...]) -> Array:
    """`value` as bool N x H x W: whole numbers other than 0, or probabilities over a half."""
    try:
        masks = np.asarray(value)
    except (TypeError, ValueError) as error:
        raise InputError(f"masks must be one array of N x {shape[0]} x {shape[1]}") from error
    if masks.dtype.kind not in "biuf":
        raise InputError(f"masks must be an array of numbers, not {value!r:.80}")
    if masks.shape in (tuple(shape), (0,)):
        masks = masks.reshape(-1, *shape)
    if masks.shape[1:] != tuple(shape):
        raise InputError(f"masks has shape {masks.shape}; it must be N x {shape[0]} x {shape[1]}")
    masks = _within_limit(masks, "masks")
    return np.ascontiguousarray(masks > 0.5 if masks.dtype.kind == "f" else masks, bool)


def load_kernels() -> None:
    """Load or compile them now, so that no request waits for them."""
    depth = np.pad(np.ones((16, 16), np.float32), 8, constant_values=2)
    camera = Projection(100, 100, 16, 16, 0.1)
    locate_objects(depth, depth / 100, camera, (100 * depth).astype(np.uint8), [6, 6, 25, 25])


def _within_limit(rows: Array, name: str) -> Array:
    if len(rows) > MAX_OBJECTS:
        raise InputError(f"there are {len(rows)} {name}; the limit is {MAX_OBJECTS}")
    return rows


def _bounds(mask: Array) -> list[float]:
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    return [x - 0.5, y - 0.5, x + width - 0.5, y + height - 0.5]


def _read_only(array: Array, dtype: type) -> Array:
    """To Numba a read-only array is another type, so one form is compiled for and always given."""
    view: Array = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view


class _Frame:
    """Each box gives its centre, size and standard error in one list, or a reason."""

    def __init__(
        self, depth: Array, uncertainty: Array, camera: Projection, images: list[Array]
    ) -> None:
        self._depth, self._uncertainty = _read_only(depth, np.float32), uncertainty
        left, right = (_read_only(np.atleast_3d(each), np.uint8) for each in images)
        self._pictures = left, right
        self._intrinsics = [float(x) for x in (camera.fx, camera.fy, camera.cx, camera.cy)]
        self._product, self._shift = (
            float(camera.fx * camera.baseline),
            float(camera.infinity_shift),
        )

    def locate(
        self, box: list[float], mask: Array | None, max_range_error: float, max_width_error: float
    ) -> list[float] | str:
        (x1, y1, x2, y2), (height, width) = box, self._depth.shape
        if not (x1 < x2 and y1 < y2):
            return EMPTY
        x1, y1, x2, y2 = max(x1, 0.0), max(y1, 0.0), min(x2, width - 1.0), min(y2, height - 1.0)
        if x1 > x2 or y1 > y2:
            return OUTSIDE
        across, down = int(x2 - x1) // _SAMPLES + 1, int(y2 - y1) // _SAMPLES + 1
        lattice = Lattice(math.ceil(x1), math.ceil(y1), across, down)
        window = np.s_[lattice.y : int(y2) + 1 : down, lattice.x : int(x2) + 1 : across]
        samples = np.float32(self._product) / self._depth[window]
        samples[samples == np.inf] = np.nan
        if mask is not None:
            mask = mask[window]
            samples[~mask] = np.nan

        fx, fy, cx, cy = self._intrinsics
        nearer = in_front(self._depth, self._product, samples, lattice)
        members = standing_out(samples, nearer, lattice, fx)
        if flush := members is NOTHING:
            members = filling(samples, mask, lattice, fx)
        if isinstance(members, str):
            return members

        ordered = samples[members]
        ordered.sort()
        far, lower, disparity, upper, near = (ordered.item(int(q * len(ordered))) for q in _SHARES)
        z = self._product / disparity
        stated = float(self._uncertainty[window][members].sum()) / len(ordered) / z
        independent = max(len(ordered) * across * down / _PIXELS_PER_ERROR, 1)
        scatter = math.hypot(stated, (upper - lower) / disparity) / math.sqrt(independent)
        range_error = math.hypot(scatter, _SHARED_SIGMA / disparity)
        if not range_error <= max_range_error:
            return UNSURE_RANGE

        inward = SPILL + flush * _FLUSH_SLACK * min(x2 - x1, y2 - y1)
        sides = reaches(
            self._depth, *self._pictures, samples, members, lattice, (x1, y1, x2, y2),
            (fx, cx, cy, self._product, self._shift), disparity, inward,
        ).tolist()  # fmt: skip
        x, wide, x_error = extent(sides[0], sides[1], fx, disparity)
        y, high, y_error = extent(sides[2], sides[3], fy, disparity)
        if not min(wide * fx, high * fy) >= _LEAST_WIDTH:
            return UNSURE_OUTLINE
        if not flush and x_error > max_width_error * wide:
            return UNSURE_OUTLINE
        sigma = z * math.hypot(range_error * math.hypot(x, y, 1), x_error / 2, y_error / 2)
        return [x * z, y * z, z, wide * z, high * z, self._product * (1 / far - 1 / near), sigma]
