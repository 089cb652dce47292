"""Telling a field's role and side from its name, however a script spelled it.

`cameraMatrixL`, `mtx_left`, `K1` and `left: {intrinsics: ...}` all name the left camera's matrix.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from sav_ros.errors import CalibrationError
from sav_ros.geometry.calibration_files import Document
from sav_ros.geometry.calibration_formats.stated import TERMS, CameraNumbers
from sav_ros.geometry.camera import squashed

_ROTATION = "r|rot|rotation|rmat"
# Each role's names, and how many numbers it holds: that tells a matrix K1 from a term k1.
_ROLES: dict[str, tuple[str, range | tuple[int, ...]]] = {
    "matrix": ("k|kk|m|a|cm|mtx|mat|matrix|intrinsics?|intr", (9,)),
    "intrinsics": ("intrinsics?", (4,)),
    "distortion": ("d|dc|kc|dist|distort|distortion|disto", range(2, 15)),
    "projection": ("p|proj|projection", (12,)),
    "rotation": (f"{_ROTATION}|rect|rectification|recttrans", (9,)),
    "rotation vector": (f"{_ROTATION}|om|rvec", (3,)),
    "translation": ("t|trans|translation|tvec", (3,)),
    "focal lengths": ("fc|focallengths?", (2,)),
    "centre": ("cc|principalpoint", (2,)),
    "alpha": ("alphac", (1,)),
    "size": ("(image|img|im|frame)?(size|shape)|resolution|dim", (2,)),
    "width": ("(image|img|frame)?width|nx", (1,)),
    "height": ("(image|img|frame)?height|ny", (1,)),
    "model": ("(distortion|dist|lens)(model|type)", (0,)),
    "kind": ("model|type|lens", (0,)),
    "fisheye": ("(is|use)?fisheye", (0, 1)),
    **{name: (name, (1,)) for name in ("fx", "fy", "cx", "cy", *TERMS)},
}
_FILLER = (
    "(?:stereo|camera|cameras|cam|calibration|calib|cal|extrinsics?|intrinsics?|lefttoright"
    "|matrix|mat|mtx|vector|vec|coefficients?|coeffs?|coefs?|parameters|params){0,3}"
)
_SIDE = r"left|right|l|r|\d\d?"
_PATTERNS = {
    role: (
        f"{_FILLER}(?P<before>{_SIDE})??{_FILLER}(?:{names}){_FILLER}(?P<after>{_SIDE})?{_FILLER}"
        "(?P<fisheye>fe|fisheye)?"
    )
    for role, (names, _) in _ROLES.items()
}
CAMERA_ROLES = "matrix", "intrinsics", "focal lengths", "fx", "projection"
_NEED_A_SIDE = *CAMERA_ROLES, "distortion", "centre", "fy", "cx", "cy", *TERMS
_OTHER_SUBJECTS = re.compile("board|pattern|target|imu|lidar|roi")
_SIDES = {"l": "left", "r": "right"}
_MAX_NAME = 60


def sorted_by_role(document: Document, cameras: CameraNumbers) -> dict[str, Document]:
    """The fields by role, under "left", "right" and "" for those that name no side.

    A group's name is passed over if need be, and a field that needs less of that is preferred.
    """
    found: dict[tuple[str, str], list[tuple[int, str, Any]]] = {}
    for path, value in _leaves(document, ()):
        for passed, role, side, fisheye in _readings(path, _count(value)):
            found.setdefault((side, role), []).append((passed, ".".join(path), value))
            if fisheye:
                found[side, "fisheye"] = [(0, "", True)]
    sides = _sides({side for side, role in found if role in CAMERA_ROLES}, cameras)
    fields: dict[str, Document] = {"left": {}, "right": {}, "": {}}
    for (side, role), candidates in found.items():
        if side in sides and (side or role not in _NEED_A_SIDE):
            fields[sides[side]][role] = _only(role, candidates)
    return fields


def has_role(document: Document, role: str) -> bool:
    """Whether any field, of either side or of none, has that role."""
    fields = (_readings(path, _count(value)) for path, value in _leaves(document, ()))
    return any(reading[1] == role for readings in fields for reading in readings)


def _leaves(value: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(item, (*path, key))
    else:
        yield path, value


def _count(value: Any) -> int:
    """How many numbers it holds; 0 for text."""
    with suppress(TypeError, ValueError, OverflowError):
        return np.asarray(value, float).size
    return 0 if np.isscalar(value) or isinstance(value, np.ndarray) else -1


def _readings(path: tuple[str, ...], count: int) -> Iterator[tuple[int, str, str, bool]]:
    """(outer names passed over, role, side, whether the name says fisheye); at most one."""
    for passed in range(len(path)):
        if passed and _OTHER_SUBJECTS.search(path[passed - 1]):
            return
        name = squashed("".join(path[passed:]))
        for role, (_, counts) in _ROLES.items():
            match = (
                count in counts and len(name) <= _MAX_NAME and re.fullmatch(_PATTERNS[role], name)
            )
            if match and not (match["before"] and match["after"]):
                side = match["before"] or match["after"] or ""
                side = str(int(side)) if side.isdigit() else _SIDES.get(side, side)
                yield passed, role, side, bool(match["fisheye"])
                return


def _sides(named: set[str], cameras: CameraNumbers) -> dict[str, str]:
    """From a side as it is written to "left", "right" or ""."""
    sides = {side: side for side in ("left", "right", "")}
    numbered = cameras or sorted(int(side) for side in named if side.isdigit())
    if len(numbered) > 2:
        raise CalibrationError(f"there are cameras {numbered}; pick two with `cameras`")
    return sides | dict(zip(map(str, numbered), ("left", "right"), strict=False))


def _only(role: str, candidates: list[tuple[int, str, Any]]) -> Any:
    nearest = min(passed for passed, _, _ in candidates)
    (name, value), *others = [each[1:] for each in candidates if each[0] == nearest]
    for other_name, other in others:
        if role != "size" and _numbers(value) != _numbers(other):
            raise CalibrationError(f"{name} and {other_name} differ, and both look like the {role}")
    return value


def _numbers(value: Any) -> list[float]:
    return np.asarray(value, float).ravel().tolist() if _count(value) else []
