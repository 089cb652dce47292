"""ROS's files: camera_calibration's YAML and ost.txt, and a saved camera_info message."""

from pathlib import Path
from typing import Any

import numpy as np
import yaml

from sav_ros.errors import CalibrationError, InputError
from sav_ros.geometry.calibration_files import Document
from sav_ros.geometry.calibration_formats.stated import Projected, field, scalar, stated_size
from sav_ros.geometry.camera import CameraInfo, checked_size

FILE_NAMES = "left.yaml", "right.yaml"


def read_cameras(left: Document, right: Document) -> Projected:
    """One YAML file a camera."""
    return Projected(_info(left), _info(right))


def _info(document: Document) -> CameraInfo:
    region = field(document, "roi", default={})
    roi: Any = [
        int(scalar(region, n, default=0)) for n in ("x_offset", "y_offset", "width", "height")
    ]
    across, down = (int(scalar(document, f"binning_{axis}", default=0)) for axis in "xy")
    return CameraInfo.of_sensor(
        field(document, "camera_matrix", "k"),
        field(document, "distortion_coefficients", "d"),
        str(field(document, "distortion_model", default="")),
        field(document, "rectification_matrix", "r"),
        field(document, "projection_matrix", "p"),
        stated_size(document),
        roi,
        (across, down),
    )


def read_ost(documents: list[Document]) -> Projected:
    """One ost.txt of both cameras, or one of each."""
    headings = "camera matrix", "distortion", "rectification", "projection", "width", "height"
    columns = [[item for each in documents for item in field(each, name)] for name in headings]
    if {len(column) for column in columns} != {2}:
        raise CalibrationError(f"this describes {min(map(len, columns))} whole cameras, not 2")
    # The format names no model, but camera_calibration writes 4 terms only for a fisheye.
    left, right = (
        CameraInfo.of_sensor(k, d, "equidistant" if len(d) == 4 else "", r, p, checked_size(size))
        for k, d, r, p, *size in zip(*columns, strict=True)
    )
    return Projected(left, right)


def camera_yaml(info: CameraInfo, name: str) -> str:
    """One camera, as camera_info_manager reads it."""

    def matrix(values: Any, rows: int) -> dict[str, Any]:
        data = (np.ravel(values) + 0.0).tolist()
        return {"rows": rows, "cols": len(data) // rows, "data": data}

    width, height = checked_size(info.size)
    fields = {
        "image_width": width,
        "image_height": height,
        "camera_name": name,
        "camera_matrix": matrix(info.k, 3),
        "distortion_model": info.distortion_model,
        "distortion_coefficients": matrix(info.d, 1),
        "rectification_matrix": matrix(info.r, 3),
        "projection_matrix": matrix(info.p, 3),
    }
    return yaml.safe_dump(fields, sort_keys=False, default_flow_style=None)


def write_cameras(folder: Path, left: CameraInfo, right: CameraInfo, overwrite: bool) -> None:
    """Write `FILE_NAMES`. Neither is replaced until both are written."""
    paths = [folder / name for name in FILE_NAMES]
    texts = [
        camera_yaml(info, p.stem).encode() for info, p in zip((left, right), paths, strict=True)
    ]
    partials = [path.with_name(f".{path.name}.partial") for path in paths]
    try:
        for path, text in zip(paths, texts, strict=True):
            if path.exists() and path.read_bytes() != text and not overwrite:
                raise InputError(f"{path} exists; choose another folder, or pass overwrite=True")
        folder.mkdir(parents=True, exist_ok=True)
        for partial, text in zip(partials, texts, strict=True):
            partial.write_bytes(text)
        for partial, path in zip(partials, paths, strict=True):
            partial.replace(path)
    except OSError as error:
        raise InputError(f"cannot write a calibration to {folder}: {error.strerror}") from error
