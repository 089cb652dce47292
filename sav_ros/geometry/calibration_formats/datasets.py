"""The calibrations that come with KITTI's and Middlebury's images."""

import numpy as np

from sav_ros.geometry.calibration_files import Document
from sav_ros.geometry.calibration_formats.stated import (
    CameraNumbers,
    Intrinsics,
    Posed,
    Projected,
    Stated,
    field,
    scalar,
    stated_size,
)
from sav_ros.geometry.camera import CameraInfo, checked_size, numbers


def read_kitti(document: Document, cameras: CameraNumbers) -> list[Stated]:
    """The rectified pair and then, if the file has it, the raw one, whose images are larger."""
    pair = cameras or ((2, 3) if document.keys() & {"p3", "p_rect_03"} else (0, 1))
    stated = document.get(f"s_rect_0{pair[0]}")
    size = None if stated is None else checked_size(stated)
    left, right = (CameraInfo.ideal(field(document, f"P{n}", f"P_rect_0{n}"), size) for n in pair)
    rectified = Projected(left, right, "m")
    if f"k_0{pair[0]}" not in document:
        return [rectified]
    first, second = (Intrinsics(*(field(document, f"{x}_0{n}") for x in "KD")) for n in pair)
    r1, r2 = (numbers(field(document, f"R_0{n}"), f"R_0{n}", 3, 3) for n in pair)
    t1, t2 = (numbers(field(document, f"T_0{n}"), f"T_0{n}", 3) for n in pair)
    raw_size = checked_size(field(document, f"S_0{pair[0]}"))
    return [rectified, Posed(first, second, r2 @ r1.T, t2 - r2 @ r1.T @ t1, raw_size, "m")]


def read_middlebury(document: Document) -> Posed:
    """A rectified pair."""
    left, right = (Intrinsics(field(document, name)) for name in ("cam0", "cam1"))
    translation = [-scalar(document, "baseline"), 0, 0]
    return Posed(left, right, np.eye(3), translation, stated_size(document), "mm")
