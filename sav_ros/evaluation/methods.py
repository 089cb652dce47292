"""What `sav eval` can compare: our models, OpenCV's matchers, and topics in the bag."""

from dataclasses import replace
from typing import Any, TypeVar

from sav_ros.errors import SettingsError
from sav_ros.stereo.settings import ModelSettings

M = TypeVar("M", bound=ModelSettings)

_TUNED = {"sgbm_mode": 2, "correlation_window_size": 5, "P2": 800.0, "disp12_max_diff": 1}
_TUNED |= {"prefilter_cap": 15, "uniqueness_ratio": 10.0, "speckle_range": 2}
METHODS: dict[str, dict[str, Any]] = {
    **{name: {"model": "stream", "preset": name} for name in ("fast", "balanced", "accurate")},
    "paper": {"model": "paper"},
    "sgbm": {"model": "sgbm", "stereo_algorithm": 1, "device": "cpu"},
    "sgbm-tuned": {"model": "sgbm", "stereo_algorithm": 1, "device": "cpu", **_TUNED},
    "bm": {"model": "sgbm", "stereo_algorithm": 0, "device": "cpu"},
}
"""The settings that each name stands for."""
DEFAULT_METHODS = "balanced", "sgbm-tuned", "bm"


def is_topic(method: str) -> bool:
    """Whether it names a bag's disparity or depth topic."""
    return method.startswith("/")


def settings_of(method: str, base: M) -> M:
    """For NAME or NAME=WEIGHTS."""
    name, _, weights = method.partition("=")
    if name.lower() not in METHODS:
        raise SettingsError(
            f"there is no method {name!r}; choose from {', '.join(METHODS)}, or a /topic"
        )
    return replace(base, **METHODS[name.lower()], weights=weights)
