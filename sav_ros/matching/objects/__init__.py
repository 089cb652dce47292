"""A detector's boxes or masks, placed in space by a frame's depth."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from sav_ros.errors import InputError, SettingsError
from sav_ros.geometry.clouds import Projection
from sav_ros.images import Array, checked, size_text
from sav_ros.matching.objects.outline import SPILL, Side, reach, rim
from sav_ros.matching.objects.surfaces import NOISE, Lattice, connected, in_front

EMPTY = "the box or mask is empty"
OUTSIDE = "outside the image"
NO_DEPTH = "too little valid depth"
NOTHING = "nothing stands out from the floor and background"
SEVERAL = "several things at different depths"
UNSURE_RANGE = "too far or too small for a sure range"
UNSURE_OUTLINE = "too thin or too faint for a sure width"

MAX_OBJECTS = 10_000
_SAMPLES = 32  # At most, along each side of a box.
_LEAST_SAMPLES = 6
_LEAST_SPAN = 0.5  # Of the box's width and of its height, less `_BOX_SLACK`.
_BOX_SLACK = 12  # Pixels that a box may have to spare, however small its object.
_LEAST_FILL = 0.8  # Of a box, for a surface that does not stand out.
_LEAST_FLUSH_SIDE = 24  # Pixels. A matcher can miss a smaller thing, and see only the wall.
_FLOOR_SLOPE = 1.5  # Metres of depth for each metre up.
_SHARED_SIGMA = 0.07  # Pixels of disparity: the error that no number of pixels averages away.
_PIXELS_PER_ERROR = 64
_LEAST_WIDTH = 6  # Pixels.
_MAX_WIDTH_ERROR = 0.1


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
    image: Array,
    boxes: object = None,
    *,
    masks: object = None,
    max_range_error: float = 0.02,
) -> Objects:
    """Place N x 4 boxes (x1, y1, x2, y2) or N x H x W masks, given in the pixels of `depth`.

    `depth` and its standard error are H x W metres, NaN where invalid, and `image` is the
    rectified left picture. An object whose standard error is over `max_range_error` of its range
    is refused.
    """
    if (boxes is None) == (masks is None):
        raise InputError("give boxes or masks, and not both")
    if not max_range_error > 0:
        raise SettingsError(f"max_range_error is {max_range_error!r}; it must be above 0")
    image = checked(image, "left")
    if not depth.shape == uncertainty.shape == image.shape[:2]:
        raise InputError(
            f"the depth has shape {depth.shape} and its uncertainty {uncertainty.shape}, but the "
            f"image is {size_text(image)}"
        )
    locator = _Locator(depth, uncertainty, projection, image, max_range_error)
    with np.errstate(divide="ignore"):
        if masks is None:
            rows = [locator.locate(box, None) for box in checked_boxes(boxes).tolist()]
        else:
            rows = [locator.locate(_bounds(m), m) for m in checked_masks(masks, depth.shape)]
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
    locate_objects(depth, depth / 100, camera, np.uint8(100 * depth), [6, 6, 25, 25])


def _within_limit(rows: Array, name: str) -> Array:
    if len(rows) > MAX_OBJECTS:
        raise InputError(f"there are {len(rows)} {name}; the limit is {MAX_OBJECTS}")
    return rows


def _bounds(mask: Array) -> list[float]:
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    return [x - 0.5, y - 0.5, x + width - 0.5, y + height - 0.5]


def _read_only(array: Array, dtype: type) -> Array:
    """To Numba a read-only array is another type, so one form is compiled for and always given."""
    view = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view


class _Thing(NamedTuple):
    """Surfaces at about one depth. The fields up to `disparity` are those of `connected`."""

    samples: float
    left: float
    right: float
    top: float
    bottom: float
    disparity: float
    labels: tuple[int, ...]

    def joined(self, other: "_Thing") -> "_Thing":
        return _Thing(
            self.samples + other.samples,
            min(self.left, other.left),
            max(self.right, other.right),
            min(self.top, other.top),
            max(self.bottom, other.bottom),
            self.disparity,
            self.labels + other.labels,
        )

    def spans(self, shape: tuple[int, ...], lattice: Lattice) -> bool:
        """Whether a detector could have drawn the box around it."""
        across = self.right - self.left + 1 + _LEAST_SPAN * _BOX_SLACK / lattice.across
        down = self.bottom - self.top + 1 + _LEAST_SPAN * _BOX_SLACK / lattice.down
        return across >= _LEAST_SPAN * shape[1] and down >= _LEAST_SPAN * shape[0]


class _Locator:
    """One frame. Each box gives its centre, size and standard error in a list, or a reason."""

    def __init__(
        self, depth: Array, uncertainty: Array, camera: Projection, image: Array, max_error: float
    ) -> None:
        self._depth, self._uncertainty = _read_only(depth, np.float32), uncertainty
        self._image = _read_only(image.reshape(*depth.shape, -1), np.uint8)
        self._camera, self._max_error = camera, max_error
        self._product = float(camera.fx * camera.baseline)

    def locate(self, box: list[float], mask: Array | None) -> list[float] | str:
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
            samples[~mask[window]] = np.nan

        inward = SPILL
        members = self._standing_out(samples, lattice)
        if members is None:
            members = self._flush(samples, lattice, None if mask is None else mask[window])
            inward += 0.1 * min(x2 - x1, y2 - y1)
        if isinstance(members, str):
            return members

        ordered = samples[members]
        ordered.sort()
        count = len(ordered)
        far, low, middle, high, near = (
            ordered.item(int(share * count)) for share in (0.02, 0.25, 0.5, 0.75, 0.98)
        )
        z = self._product / middle
        stated = float(self._uncertainty[window][members].sum()) / count / z
        independent = max(count * across * down / _PIXELS_PER_ERROR, 1)
        scatter = math.hypot(stated, (high - low) / middle) / math.sqrt(independent)
        error = math.hypot(scatter, _SHARED_SIGMA / middle)
        if not error <= self._max_error:
            return UNSURE_RANGE

        fx, fy, cx, cy = map(
            float, (self._camera.fx, self._camera.fy, self._camera.cx, self._camera.cy)
        )
        sides = Side(-1, 0, -x1, -cx), Side(1, 0, x2, cx), Side(0, -1, -y1, -cy), Side(0, 1, y2, cy)
        ends = []
        for side in sides:
            lines = rim(self._depth, self._product, samples, members, lattice, side)
            ends.append(reach(self._image, lines, middle, side, inward))
        (left, right, top, bottom), doubts = zip(*ends, strict=True)
        if min(left + right, top + bottom) < _LEAST_WIDTH or (
            inward == SPILL and math.hypot(*doubts[:2]) > _MAX_WIDTH_ERROR * (left + right)
        ):
            return UNSURE_OUTLINE
        centre = (right - left) / 2 * z / fx, (bottom - top) / 2 * z / fy, z
        size = (
            (left + right) * z / fx,
            (top + bottom) * z / fy,
            self._product * (1 / far - 1 / near),
        )
        sideways = math.hypot(*doubts) / 2 * z / fx
        return [*centre, *size, math.hypot(error * math.hypot(*centre), sideways)]

    def _standing_out(self, samples: Array, lattice: Lattice) -> Array | str | None:
        """The samples of the one thing that stands before its surroundings and spans the box."""
        chosen = in_front(self._depth, self._product, samples, lattice)
        labels, things = self._things(samples, chosen, lattice)
        spanning = [thing for thing in things if thing.spans(samples.shape, lattice)]
        if not spanning:
            return None
        if len(spanning) > 1 and spanning[1].samples > spanning[0].samples / 3:
            return SEVERAL
        return _samples_of(spanning[0], labels)

    def _flush(self, samples: Array, lattice: Lattice, mask: Array | None) -> Array | str:
        """The samples of a poster, or of one carton in a row: a surface that fills the box."""
        valid, area = samples > 0, samples.size if mask is None else np.count_nonzero(mask)
        if np.count_nonzero(valid) < max(area / 2, _LEAST_SAMPLES):
            return NO_DEPTH
        labels, things = self._things(samples, valid, lattice)
        rows, columns = samples.shape
        if min(rows * lattice.down, columns * lattice.across) < _LEAST_FLUSH_SIDE or not things:
            return NOTHING
        if things[0].samples < _LEAST_FILL * area:
            return NOTHING
        members = _samples_of(things[0], labels)
        if mask is None:
            half = rows // 2
            upper, lower = samples[:half][members[:half]], samples[-half:][members[-half:]]
            rise = lower.sum() / len(lower) - upper.sum() / len(upper)
            if rise / things[0].disparity > _FLOOR_SLOPE * half * lattice.down / self._camera.fy:
                return NOTHING
        return members

    def _things(
        self, samples: Array, chosen: Array, lattice: Lattice
    ) -> tuple[Array, list[_Thing]]:
        """The chosen samples' labels, and what they make up, the largest first.

        Invalid pixels cut one object into several surfaces. Those that lie within half the box's
        shorter side of one another in depth are taken together.
        """
        labels, table = connected(samples, chosen, lattice, float(self._camera.fx))
        side = min(samples.shape[0] * lattice.down, samples.shape[1] * lattice.across)
        surfaces = [
            _Thing(*row, (k,)) for k, row in enumerate(table.tolist()) if row[0] >= _LEAST_SAMPLES
        ]
        things: list[_Thing] = []
        for surface in sorted(surfaces, reverse=True):
            depth_of_one = NOISE + surface.disparity * side / 2 / self._camera.fx
            for k, thing in enumerate(things):
                if abs(thing.disparity - surface.disparity) <= depth_of_one:
                    things[k] = thing.joined(surface)
                    break
            else:
                things.append(surface)
        return labels, sorted(things, reverse=True)


def _samples_of(thing: _Thing, labels: Array) -> Array:
    members = labels == thing.labels[0]
    for label in thing.labels[1:]:
        members |= labels == label
    return members
