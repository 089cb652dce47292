"""Whether a pair is raw or rectified: the one rule for commands, library and nodes."""

from dataclasses import dataclass
from math import nan

import numpy as np

from sav_ros.geometry.rectification import Optics
from sav_ros.geometry.rig import StereoRig
from sav_ros.images import Array
from sav_ros.matching.rig_health import CORRECTABLE_PX, MIN_MATCHES, WARNING_PX, pixel_unit, row_fit
from sav_ros.matching.rig_health.sparse_stereo import sparse_matches

_NOISE_PX = 0.1
_HARMLESS_SHARE = 0.005
"""Of its distance: a point that the wrong answer moves by less is as good as right."""


@dataclass(frozen=True)
class Rawness:
    """An answer, and the median row errors behind it. They are NaN if none was measured."""

    raw: bool | None
    """None if the evidence leaves it open, and distances depend on it."""
    as_given_px: float = nan
    rectified_px: float = nan
    settled: bool = True
    """False if the pair showed too little, so that a later one may know better."""

    @property
    def evidence(self) -> str:
        """What the rows showed, in words."""
        if not self.settled:
            return "too few features match to check the rows"
        return (
            f"the rows are {self.as_given_px:.1f} px apart as they come, and "
            f"{self.rectified_px:.1f} px once rectified"
        )


@dataclass(frozen=True)
class _Rows:
    """How well the matches' rows line up under one answer."""

    error: float
    curved: float
    """The part of it that a knock, which gives an offset and a roll, cannot explain."""

    @classmethod
    def of(cls, left: Array, right: Array, width: int) -> "_Rows":
        drop = right[:, 1] - left[:, 1]
        return cls(float(np.median(np.abs(drop))), row_fit(right[:, 0], drop, width)[2])

    def beats(self, other: "_Rows") -> bool:
        clearly = other.error > 2 * self.error + _NOISE_PX
        # A knock can cancel the offset that the wrong answer leaves, but not its curve.
        return clearly and self.curved < 1.3 * other.curved + _NOISE_PX / 4


def judge_rawness(optics: Optics, left: Array, right: Array, expected: bool | None) -> Rawness:
    """Judge a checked pair of the size of `optics`, which describes the raw cameras.

    `expected` is what the source suggests, as a topic's name does. It holds unless the rows
    plainly contradict it. Without it the rows decide.
    """
    if optics.rectified:
        return Rawness(False)
    given = sparse_matches(left, right, -np.inf)
    found = _judged(optics, given, left.shape[1], expected)
    if found.raw is None or (not found.settled and expected is not True):
        # A repeating pattern matches only along its rows, so each answer gets to find matches.
        rectified = sparse_matches(optics.rectifiers[0](left), optics.rectifiers[1](right), -np.inf)
        more = [optics.to_raw(side, pixels) for side, pixels in enumerate(rectified)]
        pooled = np.vstack([given[0], more[0]]), np.vstack([given[1], more[1]])
        found = _judged(optics, pooled, left.shape[1], expected)
    return Rawness(True) if found.raw is None and _harmless(optics) else found


def rig_of_images(rig: StereoRig, left: Array, right: Array) -> StereoRig:
    """A rig that has a size, or its stated rectified form if the checked pair plainly shows it."""
    if rig.infos is None or (optics := Optics(rig)).rectified:
        return rig
    return rig if judge_rawness(optics, left, right, True).raw else rig.rectified()


def _judged(
    optics: Optics, given: tuple[Array, Array], width: int, expected: bool | None
) -> Rawness:
    left, right = (optics.to_rectified(side, pixels) for side, pixels in enumerate(given))
    reached = np.isfinite(left + right).all(axis=1)
    if reached.sum() < MIN_MATCHES:
        return Rawness(expected, settled=False)
    rows = {
        False: _Rows.of(given[0][reached], given[1][reached], width),
        True: _Rows.of(left[reached], right[reached], width),
    }
    answer, unit = expected, pixel_unit(width)
    for raw in (False, True):
        own, other = rows[raw], rows[not raw]
        if expected is None:
            enough = own.error < CORRECTABLE_PX * unit
        else:
            enough = own.error < WARNING_PX * unit and other.error > 1.5 * WARNING_PX * unit
        if enough and own.beats(other):
            answer = raw
    return Rawness(answer, rows[False].error, rows[True].error)


def _harmless(optics: Optics) -> bool:
    """Whether both answers put the points of a fairly far wall in the same places."""
    assert optics.rig.size
    camera, (width, height) = optics.projection, optics.rig.size
    left = np.mgrid[0.1:0.9:5j, 0.1:0.9:5j].reshape(2, -1).T * (width, height)
    right = left - (camera.infinity_shift + width / 50, 0)

    def points(left: Array, right: Array) -> Array:
        rays = np.column_stack([left, np.ones(len(left))]) @ np.linalg.inv(camera.matrix).T
        return rays / (left[:, :1] - right[:, :1] - camera.infinity_shift)

    as_given = points(left, right)
    as_raw = points(optics.to_rectified(0, left), optics.to_rectified(1, right)) @ optics.rotation
    moved = np.linalg.norm(as_raw - as_given, axis=1) / np.linalg.norm(as_given, axis=1)
    return bool((moved < _HARMLESS_SHARE).all())
