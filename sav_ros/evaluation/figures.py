"""The names and meanings of the figures that `sav eval` reports. This file needs no NumPy."""

from dataclasses import dataclass
from itertools import pairwise
from math import inf

DEPTH_BANDS = tuple(pairwise((0, 1, 2, 5, 10, 20, inf)))
"""Ranges of true Z, in metres."""

NO_DEPTH = 2.0
"""A frame of which a method keeps less than this share, in percent, counts as having no depth."""


@dataclass(frozen=True)
class Figure:
    """How a figure is shown."""

    label: str
    unit: str
    group: str


def band_name(near: float, far: float) -> str:
    """The figure of one of `DEPTH_BANDS`."""
    return f"depth_error_{near}_{far}"


ALL_PIXELS = "Against truth, all pixels"
_ERRORS = {
    "epe": ("EPE", "px"),
    "bad1": ("bad-1", "%"),
    "bad2": ("bad-2", "%"),
    "bad3": ("bad-3", "%"),
    "d1": ("D1", "%"),
}
_OVER_TIME = {
    "tepe": ("TEPE", "px"),
    "tepe_authors": ("TEPE, authors' form", "px"),
    "temporal_bad1": ("temporal bad-1", "%"),
    "temporal_bad3": ("temporal bad-3", "%"),
}
FIGURES = {
    **{name: Figure(*each, ALL_PIXELS) for name, each in _ERRORS.items()},
    **{name: Figure(*each, ALL_PIXELS) for name, each in _OVER_TIME.items()},
    **{f"{n}_kept": Figure(*each, "Against truth, kept pixels") for n, each in _ERRORS.items()},
    **{f"{n}_kept": Figure(*each, "Against truth, kept pixels") for n, each in _OVER_TIME.items()},
    **{
        band_name(near, far): Figure(
            f"{near} to {far} m" if far < inf else f"over {near} m",
            "% of Z",
            "Median depth error by range, kept pixels",
        )
        for near, far in DEPTH_BANDS
    },
    "density": Figure("density", "%", "Without truth"),
    "inconsistency": Figure("inconsistency", "points", "Without truth"),
    "contradicted": Figure("contradicted by other views", "%", "Without truth"),
    "mismatched": Figure("unlike the right image", "%", "Without truth"),
    "wobble": Figure("wobble of tracked points", "px", "Without truth"),
    "flicker": Figure("flicker where the image is still", "px", "Without truth"),
    "photometric": Figure("photometric error, all pixels", "grey levels", "Without truth"),
    "photometric_kept": Figure("photometric error, kept pixels", "grey levels", "Without truth"),
    "milliseconds": Figure("time a frame", "ms", "Without truth"),
}
