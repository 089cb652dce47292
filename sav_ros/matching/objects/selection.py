"""Which samples of a box are its object. Each function gives them as a mask, or a reason."""

from typing import NamedTuple

import numpy as np

from sav_ros.images import Array
from sav_ros.matching.objects.surfaces import COUNT, NOISE, Lattice, connected

NO_DEPTH = "too little valid depth"
NOTHING = "nothing stands out from the floor and background"
SEVERAL = "several things at different depths"

_LEAST_SAMPLES = 6
_LEAST_SPAN = 0.5  # Of the box's width and of its height.
_BOX_SLACK = 6  # Pixels that a box may have to spare besides, however small its object.
_RIVAL_SHARE = 1 / 3
_LEAST_FILL = 0.8  # Of a box, for a surface that does not stand out.
_LEAST_FLUSH_SIDE = 24  # Pixels. A matcher can miss a smaller thing, and see only the wall.
_FLOOR_SLOPE = 1.5  # Metres of depth for each metre up.


def standing_out(samples: Array, nearer: Array, lattice: Lattice, focal: float) -> Array | str:
    """The one thing among the `nearer` samples that spans the box."""
    labels, things = _things(samples, nearer, lattice, focal)
    spanning = [thing for thing in things if thing.spans(samples.shape, lattice)]
    if not spanning:
        return NOTHING
    if len(spanning) > 1 and spanning[1].samples > _RIVAL_SHARE * spanning[0].samples:
        return SEVERAL
    return _samples_of(spanning[0], labels)


def filling(samples: Array, mask: Array | None, lattice: Lattice, focal: float) -> Array | str:
    """A surface that fills the box or mask, such as a poster, or one carton in a row."""
    valid, area = samples > 0, samples.size if mask is None else np.count_nonzero(mask)
    if np.count_nonzero(valid) < area / 2:
        return NO_DEPTH
    labels, things = _things(samples, valid, lattice, focal)
    if _shorter_side(samples, lattice) < _LEAST_FLUSH_SIDE:
        return NOTHING
    if not things or things[0].samples < _LEAST_FILL * area:
        return NOTHING
    members = _samples_of(things[0], labels)
    if mask is None:  # A mask says that something lies there. A box may hold bare floor.
        half = len(samples) // 2
        upper, lower = samples[:half][members[:half]], samples[-half:][members[-half:]]
        rise = lower.sum() / len(lower) - upper.sum() / len(upper)
        if rise / things[0].disparity > _FLOOR_SLOPE * half * lattice.down / focal:
            return NOTHING
    return members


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
        across = self.right - self.left + 1 + _BOX_SLACK / lattice.across
        down = self.bottom - self.top + 1 + _BOX_SLACK / lattice.down
        return across >= _LEAST_SPAN * shape[1] and down >= _LEAST_SPAN * shape[0]


def _things(
    samples: Array, chosen: Array, lattice: Lattice, focal: float
) -> tuple[Array, list[_Thing]]:
    """The chosen samples' labels, and what they make up, the largest first.

    Invalid pixels cut one object into several surfaces. Those that lie within half the box's
    shorter side of one another in depth are taken together.
    """
    labels, table = connected(samples, chosen, lattice, focal)
    rows = enumerate(table.tolist())
    surfaces = [_Thing._make([*row, (k,)]) for k, row in rows if row[COUNT] >= _LEAST_SAMPLES]
    share = _shorter_side(samples, lattice) / 2 / focal
    things: list[_Thing] = []
    for surface in sorted(surfaces, reverse=True):
        for k, thing in enumerate(things):
            if abs(thing.disparity - surface.disparity) <= NOISE + share * surface.disparity:
                things[k] = thing.joined(surface)
                break
        else:
            things.append(surface)
    return labels, sorted(things, reverse=True)


def _shorter_side(samples: Array, lattice: Lattice) -> int:
    return min(samples.shape[0] * lattice.down, samples.shape[1] * lattice.across)


def _samples_of(thing: _Thing, labels: Array) -> Array:
    members = labels == thing.labels[0]
    for label in thing.labels[1:]:
        members |= labels == label
    return members
