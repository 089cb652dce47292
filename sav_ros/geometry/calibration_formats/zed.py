"""A ZED camera's factory file, SN*.conf."""

from sav_ros.errors import CalibrationError
from sav_ros.geometry.calibration_files import Document
from sav_ros.geometry.calibration_formats.stated import (
    TERMS,
    Intrinsics,
    Posed,
    Stated,
    named_intrinsics,
    scalar,
    section,
)

_SIZES = {
    "hd": (1280, 720),
    "2k": (2208, 1242),
    "fhd": (1920, 1080),
    "vga": (672, 376),
    "fhd1200": (1920, 1200),
    "svga": (960, 600),
    "4k": (3840, 2160),
    "qhdplus": (3200, 1800),
}


def read_zed(document: Document) -> list[Stated]:
    """One rig for each of the camera's image sizes."""
    modes = [mode for mode in _SIZES if f"left_cam_{mode}.fx" in document]
    if not modes:
        raise CalibrationError(f"there is no LEFT_CAM section for {', '.join(_SIZES).upper()}")
    return [_rig(document, mode) for mode in modes]


def _rig(document: Document, mode: str) -> Posed:
    stereo = section(document, "stereo.")
    rotation = [scalar(stereo, f"{axis}_{mode}", default=0) for axis in ("rx", "cv", "rz")]
    x, y, z = (scalar(stereo, f"{n}_{mode}", n, default=0) for n in ("baseline", "ty", "tz"))
    left, right = (_camera(document, side, mode) for side in ("left", "right"))
    # Stereolabs' calibration tool writes OpenCV's T, with only its x negated.
    return Posed(left, right, rotation, [-x, y, z], _SIZES[mode], "mm")


def _camera(document: Document, side: str, mode: str) -> Intrinsics:
    fields = section(document, f"{side}_cam_{mode}.")
    # Newer files hold a finer model for all sizes, and may hold no other.
    if finer := section(document, f"{side}_disto."):
        fields = {name: value for name, value in fields.items() if name not in TERMS} | finer
    camera = named_intrinsics(fields)
    return camera._replace(model="equidistant") if len(camera.distortion) == 4 else camera
