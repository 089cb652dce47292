"""The homography between two views of a plane, with no starting guess."""

from dataclasses import dataclass

import numpy as np

from sav_ros.errors import InputError
from sav_ros.images import Array, checked, size_text, to_grey
from sav_ros.matching.planar.features import candidate_matches
from sav_ros.matching.planar.homography import consensus, standard_error
from sav_ros.matching.planar.refinement import (
    FINE_ROUNDS,
    ROUGH_ROUNDS,
    Alignment,
    overlap,
    refined,
)
from sav_ros.matching.warping import corners, mapped

MIN_SIDE = 64

# Shares of the overlap's patches that agree: enough to end the search, and the least accepted.
_CONVINCING = 0.5
_ACCEPTABLE = 0.15


class RegistrationError(InputError):
    """Two images show no plane in common that can be found."""


@dataclass(frozen=True)
class Registration:
    """Where a plane of the fixed image lies in the moving image."""

    homography: Array
    """3 x 3, fixed pixels -> moving pixels. The third term is positive for points in view."""
    corners: Array
    """4 x 2: the fixed image's outer corners in the moving one, clockwise from the top left.
    NaN for a corner behind the moving camera."""
    fixed_points: Array
    """N x 2 pixels: the inliers, which are the centres of aligned patches."""
    moving_points: Array
    """N x 2 pixels: where each inlier was found."""
    residual_px: float
    """RMS distance of the inliers from the homography, in moving pixels."""
    error_px: float
    """Estimated mean error of the homography over the overlap, in moving pixels."""

    @property
    def inliers(self) -> int:
        """How many patches agree with the homography."""
        return len(self.fixed_points)


def register_planar(fixed: Array, moving: Array) -> Registration:
    """Register two uint8 images, grey or RGB, of any sizes. Raises `RegistrationError`."""
    fixed, moving = _grey(fixed, "fixed"), _grey(moving, "moving")
    rough = _search(fixed, moving)
    # Blur or noise can leave no detail at full size, and then the rough alignment is the better.
    fine = refined(fixed, moving, rough.homography, FINE_ROUNDS)
    best = fine if fine is not None and fine.share > rough.share / 3 else rough
    matrix = best.homography / (abs(best.homography[2, 2]) or 1)
    residuals = mapped(matrix, best.fixed) - best.moving
    return Registration(
        homography=matrix,
        corners=mapped(matrix, corners(fixed.shape)),
        fixed_points=best.fixed,
        moving_points=best.moving,
        residual_px=float(np.sqrt((residuals**2).sum(axis=1).mean())),
        error_px=standard_error(matrix, best.fixed, best.moving, overlap(matrix, fixed, moving)),
    )


def _grey(image: Array, name: str) -> Array:
    image = checked(image, name)
    if min(image.shape[:2]) < MIN_SIDE:
        raise InputError(f"the {name} image is {size_text(image)}; it needs {MIN_SIDE} px a side")
    return to_grey(image)


def _search(fixed: Array, moving: Array) -> Alignment:
    """Features propose a homography, and the pixels, which had no say in it, must confirm it."""
    confirmed = []
    for matches in candidate_matches(fixed, moving):
        guess = consensus(matches.fixed, matches.moving, matches.tolerance)
        found = None if guess is None else refined(fixed, moving, guess, ROUGH_ROUNDS)
        if found is not None and found.share >= _CONVINCING:
            return found
        if found is not None and found.share >= _ACCEPTABLE:
            confirmed.append(found)
    if not confirmed:
        raise RegistrationError(
            f"the fixed ({size_text(fixed)}) and moving ({size_text(moving)}) images show no plane "
            f"in common: no homography from {len(matches.fixed)} feature matches fits their pixels"
        )
    return max(confirmed, key=lambda found: len(found.fixed))
