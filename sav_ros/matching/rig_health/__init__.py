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
WARNING_PX = 0.5
_RUINOUS_PX = 1.75
CORRECTABLE_PX = 8.0
_CORRECTED_PX = 1.0
_BEYOND_INFINITY_PX = 2.0
_FIT_SCALE_PX = 0.1

MIN_MATCHES = 20
_SWAPPED_SHARE = 0.4


class Verdict(Enum):
    """What a reading means for depth. The last three stop it. A stream alone shows the last two."""

    FINE = "fine"
    TOO_FEW_FEATURES = "too few features"
    NEEDS_CALIBRATING = "needs calibrating"
    RUINS_MATCHING = "ruins matching"
    FROZEN = "frozen"
    DUPLICATED = "duplicated"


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
        return self.verdict not in (Verdict.RUINS_MATCHING, Verdict.FROZEN, Verdict.DUPLICATED)


def check_rig(
    left: Array, right: Array, infinity_shift: float = 0.0, correct_rows: bool = False
) -> RigReading:
    """Judge a rectified pair, as it arrives: never pass a right image that is already realigned.

    `infinity_shift` is x_left - x_right of a point at infinity, cx_left - cx_right, in pixels.
    A slight misalignment that `realigned` can undo sets `realign`. With `correct_rows`, so does
    one that would ruin matching, and it is then only a warning.
    """
    left, right = checked_pair(left, right)
    if not isfinite(infinity_shift):
        raise InputError(f"the shift of infinity is {infinity_shift}; it must be a finite number")
    width = left.shape[1]
    unit = pixel_unit(width)
    in_left, in_right = sparse_matches(left, right, infinity_shift)
    if len(in_left) < MIN_MATCHES:
        message = f"too few features to check the rig: {len(in_left)} left-right matches"
        return RigReading(Verdict.TOO_FEW_FEATURES, message, len(in_left))
    drop = in_right[:, 1] - in_left[:, 1]
    offset, slope, residual = row_fit(in_right[:, 0], drop, width)
    roll = degrees(np.arctan(slope))
    misalignment = hypot(offset, slope * width / np.sqrt(12), residual)

    disparity = in_left[:, 0] - in_right[:, 0] - infinity_shift
    beyond = float(np.mean(disparity < -_BEYOND_INFINITY_PX * unit))
    correctable = misalignment < CORRECTABLE_PX * unit and residual < _CORRECTED_PX * unit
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
    elif min(misalignment, seen) < WARNING_PX * unit:
        verdict, message = Verdict.FINE, f"the rows line up within {misalignment:.1f} px"
    elif correctable and (correct_rows if ruinous else residual < seen / 2):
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


def pixel_unit(width: int) -> float:
    """What the limits in pixels are multiplied by, for images of this width."""
    return max(width / _BASE_WIDTH, 1)


def row_fit(x: Array, drop: Array, width: int) -> tuple[float, float, float]:
    """The line that most row errors follow along x: its middle value, slope and median residual."""
    x = x - (width - 1) / 2
    offset, slope = np.median(drop), 0.0
    # A roll that was read from one narrow part of the image would harm the rest.
    if np.ptp(np.percentile(x, [5, 95])) > width / 5:
        points = np.column_stack([x, drop]).astype(np.float32)
        dx, dy, x0, y0 = cv2.fitLine(points, cv2.DIST_HUBER, _FIT_SCALE_PX, 1e-3, 1e-5).ravel()
        slope = float(dy / dx)
        offset = y0 - slope * x0
    return float(offset), float(slope), float(np.median(np.abs(drop - offset - slope * x)))
