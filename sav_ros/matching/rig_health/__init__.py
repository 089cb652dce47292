"""Whether a rectified pair's rows still line up, and whether its images are swapped."""

from dataclasses import dataclass
from enum import Enum
from math import degrees, hypot, isfinite, nan

import cv2
import numpy as np

from sav_ros.errors import InputError
from sav_ros.images import Array, checked_pair
from sav_ros.matching.rig_health.sparse_stereo import sparse_matches

# Limits in pixels, for images up to _BASE_WIDTH wide; they grow in step with wider ones.
_BASE_WIDTH = 1280
_WARNING_PX = 0.5
_RUINOUS_PX = 1.75
_CORRECTABLE_PX = 8.0
_CORRECTED_PX = 1.0
_BEYOND_INFINITY_PX = 2.0

_MIN_MATCHES = 20
_SWAPPED_SHARE = 0.4


class Verdict(Enum):
    """What a reading means for depth. Only `RUINS_MATCHING` is a reason to stop."""

    FINE = "fine"
    TOO_FEW_FEATURES = "too few features"
    NEEDS_CALIBRATING = "needs calibrating"
    RUINS_MATCHING = "ruins matching"


@dataclass(frozen=True)
class RigReading:
    """One look at a rectified pair. The four measures are NaN with too few features."""

    verdict: Verdict
    message: str
    matches: int
    offset_px: float = nan
    """y_right - y_left at the centre of the right image: positive when its content sits lower."""
    roll_deg: float = nan
    """How far the right image's content is turned clockwise about its centre."""
    misalignment_px: float = nan
    """RMS row error over the whole image, from the offset, the roll and the residual."""
    residual_px: float = nan
    """The median row error that offset and roll do not explain, such as a lens's distortion."""
    swapped: bool = False
    """The matches lie beyond infinity, as they do when left and right are exchanged."""
    realign: bool = False
    """Pass right images through `realigned`: the verdict counts on it."""

    @property
    def usable(self) -> bool:
        """Whether depth from this rig may be published."""
        return self.verdict is not Verdict.RUINS_MATCHING


def check_rig(
    left: Array, right: Array, infinity_shift: float = 0.0, correct_rows: bool = False
) -> RigReading:
    """Judge a rectified pair, as it arrives: never pass a right image that is already realigned.

    `infinity_shift` is x_left - x_right of a point at infinity, cx_left - cx_right, in pixels.
    With `correct_rows`, a misalignment that `realigned` can undo is only a warning.
    """
    left, right = checked_pair(left, right)
    if not isfinite(infinity_shift):
        raise InputError(f"the shift of infinity is {infinity_shift}; it must be a finite number")
    width = left.shape[1]
    unit = max(width / _BASE_WIDTH, 1)
    in_left, in_right = sparse_matches(left, right, infinity_shift)
    if len(in_left) < _MIN_MATCHES:
        message = f"too few features to check the rig: {len(in_left)} left-right matches"
        return RigReading(Verdict.TOO_FEW_FEATURES, message, len(in_left))
    drop = in_right[:, 1] - in_left[:, 1]
    offset, slope, residual = _fit_line(in_right[:, 0] - (width - 1) / 2, drop)
    roll = degrees(np.arctan(slope))
    misalignment = hypot(offset, slope * width / np.sqrt(12), residual)

    disparity = in_left[:, 0] - in_right[:, 0] - infinity_shift
    beyond = float(np.mean(disparity < -_BEYOND_INFINITY_PX * unit))
    correctable = misalignment < _CORRECTABLE_PX * unit and residual < _CORRECTED_PX * unit
    # Features bunched in one part of the image can suggest a roll that they do not show.
    seen = float(np.percentile(np.abs(drop), 75))
    ruinous = min(misalignment, seen) > _RUINOUS_PX * unit
    # In a raw pair, infinity is anywhere.
    swapped = beyond > _SWAPPED_SHARE and (correctable or not ruinous)
    amount = f"by {misalignment:.1f} px (offset {offset:+.1f} px, roll {roll:+.2f} degrees)"
    realign = False
    if swapped:
        verdict = Verdict.RUINS_MATCHING
        message = (
            f"the left and right images look swapped: {beyond:.0%} of {len(drop)} matches lie "
            "beyond infinity; exchange them or, if they are right, calibrate the rig again"
        )
    elif min(misalignment, seen) < _WARNING_PX * unit:
        verdict, message = Verdict.FINE, f"the rows line up within {misalignment:.1f} px"
    elif correct_rows and correctable:
        verdict, realign = Verdict.NEEDS_CALIBRATING, True
        message = (
            f"the rows are misaligned {amount} and are being realigned; the rig needs "
            "calibrating, because a horizontal error cannot be seen and would bias depth"
        )
    elif ruinous:
        verdict = Verdict.RUINS_MATCHING
        message = f"the rows do not line up, {amount}, which ruins matching: " + (
            "calibrate the rig again; until then, correct_rows can realign them"
            if correctable
            else "the images are raw, not rectified, or the calibration is not this rig's"
        )
    else:
        verdict = Verdict.NEEDS_CALIBRATING
        message = f"the rows are misaligned {amount}: the rig needs calibrating"
    return RigReading(
        verdict, message, len(drop), offset, roll, misalignment, residual, swapped, realign
    )


def realigned(right: Array, reading: RigReading) -> Array:
    """The right image with the reading's offset and roll undone; itself if there are none."""
    if not isfinite(reading.offset_px):
        return right
    height, width = right.shape[:2]
    matrix = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), -reading.roll_deg, 1)
    matrix[1, 2] += reading.offset_px
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(right, matrix, (width, height), None, flags, cv2.BORDER_REPLICATE)


def _fit_line(x: Array, y: Array) -> tuple[float, float, float]:
    """Offset, slope and median residual of the line that most points follow."""
    i, j = np.random.default_rng(0).integers(len(x), size=(2, 1000))
    apart = np.abs(x[i] - x[j]) > np.ptp(x) / 8
    slope = np.median((y[i] - y[j])[apart] / (x[i] - x[j])[apart]) if apart.any() else 0.0
    offset = np.median(y - slope * x)
    design = np.column_stack([np.ones(len(x)), x])
    for _ in range(5):
        error = np.abs(y - offset - slope * x)
        root_weight = (1 - (error / max(5 * np.median(error), 0.3)) ** 2).clip(0)
        offset, slope = np.linalg.lstsq(design * root_weight[:, None], y * root_weight, None)[0]
    return float(offset), float(slope), float(np.median(np.abs(y - offset - slope * x)))
