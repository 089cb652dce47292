"""Launch arguments and parameter files as a node's parameters. This file needs no ROS."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

import yaml

from sav_ros.errors import SettingsError
from sav_ros.settings import Settings

# Both of our nodes read these sections, so that they agree on the camera.
_SHARED = "disparity_node", "point_cloud_node", "stereo_node"
_TRUTH = {"true": True, "1": True, "false": False, "0": False}


def typed_arguments(kind: type[Settings], given: Mapping[str, str]) -> dict[str, Any]:
    """The settings that `given` has a text for, each in its own type and checked."""
    values = {}
    for name, rule in kind.rules():
        if text := given.get(name):
            wanted = type(rule.default)
            try:
                value = _TRUTH[text.lower()] if wanted is bool else wanted(text)
            except (KeyError, ValueError):
                value = text
            values[name] = rule.checked(name, value)
    return values


def file_parameters(path: str, namespaces: tuple[str, ...], node: str) -> dict[str, Any]:
    """What a parameter file sets for one of our nodes. Later sections override earlier ones."""
    if not path:
        return {}
    try:
        document = yaml.safe_load(Path(path).expanduser().read_text("utf-8-sig"))
    except (OSError, ValueError, yaml.YAMLError) as error:
        raise SettingsError(f"cannot read the parameter file {path}: {error}") from error
    space = PurePosixPath("/", *namespaces)
    names = [str(space / name) for name in (*_SHARED, node)]
    values: dict[str, Any] = {}
    seen, applies = set(), node not in _SHARED
    for keys, value in _leaves(document):
        if "ros__parameters" in keys:
            split = keys.index("ros__parameters")
            section = "/" + "/".join(key.strip("/") for key in keys[:split])
            seen.add(section)
            if any(_matches(section, name) for name in names):
                applies = True
                if value is not None:
                    values[".".join(keys[split + 1 :])] = value
    if not applies:
        raise SettingsError(
            f"{path} has no ros__parameters for {space / node}, only for {sorted(seen)}; "
            "use that name, or /** for every namespace"
        )
    return values


def _leaves(value: Any, *keys: str) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(item, *keys, str(key))
    else:
        yield keys, value


def _matches(section: str, name: str) -> bool:
    """As in ROS: * is one part of a name, and ** any number."""
    wild = {"*": r"/\w+", "**": r"(/\w+)*"}
    parts = (wild.get(part, "/" + re.escape(part)) for part in section.split("/")[1:])
    return re.fullmatch("".join(parts), name) is not None
