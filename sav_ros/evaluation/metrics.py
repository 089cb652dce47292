"""One frame's figures. Each is named in `figures.FIGURES`, and left out if no pixel counts."""

from dataclasses import dataclass

import cv2
import numpy as np

from sav_ros.evaluation.figures import DEPTH_BANDS, band_name
from sav_ros.images import Array
from sav_ros.stereo.holes import fill_rows

Figures = dict[str, float]
_STILL_LEVELS = 3


@dataclass(frozen=True)
class Estimate:
    """A method's result: H x W float32 disparity with no holes, and the pixels that it keeps."""

    disparity: Array
    valid: Array

    @classmethod
    def filled(cls, sparse: Array) -> "Estimate":
        """From a map with NaN holes. Each hole takes the farther of the values beside it."""
        valid, dense = np.isfinite(sparse), np.empty_like(sparse)
        fill_rows(np.nan_to_num(sparse), valid, dense, np.empty_like(sparse))
        return cls(dense, valid)

    def sized_like(self, image: Array) -> "Estimate":
        """In the pixels of a scaled copy of its image."""
        if image.shape[:2] == self.valid.shape:
            return self
        disparity, valid = (
            cv2.resize(each, image.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
            for each in (self.disparity, self.valid.view(np.uint8))
        )
        return Estimate(disparity * np.float32(image.shape[1] / self.valid.shape[1]), valid > 0)


def errors(found: Estimate, truth: Array) -> Figures:
    """Against a disparity that is NaN where it is unknown."""
    error, known = np.abs(found.disparity - truth), np.isfinite(truth)
    maps = {"epe": error, **{f"bad{limit}": error > limit for limit in (1, 2, 3)}}
    maps["d1"] = maps["bad3"] & (error > 0.05 * np.abs(truth))
    return _means(maps, known, found.valid)


def is_copy(found: Estimate, truth: Array) -> bool:
    """Whether the truth is this very estimate: the same holes, and the same values once stored."""
    known = np.isfinite(truth)
    if not known.any() or np.count_nonzero(known != found.valid) > known.size / 100:
        return False
    true = truth[known]
    return bool(np.ptp(true) > 0 and np.mean(np.abs(found.disparity[known] - true) < 0.005) > 0.99)


def temporal_errors(
    before: Estimate, found: Estimate, truth_before: Array, truth: Array
) -> Figures:
    """How far each pixel's change between two frames is from the true change."""
    change, true_change = found.disparity - before.disparity, truth - truth_before
    error, known, kept = np.abs(change - true_change), np.isfinite(true_change), found.valid
    maps = {"tepe": error, "temporal_bad1": error > 1, "temporal_bad3": error > 3}
    theirs, kept = np.abs(np.abs(change) - np.abs(true_change)), kept & before.valid
    return _means(maps, known, kept) | _means({"tepe_authors": theirs}, theirs > 0, kept)


def depth_errors(found: Estimate, truth: Array, focal_baseline: float) -> Figures:
    """The median of |Z - true Z| / true Z in each band of true Z, given fx * baseline."""
    counted = found.valid & (found.disparity > 0) & (truth > 0)
    true = truth[counted]
    depth, share = focal_baseline / true, np.abs(true / found.disparity[counted] - 1)
    bands = {band_name(a, b): share[(depth >= a) & (depth < b)] for a, b in DEPTH_BANDS}
    return {name: 100 * float(np.median(each)) for name, each in bands.items() if len(each)}


def photometric_errors(found: Estimate, left: Array, right: Array, shift: float) -> Figures:
    """Between the grey left image and the right one, moved by disparity plus infinity's `shift`."""
    height, width = left.shape
    x = np.arange(width, dtype=np.float32) - np.float32(shift) - found.disparity
    y = np.repeat(np.arange(height, dtype=np.float32)[:, None], width, axis=1)
    moved = cv2.remap(right, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    maps = {"photometric": cv2.absdiff(left, moved)}
    return _means(maps, np.ones_like(found.valid), found.valid)


def still_pixels(before: Array, grey: Array) -> Array:
    """Where two grey frames differ by no more than noise, over 9 x 9 pixels and 15 x 15 around."""
    a, b = (cv2.blur(each, (3, 3)) for each in (before, grey))
    change = cv2.blur(cv2.absdiff(a, b), (9, 9))
    return cv2.dilate(change, np.ones((15, 15), np.uint8)) < _STILL_LEVELS


def flicker(before: Estimate, found: Estimate, still: Array) -> Figures:
    """The mean change of disparity at `still` pixels, if they are a twentieth of the image."""
    if np.count_nonzero(still) < still.size / 20:
        return {}
    return {"flicker": _mean(cv2.absdiff(before.disparity, found.disparity), still)}


def _means(maps: dict[str, Array], known: Array, kept: Array) -> Figures:
    masks = {"": known, "_kept": known & kept}
    return {
        name + suffix: _mean(values, mask)
        for suffix, mask in masks.items()
        if mask.any()
        for name, values in maps.items()
    }


def _mean(values: Array, mask: Array) -> float:
    """In percent for a boolean map."""
    if values.dtype == bool:
        return float(100 * np.count_nonzero(values & mask) / np.count_nonzero(mask))
    return cv2.mean(values, mask.view(np.uint8))[0]
