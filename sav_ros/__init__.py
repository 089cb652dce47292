"""Dense, steady stereo depth on a CPU, and measurements made with it."""

from importlib import import_module
from pkgutil import extend_path
from typing import TYPE_CHECKING

from sav_ros.errors import CalibrationError, InputError, SavError, SettingsError

# A checkout finds the generated `msg` and `srv` packages where the build installed them.
__path__ = extend_path(__path__, __name__)

# Imported on first use, so that `sav --help` does not wait for NumPy, OpenCV and Numba.
_HOMES = {
    "DepthCamera": "pipeline.depth_camera",
    "StereoMatcher": "stereo.matcher",
    "StereoResult": "stereo.result",
    "StereoRig": "geometry.rig",
    "calibrate": "calibration",
    "match_points": "matching.points",
    "measure": "matching.measurement",
    "register_planar": "matching.planar",
}

if TYPE_CHECKING:
    from sav_ros.calibration import calibrate as calibrate
    from sav_ros.geometry.rig import StereoRig as StereoRig
    from sav_ros.matching.measurement import measure as measure
    from sav_ros.matching.planar import register_planar as register_planar
    from sav_ros.matching.points import match_points as match_points
    from sav_ros.pipeline.depth_camera import DepthCamera as DepthCamera
    from sav_ros.stereo.matcher import StereoMatcher as StereoMatcher
    from sav_ros.stereo.result import StereoResult as StereoResult

__all__ = ["CalibrationError", "InputError", "SavError", "SettingsError"]
__all__.extend(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
