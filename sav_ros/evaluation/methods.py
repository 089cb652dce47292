"""What `sav eval` can compare: our models, OpenCV's matchers, ONNX graphs, a bag's topics."""

import re
from dataclasses import replace
from math import ceil, floor
from typing import Any, TypeVar

import click

from sav_ros.errors import SettingsError
from sav_ros.pipeline.settings import CameraSettings, DepthSettings
from sav_ros.stereo.settings import MAX_RANGE

D = TypeVar("D", bound=DepthSettings)

_OPENCV = {"model": "sgbm", "stereo_algorithm": 1, "match_border": True, "device": "cpu"}
_TUNED = {"sgbm_mode": 2, "correlation_window_size": 5, "P2": 800.0, "disp12_max_diff": 1}
_TUNED |= {"prefilter_cap": 15, "uniqueness_ratio": 10.0, "speckle_range": 2}
PRESETS = "accurate", "balanced", "fast"
"""Of the stream model, the slowest first."""
METHODS: dict[str, dict[str, Any]] = {
    **{name: {"model": "stream", "preset": name} for name in reversed(PRESETS)},
    "paper": {"model": "paper"},
    "onnx": {"model": "onnx"},
    "sgbm": _OPENCV,
    "sgbm-tuned": _OPENCV | _TUNED,
    "bm": _OPENCV | {"stereo_algorithm": 0},
}
"""The settings that each name stands for."""
DEFAULT_METHODS = "balanced", "sgbm-tuned", "bm"

_SHARED = dict(CameraSettings.rules())
_OWN = {name: rule for name, rule in DepthSettings.rules() if name not in _SHARED}
_SPELLINGS = {name.lower(): name for name in _OWN}
# A comma that no `name=` follows is part of a file's name.
_SEPARATOR = re.compile(r",(?=\s*[\w-]+\s*:?=)")


def is_topic(method: str) -> bool:
    """Whether it names a bag's disparity or depth topic."""
    return method.startswith("/")


def settings_of(method: str, base: D) -> D:
    """For NAME or NAME=WEIGHTS, followed by any number of `,SETTING=VALUE`."""
    first, *rest = _SEPARATOR.split(method)
    name, _, weights = (part.strip() for part in first.partition("="))
    if name.lower() not in METHODS:
        raise SettingsError(
            f"there is no method {name!r}; choose from {', '.join(METHODS)}, or a /topic. "
            "Settings follow as in balanced,downscale=2"
        )
    given = dict(_setting(method, text) for text in rest)
    if len(given) < len(rest):
        raise SettingsError(f"the method {method!r} gives one setting twice")
    values: dict[str, Any] = METHODS[name.lower()] | {"weights": weights}
    if "downscale" in given:
        # The range is in matched pixels, so it shrinks with them to cover the same depths.
        zoom = base.downscale / given["downscale"]
        values["min_disparity"] = floor(base.min_disparity * zoom)
        values["disparity_range"] = min(ceil(base.disparity_range * zoom), MAX_RANGE)
    if "disparity_range" in given:
        values["min_depth"] = 0.0
    return replace(base, **values | given)


def _setting(method: str, text: str) -> tuple[str, Any]:
    typed, _, value = (part.strip(" :") for part in text.partition("="))
    if (name := _SPELLINGS.get(typed.lower().replace("-", "_"))) is None:
        raise SettingsError(
            f"the method {method!r} cannot set {typed}; a method's own settings: {', '.join(_OWN)}"
        )
    rule = _OWN[name]
    try:
        return name, rule.checked(name, click.types.convert_type(type(rule.default))(value))
    except click.BadParameter as error:
        raise SettingsError(f"in the method {method!r}, {name}: {error.message}") from error
