"""One training example."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from numpy.random import Generator

from sav_ros.images import Array


@dataclass(frozen=True)
class Frame:
    """A rectified pair with its truth. A clip is a run of frames with one search range."""

    left: Array
    right: Array
    truth: Array
    """float32 H x W disparity; NaN where it is unknown."""
    hopeless: Array
    """bool H x W: no match can be found here, so the right confidence is 0."""
    search: tuple[int, int]
    """The range to search, in pixels."""
    stakes: Array | float = 1.0
    """H x W: how many times worse than usual it is to trust an error here."""


Clips = Callable[[Generator, int], Iterator[Frame]]
"""Makes a random clip of that many frames or, for 0, of a length of its own choosing."""
