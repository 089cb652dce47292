"""How good a calibration is: errors on views left out of the fit, coverage, and what to film."""

from contextlib import suppress
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial.distance import pdist

from sav_ros.calibration.fitting import Fit, reaches_corners
from sav_ros.calibration.solvers import solve_rig
from sav_ros.calibration.views import Sighting
from sav_ros.errors import CalibrationError
from sav_ros.geometry.camera import Size
from sav_ros.geometry.rig import StereoRig
from sav_ros.geometry.triangulation import triangulate
from sav_ros.images import Array

FOLDS = 5
GOOD_VIEWS = 15
GOOD_TILT = 15.0  # degrees
GOOD_LENGTH_ERROR = 0.005
GOOD_FOCAL_UNCERTAINTY = 0.005

_COVER_SIDE = 90
_REGIONS = (
    ("top left", "top", "top right"),
    ("left", "middle", "right"),
    ("bottom left", "bottom", "bottom right"),
)


@dataclass(frozen=True)
class LeftOut:
    """Each view, measured with a rig that was fitted without it. NaN where that fit failed."""

    length_errors: Array
    """The median error, as a share, of the lengths that span at least half of the board."""
    row_errors: Array
    """RMS pixels between a corner's rows in the two rectified images."""

    @property
    def length_error(self) -> float:
        """The median over the views."""
        return _median(self.length_errors)

    @property
    def row_error(self) -> float:
        """The median over the views."""
        return _median(self.row_errors)


def left_out_errors(fit: Fit, size: Size) -> LeftOut:
    """By fitting `FOLDS` more rigs, each without its share of the views."""
    errors = np.full((len(fit.views), 2), np.nan)
    for fold in range(FOLDS):
        others = [view for n, view in enumerate(fit.views) if n % FOLDS != fold]
        with suppress(cv2.error, CalibrationError):
            rig = solve_rig(others, (fit.rig.left, fit.rig.right), size, fit.model)
            views = fit.views[fold::FOLDS]
            errors[fold::FOLDS] = [(_length_error(rig, v), _row_error(rig, v)) for v in views]
    return LeftOut(*errors.T)


def _length_error(rig: StereoRig, view: Sighting) -> float:
    true, measured = pdist(view.points), pdist(triangulate(rig, *view.pixels).xyz)
    return _median(np.abs(measured / true - 1)[true >= true.max() / 2])


def _row_error(rig: StereoRig, view: Sighting) -> float:
    sides = zip((rig.left, rig.right), view.pixels, rig.rectifying_rotations, strict=True)
    left, right = (camera.rays(pixels) @ rotation.T for camera, pixels, rotation in sides)
    misses = left[:, 1] / left[:, 2] - right[:, 1] / right[:, 2]
    return float(np.sqrt(np.mean(misses**2)) * rig.left.matrix[1, 1])


def _median(values: Array) -> float:
    known = values[np.isfinite(values)]
    return float(np.median(known)) if len(known) else np.nan


def outline(view: Sighting, side: int) -> Array:
    """K x 2 pixels around the corners that were seen."""
    return cv2.convexHull(view.pixels[side].astype(np.float32)).reshape(-1, 2)


def covered(views: list[Sighting], side: int, size: Size) -> Array:
    """A square mask that stands for one camera's image: true where the board's corners were."""
    mask = np.zeros((_COVER_SIDE, _COVER_SIDE), np.uint8)
    for view in views:
        cv2.fillConvexPoly(mask, (outline(view, side) / size * _COVER_SIDE).astype(np.int32), 1)
    return mask > 0


def tilts(fit: Fit) -> Array:
    """N x 2 degrees: by how much the board's right edge, and its bottom, are the nearer."""
    return np.degrees(np.arcsin(fit.normals[:, :2]))


def advice(fit: Fit, left_out: LeftOut, blurred_share: float, size: Size) -> list[str]:
    """What to film next. Empty if there is nothing to improve."""
    said = []
    if not left_out.length_error <= GOOD_LENGTH_ERROR:
        said.append(
            f"Lengths on left-out views are off by {left_out.length_error:.1%}. Use a flatter "
            "board, bring it closer, or try another `lens`."
        )
    if np.median(fit.errors) > 2 * fit.error_alone + 0.1:
        said.append(
            "Each camera fits much better alone than the pair does, as when they expose at "
            "different moments. Rest the board on something for each view."
        )
    for side, name in enumerate(("left", "right")):
        ninths = (
            covered(fit.views, side, size).reshape(3, -1, 3, _COVER_SIDE // 3).mean(axis=(1, 3))
        )
        if bare := [_REGIONS[y][x] for y, x in np.argwhere(ninths < 0.25)]:
            said.append(
                f"Show the board in these parts of the {name} image, as far as the other camera "
                f"still sees it: {', '.join(bare)}. The lens is only extrapolated there."
            )
    right, bottom = tilts(fit).T
    most = {
        "left": -right.min(),
        "right": right.max(),
        "top": -bottom.min(),
        "bottom": bottom.max(),
    }
    if edges := [edge for edge, degrees in most.items() if degrees < GOOD_TILT]:
        said.append(
            f"Tilt the board by 30 degrees with each of these edges nearer: {', '.join(edges)}."
        )
    if fit.focal_uncertainty > GOOD_FOCAL_UNCERTAINTY:
        said.append(
            f"The focal length, and so each distance, is uncertain by {fit.focal_uncertainty:.1%}. "
            "Add tilted views in which the board fills half of the image."
        )
    if fit.distances.max() < 1.5 * fit.distances.min():
        said.append(
            f"The board was always {fit.distances.min():.2f} to {fit.distances.max():.2f} m away. "
            "Add views at other distances, towards those at which you will measure."
        )
    if not (
        fit.model.fisheye or all(reaches_corners(c, size) for c in (fit.rig.left, fit.rig.right))
    ):
        said.append(
            "The lens model stops short of the image's corners, so nothing is measured there."
        )
    if blurred_share > 0.2:
        said.append(
            f"{blurred_share:.0%} of the views were blurred. Move more slowly, or add light."
        )
    if len(fit.views) < GOOD_VIEWS:
        said.append(f"{len(fit.views)} views were used. Film at least {GOOD_VIEWS} different ones.")
    return said
