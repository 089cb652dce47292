"""Which samples of a box are its object. Each function gives them as a mask, or a reason."""

from typing import NamedTuple

import numpy as np

from sav_ros.images import Array
from sav_ros.matching.objects.surfaces import COUNT, NOISE, Lattice, connected

NO_DEPTH = "too little valid depth"
NOTHING = "nothing stands out from the floor and background"
SEVERAL = "several things at different depths"

_LEAST_SAMPLES = 6
_LEAST_SPAN, _FULL_SPAN, _MOST_ASIDE = 0.5, 0.85, 0.3  # Of the box's width, and of its height.
_BOX_SLACK = 6  # Pixels that a box may have to spare besides, however small its object.
_RIVAL_SHARE = 1 / 3
_LEAST_FILL = 0.8  # Of a box, for a surface that does not stand out.
_LEAST_FLUSH_SIDE = 24  # Pixels. A matcher can miss a smaller thing, and see only the wall.
_FLOOR_SLOPE = 1.5  # Metres of depth for each metre up.


def standing_out(samples: Array, nearer: Array, lattice: Lattice, focal: float) -> Array | str:
    """The one thing among the `nearer` samples that spans the box."""
    labels, things = _things(samples, nearer, lattice, focal)
    spanning = [thing for thing in things if thing.span(samples.shape, lattice) >= _LEAST_SPAN]
    if not spanning:
        return NOTHING
    largest, *others = spanning
    # Clutter shows around a thing that fits its box, and does not count against it.
    fits = largest.span(samples.shape, lattice) >= _FULL_SPAN
    rivals = [each for each in others if not fits or each.disparity > largest.disparity]
    if rivals and rivals[0].samples > _RIVAL_SHARE * largest.samples:
        return SEVERAL
    return _samples_of(largest, labels)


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

    def span(self, shape: tuple[int, ...], lattice: Lattice) -> float:
        """The lesser share of the box's width and height that it covers.

        It is 0 for a thing that keeps to one side, as one does that only reaches into the box.
        """
        shares = []
        for first, last, count, step in (
            (self.left, self.right, shape[1], lattice.across),
            (self.top, self.bottom, shape[0], lattice.down),
        ):
            slack = _BOX_SLACK / step
            centred = abs(first - (count - 1 - last)) <= _MOST_ASIDE * count + slack
            shares.append(centred * (last - first + 1 + slack) / count)
        return min(shares)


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
