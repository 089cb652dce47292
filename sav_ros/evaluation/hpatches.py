"""The HPatches registration protocol: each viewpoint sequence's first image against its last."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from scipy.stats import bootstrap

from sav_ros.errors import InputError, SettingsError
from sav_ros.evaluation.peak_memory import peak_memory, restart_peak_memory
from sav_ros.evaluation.sequences import find_sequences, pair_in
from sav_ros.images import Array, read_images, to_grey
from sav_ros.matching.planar import RegistrationError, register_planar
from sav_ros.matching.warping import grid, inside

FeatureMatcher = Callable[[Array, Array], tuple[Array, Array]]
"""From the fixed and moving images (uint8, grey or RGB) to N x 2 matched pixels in each."""
_Method = Callable[[Array, Array], Array | None]

FIGURES = ("tre_px", "rtre", "sd_log_j", "folds", "seconds", "memory_mb")


@dataclass(frozen=True)
class PairScore:
    """One method on one pair, over the 10 x 10 grid points that the truth keeps in view."""

    sequence: str
    failed: bool  # the method gave no homography, and is scored as no registration
    tre_px: float  # mean distance from the truth, in the moving image
    rtre: float  # tre_px over the fixed image's diagonal
    sd_log_j: float  # standard deviation of the log of the Jacobian's determinant
    folds: float  # share of points where that determinant is not positive
    seconds: float
    memory_mb: float  # peak growth of resident memory; NaN where the system does not tell


@dataclass(frozen=True)
class Interval:
    """A mean over pairs and its 95% bootstrap interval, which is NaN for a single pair."""

    mean: float
    low: float
    high: float


@dataclass(frozen=True)
class MethodScore:
    """One method on every pair. `summary` has an interval for each name in `FIGURES`."""

    name: str
    pairs: tuple[PairScore, ...]
    summary: Mapping[str, Interval]

    @property
    def failures(self) -> int:
        """On how many pairs the method gave no homography."""
        return sum(pair.failed for pair in self.pairs)


@dataclass(frozen=True)
class HPatchesScores:
    """sav_ros, any given matchers, plain SIFT and no registration, in that order."""

    methods: tuple[MethodScore, ...]
    sequences: tuple[str, ...]
    skipped: tuple[str, ...]  # sequences left out because they are not viewpoint sequences


def score_hpatches(
    folder: str | Path,
    matchers: Mapping[str, FeatureMatcher] | None = None,
    progress: Callable[[str], object] | None = None,
) -> HPatchesScores:
    """Score the `v_*` sequences in `folder`, or all of them if none is named so.

    Each of `matchers` gets the same robust fit as plain SIFT. `progress` is called with each
    sequence's name once it is scored.
    """
    found = find_sequences(folder)
    if not found:
        raise InputError(f"{folder} holds no HPatches sequence: no folder with 1.ppm and H_1_6")
    sequences = [path for path in found if path.name.lower().startswith("v_")] or found
    methods = _methods(matchers or {})
    # Every file is found and every truth read before the slow part.
    pairs = [pair_in(path) for path in sequences]
    scores: dict[str, list[PairScore]] = {name: [] for name in methods}
    for sequence, (pictures, truth) in zip(sequences, pairs, strict=True):
        fixed, moving = read_images(*pictures)
        for name, method in methods.items():
            scores[name].append(_score(sequence.name, method, fixed, moving, truth))
        if progress:
            progress(sequence.name)
    return HPatchesScores(
        tuple(MethodScore(name, tuple(rows), _summary(rows)) for name, rows in scores.items()),
        tuple(path.name for path in sequences),
        tuple(path.name for path in found if path not in sequences),
    )


def plain_sift(fixed: Array, moving: Array) -> tuple[Array, Array]:
    """The baseline `FeatureMatcher`: OpenCV's SIFT as it comes, with a 0.8 ratio test."""
    (keys_a, a), (keys_b, b) = (
        cv2.SIFT.create().detectAndCompute(to_grey(image), None) for image in (fixed, moving)
    )
    pairs = cv2.BFMatcher().knnMatch(a, b, k=2) if keys_a and len(keys_b) > 1 else ()
    good = [best for best, second in pairs if best.distance < 0.8 * second.distance]
    points = np.reshape([(keys_a[m.queryIdx].pt, keys_b[m.trainIdx].pt) for m in good], (-1, 2, 2))
    return points[:, 0], points[:, 1]


def _methods(matchers: Mapping[str, FeatureMatcher]) -> dict[str, _Method]:
    if taken := {"sav_ros", "SIFT", "no registration"} & set(matchers):
        raise SettingsError(f"a matcher is named {taken.pop()!r}, which is a built-in method")
    matched = {**matchers, "SIFT": plain_sift}
    return {
        "sav_ros": _registered,
        **{name: partial(_fitted, name, matcher) for name, matcher in matched.items()},
        "no registration": lambda fixed, moving: np.eye(3),
    }


def _registered(fixed: Array, moving: Array) -> Array | None:
    try:
        return register_planar(fixed, moving).homography
    except RegistrationError:
        return None


def _fitted(name: str, matcher: FeatureMatcher, fixed: Array, moving: Array) -> Array | None:
    result = matcher(fixed.copy(), moving.copy())
    problem = f"the matcher {name!r} must return two N x 2 arrays of pixels, not {result!r:.120}"
    try:
        points = np.array([np.asarray(side, np.float64) for side in result])
    except (TypeError, ValueError) as error:
        raise InputError(problem) from error
    if points.size == 0:
        return None
    if points.ndim != 3 or points.shape[::2] != (2, 2):
        raise InputError(problem)
    source, target = points[:, np.isfinite(points).all(axis=(0, 2))]
    return cv2.findHomography(source, target, cv2.USAC_MAGSAC, 3)[0] if len(source) > 3 else None


def _score(sequence: str, method: _Method, fixed: Array, moving: Array, truth: Array) -> PairScore:
    points = grid(fixed.shape, 10)
    target = cv2.perspectiveTransform(points[None], truth)[0]
    kept = inside(target, moving.shape) & (np.linalg.det(truth) != 0)
    if not kept.any():
        raise InputError(f"the truth of {sequence} puts none of its first image inside its last")
    points, target = points[kept], target[kept]
    before = restart_peak_memory()
    start = time.perf_counter()
    found = method(fixed, moving)
    seconds = time.perf_counter() - start
    memory = peak_memory() - before
    matrix = np.eye(3) if found is None else found
    tre = np.linalg.norm(cv2.perspectiveTransform(points[None], matrix)[0] - target, axis=1).mean()
    determinant = np.linalg.det(matrix) / (points @ matrix[2, :2] + matrix[2, 2]) ** 3
    return PairScore(
        sequence,
        failed=found is None,
        tre_px=float(tre),
        rtre=float(tre / np.hypot(*fixed.shape[:2])),
        sd_log_j=float(np.log(np.abs(determinant).clip(1e-9)).std()),
        folds=float(np.mean(determinant <= 0)),
        seconds=seconds,
        memory_mb=memory,
    )


def _summary(pairs: list[PairScore]) -> dict[str, Interval]:
    summary = {}
    for figure in FIGURES:
        values = np.array([getattr(pair, figure) for pair in pairs])
        low = high = np.nan
        if len(pairs) > 1 and np.isfinite(values).all():
            options = {"n_resamples": 5000, "method": "percentile", "random_state": 0}
            low, high = bootstrap((values,), np.mean, **options).confidence_interval
        summary[figure] = Interval(float(values.mean()), float(low), float(high))
    return summary
