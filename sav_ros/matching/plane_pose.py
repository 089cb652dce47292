"""The metric pose of a flat picture, such as a poster or a docking plate, seen by a stereo rig."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from sav_ros.geometry.rectification import Optics
from sav_ros.geometry.rig import StereoRig
from sav_ros.images import Array, checked, to_grey
from sav_ros.matching.planar import Registration, RegistrationError, register_planar
from sav_ros.matching.planar.disparity_plane import (
    PATCHES_PER_ERROR,
    SHARED_ERROR_PX,
    disparity_plane,
)
from sav_ros.matching.rig_health.rawness import rig_of_images
from sav_ros.matching.warping import corners, homogeneous, mapped

_MIN_DISPARITY_PX = 1.0
_MAX_SKEW_DEG = 10
# The rigid fit has 4 fewer freedoms than the measurements; chance passes this once in 1,000.
_MAX_CHI_SQUARE = 18.5


@dataclass(frozen=True)
class PlanePose:
    """A picture's place in the rig's left camera frame: X = rotation @ X_picture + position.

    The picture's frame is at its centre, x to its right, y down it and z into it, so a picture
    that faces the camera upright has the identity rotation.
    """

    registration: Registration
    """From the reference to the rectified left image, which for a rectified rig is `left`."""
    corners: Array
    """4 x 2 pixels of `left`, clockwise from the picture's top left; NaN if the lens has none."""
    corners_xyz: Array
    """4 x 3 metres."""
    position: Array
    """3, metres."""
    rotation: Array
    """3 x 3."""
    size: tuple[float, float]
    """The picture's width and height in metres."""
    range_error: float
    """Standard error of the position in metres, from matching alone: not from the calibration."""
    angle_error_deg: float
    """Standard error of the rotation, likewise."""

    @property
    def homography(self) -> Array:
        """3 x 3, reference pixels -> rectified left pixels."""
        return self.registration.homography


def locate_plane(rig: StereoRig, left: Array, right: Array, reference: Array) -> PlanePose:
    """Find `reference`, a face-on picture of unknown size, in a pair of the rig's own images.

    Raises `RegistrationError` unless both cameras see it, and at one distance only.
    """
    views = to_grey(checked(left, "left")), to_grey(checked(right, "right"))
    reference = checked(reference, "reference")
    rig = rig_of_images(rig.for_size((left.shape[1], left.shape[0])), *views)
    optics = Optics(rig)
    left, right = (rectify(view) for rectify, view in zip(optics.rectifiers, views, strict=True))
    camera = optics.projection
    found = register_planar(reference, left)
    plane, errors = disparity_plane(left, right, found.moving_points, camera.infinity_shift)
    if (disparity := (homogeneous(found.moving_points) @ plane).min()) < _MIN_DISPARITY_PX:
        raise RegistrationError(f"the picture is too far for stereo: disparity {disparity:.1f} px")

    outline = corners(reference.shape)
    centre = outline.mean(axis=0)
    evidence = _Evidence(found, centre, camera.matrix, camera.fx * rig.baseline, plane, errors)
    placements = evidence.from_stereo()
    if (skew := _skew_deg(placements[0])) > _MAX_SKEW_DEG:
        raise RegistrationError(
            f"the picture's corners come out {skew:.0f} degrees from square: the reference is not "
            "a face-on view, or the rig is not calibrated"
        )
    placements = evidence.as_rigid(placements[0]) or placements
    axes, *others = (placement @ optics.rotation for placement in placements)
    rotation = _rotation(axes)
    turns = Rotation.from_matrix([rotation.T @ _rotation(other) for other in others]).magnitude()
    corners_xyz = homogeneous(outline - centre) @ axes
    width, height = np.linalg.norm(axes[:2], axis=1) * reference.shape[1::-1]
    return PlanePose(
        registration=found,
        corners=rig.left.project(corners_xyz),
        corners_xyz=corners_xyz,
        position=axes[2],
        rotation=rotation,
        size=(float(width), float(height)),
        range_error=float(np.linalg.norm([other[2] - axes[2] for other in others])),
        angle_error_deg=float(np.degrees(np.linalg.norm(turns))),
    )


@dataclass(frozen=True)
class _Evidence:
    """What was measured, in the rectified left camera, and two ways to place the picture by it.

    A placement is 3 x 3, in metres: a reference pixel's step across, its step down, and the
    picture's centre. Each way gives the best one, then one for each independent standard error.
    """

    found: Registration
    centre: Array
    camera: Array
    focal_baseline: float
    plane: Array
    plane_errors: Array

    def from_stereo(self) -> list[Array]:
        """Where the left camera's rays meet the plane that stereo measured."""
        pixels = homogeneous(mapped(self.found.homography, self.found.fixed_points))
        rays = self.focal_baseline * pixels @ np.linalg.inv(self.camera).T
        on_picture = np.linalg.pinv(homogeneous(self.found.fixed_points - self.centre))
        planes = [self.plane, *(self.plane + self.plane_errors)]
        return [on_picture @ (rays / (pixels @ plane)[:, None]) for plane in planes]

    def as_rigid(self, start: Array) -> list[Array] | None:
        """Use the picture's foreshortening too, which tells a far picture's tilt better.

        None if stereo disagrees, as it does when the reference is stretched or not quite face-on.
        """
        rotation, pitch = _rotation(start), np.linalg.norm(start[:2], axis=1).mean()

        def placed(state: Array) -> Array:
            turned = rotation @ Rotation.from_rotvec(state[:3]).as_matrix()
            return np.vstack([pitch * np.exp(state[3]) * turned.T[:2], start[2] + state[4:]])

        scatter = self.found.residual_px / np.sqrt(2)
        noise = max(scatter, SHARED_ERROR_PX) * np.sqrt(PATCHES_PER_ERROR)
        fit = least_squares(
            lambda state: self._misfit(placed(state), noise), np.zeros(7), method="lm"
        )
        unavoidable = self.found.inliers * (self.found.residual_px / noise) ** 2
        if not 2 * fit.cost - unavoidable < _MAX_CHI_SQUARE:
            return None
        _, strengths, directions = np.linalg.svd(fit.jac, False)
        return [placed(near) for near in (fit.x, *(fit.x + directions / strengths[:, None]))]

    def _misfit(self, placement: Array, noise: float) -> Array:
        """How far a placement is from each left pixel and from the plane, in standard errors."""
        to_pixels = self.camera @ placement.T
        pixels = homogeneous(self.found.fixed_points - self.centre) @ to_pixels.T
        in_left = pixels[:, :2] / pixels[:, 2:] - self.found.moving_points
        plane = self.focal_baseline * np.linalg.inv(to_pixels)[2]
        in_stereo = np.linalg.solve(self.plane_errors.T, plane - self.plane)
        return np.concatenate([in_left.ravel() / noise, in_stereo])


def _directions(placement: Array) -> Array:
    return placement[:2] / np.linalg.norm(placement[:2], axis=1, keepdims=True)


def _skew_deg(placement: Array) -> float:
    across, down = _directions(placement)
    return float(abs(np.degrees(np.arcsin(across @ down))))


def _rotation(placement: Array) -> Array:
    """The rotation whose x and y are nearest to the placement's across and down."""
    u, _, vt = np.linalg.svd(_directions(placement), False)
    x, y = u @ vt
    return np.column_stack([x, y, np.cross(x, y)])
