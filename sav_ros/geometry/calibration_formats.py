"""What each calibration format means: from a parsed file to a `StereoRig`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from sav_ros.errors import CalibrationError
from sav_ros.geometry.calibration_files import Document, files_in, read_document
from sav_ros.geometry.camera import Camera, CameraInfo, Size, checked_size, numbers
from sav_ros.geometry.rig import StereoRig
from sav_ros.images import Array

_ZED_SIZES = {"hd": (1280, 720), "2k": (2208, 1242), "fhd": (1920, 1080), "vga": (672, 376)}
_TERMS = ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6")


@dataclass(frozen=True)
class Choices:
    """What the user says about a file. See `StereoRig.load`."""

    units: str | None
    baseline: float | None
    cameras: tuple[int, int] | None

    def rig(self, left: Camera, right: Camera, *pose_and_size: Any, units: str = "") -> StereoRig:
        """From R, T and the size. `units` are the format's own, where it fixes them."""
        return StereoRig.from_cameras(
            left, right, *pose_and_size, units=units or self.units, baseline=self.baseline
        )

    def ros_rig(self, left: CameraInfo, right: CameraInfo, units: str = "") -> StereoRig:
        """As `rig`, from two CameraInfo."""
        return StereoRig.from_camera_infos(
            left, right, units=units or self.units, baseline=self.baseline
        )


def read_rig(paths: list[Path], choices: Choices) -> StereoRig:
    """Read one file, two files or a folder. Errors start with the paths."""
    try:
        files = files_in(paths[0]) if len(paths) == 1 and paths[0].is_dir() else paths
        return _recognised([read_document(file) for file in files], choices)
    except CalibrationError as error:
        raise CalibrationError(f"{' and '.join(map(str, paths))}: {error}") from error


def _recognised(documents: list[Document], choices: Choices) -> StereoRig:
    merged = {key: value for document in documents for key, value in document.items()}
    for marks, read_pair in _FILE_A_CAMERA:
        if merged.keys() >= marks:
            if len(documents) != 2:
                raise CalibrationError("this describes one camera; give the left and right files")
            return read_pair(documents[0], documents[1], choices)
    if "camera matrix" in merged:
        return _ost(documents, choices)
    for marks, read in _FILE_A_RIG:
        if merged.keys() & marks:
            return read(merged, choices)
    raise CalibrationError(
        "this is not a stereo calibration from ROS, OpenCV, VIAME, Kalibr, EuRoC, KITTI, ZED, "
        f"Middlebury or BoofCV; its fields are {list(merged)[:8]}"
    )


def _field(document: Any, *names: str, default: Any = None) -> Any:
    """The first of these fields that is there."""
    for name in names:
        if isinstance(document, dict) and name.lower() in document:
            return document[name.lower()]
    if default is None:
        raise CalibrationError(f"the field {' or '.join(names)} is missing")
    return default


def _number(document: Any, name: str, default: float | None = None) -> float:
    return float(numbers(_field(document, name, default=default), name))


def _matrix(fx: float, fy: float, cx: float, cy: float, skew: float = 0) -> Array:
    return np.array([[fx, skew, cx], [0, fy, cy], [0, 0, 1]])


def _named_camera(document: Document, pattern: str) -> Camera:
    """From fields fx, fy, cx, cy, k1 and so on, each named by filling `pattern`."""
    intrinsics = (_number(document, pattern.format(name)) for name in ("fx", "fy", "cx", "cy"))
    terms = [_number(document, pattern.format(name), 0) for name in _TERMS]
    return Camera.of(_matrix(*intrinsics), terms)


def _stated_size(document: Document) -> Size | None:
    for width, height in (("image_width", "image_height"), ("width", "height")):
        if width in document:
            return checked_size([document[width], _field(document, height)])
    size = _field(document, "resolution", "image_size", "imageSize", default=())
    return checked_size(size) if np.size(size) else None


def _ros(left: Document, right: Document, choices: Choices) -> StereoRig:
    def info(document: Document) -> CameraInfo:
        return CameraInfo(
            _field(document, "camera_matrix", "k"),
            _field(document, "distortion_coefficients", "d"),
            _field(document, "distortion_model", default="plumb_bob"),
            _field(document, "rectification_matrix", "r"),
            _field(document, "projection_matrix", "p"),
            _stated_size(document),
        )

    return choices.ros_rig(info(left), info(right))


def _ost(documents: list[Document], choices: Choices) -> StereoRig:
    headings = ("camera matrix", "distortion", "rectification", "projection", "width", "height")
    columns = [[item for each in documents for item in _field(each, name)] for name in headings]
    if {len(column) for column in columns} != {2}:
        raise CalibrationError(f"this describes {min(map(len, columns))} whole cameras, not 2")
    # The format names no model, but camera_calibration writes 4 terms only for a fisheye.
    left, right = (
        CameraInfo(k, d, "equidistant" if len(d) == 4 else "plumb_bob", r, p, checked_size(size))
        for k, d, r, p, *size in zip(*columns, strict=True)
    )
    return choices.ros_rig(left, right)


def _kalibr_camera(document: Document) -> Camera:
    if str(model := _field(document, "camera_model", default="pinhole")).lower() != "pinhole":
        raise CalibrationError(f"camera_model is {model!r}; only pinhole is supported")
    return Camera.of(
        _matrix(*numbers(_field(document, "intrinsics"), "intrinsics", 4)),
        _field(document, "distortion_coeffs", "distortion_coefficients"),
        _field(document, "distortion_model"),
    )


def _posed(left: Document, right: Document, pose: Array, choices: Choices) -> StereoRig:
    cameras, size = (_kalibr_camera(left), _kalibr_camera(right)), _stated_size(left)
    if size != _stated_size(right):
        raise CalibrationError(f"the two cameras differ in size: {size} and {_stated_size(right)}")
    return choices.rig(*cameras, pose[:3, :3], pose[:3, 3], size, units="m")


def _pose(document: Document, name: str) -> Array:
    return numbers(_field(document, name), name, 4, 4)


def _euroc(left: Document, right: Document, choices: Choices) -> StereoRig:
    return _posed(left, right, np.linalg.pinv(_pose(right, "T_BS")) @ _pose(left, "T_BS"), choices)


def _kalibr(document: Document, choices: Choices) -> StereoRig:
    first, second = choices.cameras or (0, 1)
    left, right = _field(document, f"cam{first}"), _field(document, f"cam{second}")
    from_cam0 = [np.eye(4)]
    for index in range(1, max(first, second) + 1):
        from_cam0.append(_pose(_field(document, f"cam{index}"), "T_cn_cnm1") @ from_cam0[-1])
    return _posed(left, right, from_cam0[second] @ np.linalg.pinv(from_cam0[first]), choices)


def _opencv(document: Document, choices: Choices) -> StereoRig:
    left, right = (
        Camera.of(
            _field(document, f"M{n}", f"K{n}", f"cameraMatrix{n}", f"cameraMatrix{side}"),
            _field(document, f"D{n}", f"distCoeffs{n}", f"distCoeffs{side}"),
            str(_field(document, "distortion_model", default="plumb_bob")),
        )
        for n, side in ((1, "L"), (2, "R"))
    )
    pose = _field(document, "R"), _field(document, "T")
    return choices.rig(left, right, *pose, _stated_size(document))


def _viame_json(document: Document, choices: Choices) -> StereoRig:
    cameras = _named_camera(document, "{}_left"), _named_camera(document, "{}_right")
    pose = _field(document, "R"), _field(document, "T")
    return choices.rig(*cameras, *pose, _stated_size(document))


def _kitti(document: Document, choices: Choices) -> StereoRig:
    pair = choices.cameras or ((2, 3) if document.keys() & {"p3", "p_rect_03"} else (0, 1))
    stated = document.get(f"s_rect_0{pair[0]}")
    size = None if stated is None else checked_size(stated)
    left, right = (CameraInfo.ideal(_field(document, f"P{n}", f"P_rect_0{n}"), size) for n in pair)
    rectified = choices.ros_rig(left, right, units="m")
    if f"k_0{pair[0]}" not in document:
        return rectified
    first, second = (Camera.of(*(_field(document, f"{x}_0{n}") for x in "KD")) for n in pair)
    r1, r2 = (numbers(_field(document, f"R_0{n}"), f"R_0{n}", 3, 3) for n in pair)
    t1, t2 = (numbers(_field(document, f"T_0{n}"), f"T_0{n}", 3) for n in pair)
    raw_size = _field(document, f"S_0{pair[0]}")
    raw = choices.rig(first, second, r2 @ r1.T, t2 - r2 @ r1.T @ t1, raw_size, units="m")
    return replace(rectified, modes=(raw,))


def _zed(document: Document, choices: Choices) -> StereoRig:
    def stereo(*names: str) -> float:
        value = _field(document, *(f"stereo.{name}" for name in names), default=0)
        return float(numbers(value, names[0]))

    rigs = [
        choices.rig(
            _named_camera(document, f"left_cam_{mode}.{{}}"),
            _named_camera(document, f"right_cam_{mode}.{{}}"),
            [stereo(f"{axis}_{mode}") for axis in ("rx", "cv", "rz")],
            [-stereo(f"{name}_{mode}", name) for name in ("baseline", "ty", "tz")],
            size,
            units="mm",
        )
        for mode, size in _ZED_SIZES.items()
        if f"left_cam_{mode}.fx" in document
    ]
    if not rigs:
        raise CalibrationError("there is no LEFT_CAM section for 2K, FHD, HD or VGA")
    return replace(rigs[0], modes=tuple(rigs[1:]))


def _middlebury(document: Document, choices: Choices) -> StereoRig:
    left, right = (Camera.of(_field(document, name)) for name in ("cam0", "cam1"))
    translation = [-_number(document, "baseline"), 0, 0]
    return choices.rig(left, right, np.eye(3), translation, _stated_size(document), units="mm")


def _boofcv(document: Document, choices: Choices) -> StereoRig:
    def camera(fields: Document) -> Camera:
        model = _field(fields, "model")
        if str(model).lower() not in ("pinhole", "pinhole_radial_tangential"):
            raise CalibrationError(f"the BoofCV model is {model!r}; only pinhole is supported")
        pinhole, lens = _field(fields, "pinhole"), _field(fields, "radial_tangential", default={})
        radial = numbers(_field(lens, "radial", default=()), "radial", -1)
        if radial[3:].any():
            raise CalibrationError(f"there are {len(radial)} radial terms; the limit is 3")
        k1, k2, k3 = [*radial, 0, 0, 0][:3]
        matrix = _matrix(*(_number(pinhole, name) for name in ("fx", "fy", "cx", "cy", "skew")))
        return Camera.of(matrix, [k1, k2, _number(lens, "t1", 0), _number(lens, "t2", 0), k3])

    left, right, pose = (_field(document, name) for name in ("left", "right", "rightToLeft"))
    rotation = numbers(_field(pose, "rotation"), "rotation", 3, 3).T
    translation = -rotation @ [_number(pose, axis) for axis in "xyz"]
    size = _stated_size(_field(left, "pinhole"))
    return choices.rig(camera(left), camera(right), rotation, translation, size)


# A format is known by all of these fields,
_FILE_A_CAMERA: tuple[tuple[set[str], Callable[[Document, Document, Choices], StereoRig]], ...] = (
    ({"camera_matrix"}, _ros),
    ({"k", "d", "p"}, _ros),
    ({"t_bs"}, _euroc),
)
# or by any of these, tried in order.
_FILE_A_RIG: tuple[tuple[set[str], Callable[[Document, Choices], StereoRig]], ...] = (
    ({"righttoleft"}, _boofcv),
    ({"fx_left"}, _viame_json),
    ({"m1", "k1", "cameramatrix1", "cameramatrixl", "q"}, _opencv),
    ({"p0", "p3", "p_rect_00", "p_rect_02"}, _kitti),
    ({"stereo.baseline"}, _zed),
    ({"doffs", "ndisp", "baseline"}, _middlebury),
    ({"cam0"}, _kalibr),
)
