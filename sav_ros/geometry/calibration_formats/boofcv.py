"""BoofCV's stereo.yaml."""

from sav_ros.errors import CalibrationError
from sav_ros.geometry.calibration_files import Document
from sav_ros.geometry.calibration_formats.stated import (
    Intrinsics,
    Posed,
    camera_matrix,
    field,
    scalar,
    stated_size,
)
from sav_ros.geometry.camera import numbers


def read_boofcv(document: Document) -> Posed:
    """Its lengths are in the unit that the board was measured in."""
    left, right, pose = (field(document, name) for name in ("left", "right", "rightToLeft"))
    rotation = numbers(field(pose, "rotation"), "rotation", 3, 3).T
    translation = -rotation @ [scalar(pose, axis) for axis in "xyz"]
    size = stated_size(field(left, "pinhole"))
    return Posed(_camera(left), _camera(right), rotation, translation, size)


def _camera(fields: Document) -> Intrinsics:
    model = field(fields, "model")
    if str(model).lower() not in ("pinhole", "pinhole_radial_tangential"):
        raise CalibrationError(f"the BoofCV model is {model!r}; only pinhole is supported")
    pinhole, lens = field(fields, "pinhole"), field(fields, "radial_tangential", default={})
    radial = numbers(field(lens, "radial", default=()), "radial", -1)
    if radial[3:].any():
        raise CalibrationError(f"there are {len(radial)} radial terms; the limit is 3")
    k1, k2, k3 = [*radial, 0, 0, 0][:3]
    t1, t2 = (scalar(lens, name, default=0) for name in ("t1", "t2"))
    matrix = camera_matrix(*(scalar(pinhole, name) for name in ("fx", "fy", "cx", "cy", "skew")))
    return Intrinsics(matrix, [k1, k2, t1, t2, k3])
