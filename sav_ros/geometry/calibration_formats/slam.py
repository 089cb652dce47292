"""Visual odometry's files, all in metres: Kalibr, OpenVINS, EuRoC, ORB-SLAM and VINS-Fusion."""

from pathlib import Path
from typing import Any

import numpy as np

from sav_ros.errors import CalibrationError
from sav_ros.geometry.calibration_files import Document, read_document
from sav_ros.geometry.calibration_formats.roles import read_by_role
from sav_ros.geometry.calibration_formats.stated import (
    TERMS,
    CameraNumbers,
    Intrinsics,
    Posed,
    Stated,
    camera_matrix,
    common_size,
    field,
    named_intrinsics,
    scalar,
    section,
    stated_size,
    transform,
)
from sav_ros.geometry.calibration_formats.unified import from_unified
from sav_ros.geometry.camera import Size, numbers
from sav_ros.images import Array

_inverse = np.linalg.pinv  # A singular transform is then refused as not being a rotation.


def read_euroc(left: Document, right: Document) -> Posed:
    """One sensor.yaml a camera."""
    return _kalibr_rig(left, right, _inverse(transform(right, "T_BS")) @ transform(left, "T_BS"))


def read_kalibr(document: Document, cameras: CameraNumbers) -> Posed:
    """A chain places each camera from the one before it, or from the IMU as OpenVINS does."""
    first, second = cameras or (0, 1)
    if "cam1" not in document:
        raise CalibrationError("this chain describes one camera: it has no cam1")
    left, right = field(document, f"cam{first}"), field(document, f"cam{second}")
    if not any(_has(each, "t_cn_cnm1") for each in (left, right)):
        return _kalibr_rig(left, right, _from_imu(right) @ _inverse(_from_imu(left)))
    from_cam0 = [np.eye(4)]
    for index in range(1, max(first, second) + 1):
        from_cam0.append(transform(field(document, f"cam{index}"), "T_cn_cnm1") @ from_cam0[-1])
    return _kalibr_rig(left, right, from_cam0[second] @ _inverse(from_cam0[first]))


def _has(fields: Any, name: str) -> bool:
    return isinstance(fields, dict) and name in fields


def _from_imu(camera: Document) -> Array:
    field(camera, "T_cn_cnm1", "T_imu_cam", "T_cam_imu")
    if "t_imu_cam" in camera:
        return _inverse(transform(camera, "T_imu_cam"))
    return transform(camera, "T_cam_imu")


def _kalibr_rig(left: Document, right: Document, left_to_right: Array) -> Posed:
    size = common_size(stated_size(left), stated_size(right))
    return _rig(_kalibr_camera(left), _kalibr_camera(right), left_to_right, size)


def _kalibr_camera(fields: Document) -> Intrinsics:
    kind = str(field(fields, "camera_model", default="pinhole")).lower()
    intrinsics, model = field(fields, "intrinsics"), str(field(fields, "distortion_model"))
    terms = field(fields, "distortion_coeffs", "distortion_coefficients")
    if kind == "pinhole":
        return Intrinsics(camera_matrix(*numbers(intrinsics, "intrinsics", 4)), terms, model)
    if kind == "omni" and model.lower() in ("radtan", "none"):
        xi, *rest = numbers(intrinsics, "intrinsics", 5)
        terms = numbers(terms, "the distortion", 4) if len(terms) else np.zeros(4)
        return from_unified(xi, camera_matrix(*rest), terms, stated_size(fields))
    raise CalibrationError(f"camera_model is {kind!r}; only pinhole and omni are supported")


def read_orb_slam(document: Document) -> Stated:
    """ORB-SLAM3's settings, and the older form that it shares with ORB-SLAM2."""
    if "left.k" in document:
        sided = {
            key: value for key, value in document.items() if key.startswith(("left.", "right."))
        }
        return read_by_role(sided, None, "plumb_bob")._replace(units="m")
    shared = section(document, "camera.")
    kind, size = str(shared.get("type", "pinhole")), stated_size(shared)
    model = "" if kind.lower() == "rectified" else kind
    left = named_intrinsics(section(document, "camera1.") or shared, model)
    for name in "Stereo.T_c1_c2", "Tlr":
        if name.lower() in document and model:
            right = named_intrinsics(section(document, "camera2."), model)
            return _rig(left, right, _inverse(transform(document, name)), size)
    # An RGB-D camera's file has a baseline too, which no pair of its images has.
    depth_camera = document.keys() & {"depthmapfactor", "rgbd.depthmapfactor"}
    no_baseline = not document.keys() & {"stereo.b", "camera.bf"}
    if depth_camera or no_baseline or (model and any(left.distortion)):
        raise CalibrationError("these ORB-SLAM settings describe one camera, not a stereo pair")
    baseline = scalar(document, "Stereo.b", "Camera.bf")
    if "stereo.b" not in document:
        baseline /= left.matrix[0, 0] or 1
    camera = Intrinsics(left.matrix)
    return Posed(camera, camera, np.eye(3), [-baseline, 0, 0], size, "m")


def read_vins(document: Document, folder: Path) -> Posed:
    """A configuration, which names a file for each camera in its own `folder`."""
    if scalar(document, "num_of_cam", default=2) < 2:
        raise CalibrationError("this configuration describes one camera: num_of_cam is under 2")
    left, right = (read_document(folder / str(field(document, f"cam{n}_calib"))) for n in "01")
    pose = _inverse(transform(document, "body_T_cam1")) @ transform(document, "body_T_cam0")
    size = common_size(stated_size(left), stated_size(right))
    return _rig(_vins_camera(left), _vins_camera(right), pose, size)


def _vins_camera(fields: Document) -> Intrinsics:
    def projection(*names: str) -> list[float]:
        return [scalar(field(fields, "projection_parameters"), name) for name in names]

    kind = str(field(fields, "model_type")).upper()
    if kind == "KANNALA_BRANDT":
        matrix = camera_matrix(*projection("mu", "mv", "u0", "v0"))
        return Intrinsics(matrix, projection("k2", "k3", "k4", "k5"), "equidistant")
    if kind not in ("PINHOLE", "PINHOLE_FULL", "MEI"):
        raise CalibrationError(f"model_type is {kind}; it must be PINHOLE, KANNALA_BRANDT or MEI")
    terms = [scalar(field(fields, "distortion_parameters"), name, default=0) for name in TERMS]
    if kind == "MEI":
        xi = scalar(field(fields, "mirror_parameters"), "xi")
        matrix = camera_matrix(*projection("gamma1", "gamma2", "u0", "v0"))
        return from_unified(xi, matrix, np.array(terms[:4]), stated_size(fields))
    return Intrinsics(camera_matrix(*projection("fx", "fy", "cx", "cy")), terms)


def _rig(left: Intrinsics, right: Intrinsics, left_to_right: Array, size: Size | None) -> Posed:
    return Posed(left, right, left_to_right[:3, :3], left_to_right[:3, 3], size, "m")
