"""What each calibration format means. The format is told from a file's fields."""

from pathlib import Path

from sav_ros.errors import CalibrationError
from sav_ros.geometry.calibration_files import Document, files_in, read_document
from sav_ros.geometry.calibration_formats.boofcv import read_boofcv
from sav_ros.geometry.calibration_formats.datasets import read_kitti, read_middlebury
from sav_ros.geometry.calibration_formats.names import has_role
from sav_ros.geometry.calibration_formats.roles import NoCamerasError, read_by_role
from sav_ros.geometry.calibration_formats.ros import read_cameras, read_ost
from sav_ros.geometry.calibration_formats.slam import (
    read_euroc,
    read_kalibr,
    read_orb_slam,
    read_vins,
)
from sav_ros.geometry.calibration_formats.stated import CameraNumbers, Stated
from sav_ros.geometry.calibration_formats.zed import read_zed

# Formats with a file for each camera, and the fields that such a file has.
_FILE_A_CAMERA = (
    ({"camera_matrix", "projection_matrix"}, read_cameras),
    ({"k", "d", "p"}, read_cameras),
    ({"t_bs"}, read_euroc),
)


def read_calibration(paths: list[Path], cameras: CameraNumbers) -> list[Stated]:
    """One file, two files or a folder: a rig for each image size that is calibrated."""
    files = files_in(paths[0]) if len(paths) == 1 and paths[0].is_dir() else paths
    documents = [read_document(file) for file in files]
    merged = {key: value for document in documents for key, value in document.items()}
    for marks, read in _FILE_A_CAMERA:
        if merged.keys() >= marks:
            if len(documents) != 2:
                raise CalibrationError("this describes one camera; give the left and right files")
            return [read(*documents)]
    if "camera matrix" in merged:
        return [read_ost(documents)]
    if "cam0_calib" in merged:
        return [read_vins(merged, files[0].parent)]
    return _of_both_cameras(merged, cameras)


def _of_both_cameras(document: Document, cameras: CameraNumbers) -> list[Stated]:
    names, cam0 = document.keys(), document.get("cam0")
    if "righttoleft" in names:
        return [read_boofcv(document)]
    if names & {"camera.fx", "camera.type"}:
        return [read_orb_slam(document)]
    if any(name.startswith("left_cam_") and name.endswith(".fx") for name in names):
        return read_zed(document)
    if names & {"p_rect_00", "p_rect_02"} or (names & {"p0", "p3"} and not names & {"t", "r1"}):
        return read_kitti(document, cameras)
    if isinstance(cam0, dict) and "intrinsics" in cam0 and not has_role(document, "translation"):
        return [read_kalibr(document, cameras)]
    if isinstance(cam0, list) and "baseline" in names:
        return [read_middlebury(document)]
    try:
        return [read_by_role(document, cameras)]
    except NoCamerasError:
        raise CalibrationError(
            "no field describes a left or a right camera, as K_left or M1 would, and this is not "
            "a stereo calibration from ROS, Kalibr, OpenVINS, EuRoC, ORB-SLAM, VINS-Fusion, KITTI, "
            f"ZED, Middlebury or BoofCV; its fields are {list(names)[:8]}"
        ) from None
