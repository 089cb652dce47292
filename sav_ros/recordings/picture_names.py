"""What pictures' names say: their order, side and time, and which two show one moment."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timezone
from itertools import pairwise
from math import inf
from pathlib import Path
from statistics import median
from typing import Any

from sav_ros.errors import InputError

Pairs = list[tuple[Path, Path]]

DATE_AND_TIME = re.compile(
    r"(?<!\d)((?:19|20)\d\d)[-_.]?(\d\d)[-_.]?(\d\d)[-_ T]{0,2}(\d\d)[-_:.h]?(\d\d)[-_:.m]?(\d\d)"
    r"(?:[.,](\d{1,9})|[-_]?(\d{3}|\d{6}|\d{9}))?(?!\d)"
)
_EPOCH = re.compile(r"(?<![\d.])(?:(\d{9,10})[._](\d{1,9})|(1\d{9})(\d{3}|\d{6}|\d{9}))(?!\d)")
_SIDE = re.compile(r"(?<![a-z])(left|right|disp|cam[01](?!\d)|[lr]cam|[lr])(?![a-z])")
_LEFT, _RIGHT = {"left", "cam0", "lcam", "l"}, {"right", "cam1", "rcam", "r"}
_SAVING_DELAY = 10**7
"""Nanoseconds by which two cameras' clocks or writers may name one moment differently."""


def natural_order(name: str) -> list[str | int]:
    """A sort key that reads digits as numbers."""
    parts = re.split(r"(\d+)", name.lower())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def by_frame(paths: Sequence[Path]) -> dict[str, Path]:
    """By name, less the suffix and any word that tells the side."""
    keyed: dict[str, Path] = {}
    for path in paths:
        if keyed.setdefault(key := frame_name(path), path) != path:
            raise InputError(f"{keyed[key]} and {path.name} name the same frame; keep one")
    return keyed


def frame_name(path: Path) -> str:
    """The key of `by_frame`."""
    return _SIDE.sub("", _lowered(path)).strip("_-. ")


def by_side(paths: Sequence[Path]) -> tuple[list[Path], list[Path]]:
    """Those whose names say left, and those that say right."""
    words = {path: set(_SIDE.findall(_lowered(path))) for path in paths}
    return (
        [path for path, said in words.items() if said and said <= _LEFT],
        [path for path, said in words.items() if said and said <= _RIGHT],
    )


def times_of(paths: Sequence[Path]) -> dict[Path, int]:
    """Nanoseconds, if every name holds a time of its own; otherwise empty."""
    times = {path: time for path in paths if (time := _time(path.stem)) is not None}
    return times if len(set(times.values())) == len(paths) else {}


def paired(lefts: Sequence[Path], rights: Sequence[Path], free_running: bool) -> Pairs:
    """By name, by the times in the names, or by their frame numbers: whichever pairs the most.

    With `free_running`, times may differ by up to half a frame.
    """
    by_name = _joined(by_frame(lefts), by_frame(rights))
    if len(by_name) == min(len(lefts), len(rights)):
        return by_name
    if len(lefts) == len(rights) == 1:
        # Nothing varies, so nothing shows which number counts frames. One must be shared.
        left, right = (set(_numbers(each[0].stem)) for each in (lefts, rights))
        return [(lefts[0], rights[0])] if left & right or not left | right else []
    times = times_of(lefts), times_of(rights)
    if not all(times):
        return max(by_name, _by_number(lefts, rights, timed=False), key=len)
    steps = [b - a for side in times for a, b in pairwise(sorted(side.values()))]
    half_frame = median(steps) / 2
    tolerance = half_frame if free_running else min(half_frame / 2, _SAVING_DELAY)
    by_time, by_number = _by_time(*times, tolerance), _by_number(lefts, rights, timed=True)
    # A counter runs ahead once its camera has dropped a frame, which the times show.
    offsets = [times[1][right] - times[0][left] for left, right in by_number]
    start = 0 if by_time or not offsets else offsets[0]
    by_number = [
        p for p, gap in zip(by_number, offsets, strict=True) if abs(gap - start) < half_frame
    ]
    return max(by_name, by_time, by_number, key=len)


def _lowered(path: Path) -> str:
    """With the L of imageL1 set apart."""
    return re.sub(r"(?<=[a-z])(?=(?:[LR]|Left|Right)(?![a-z]))", "_", path.stem).lower()


def _joined(lefts: Mapping[Any, Path], rights: Mapping[Any, Path]) -> Pairs:
    return [(path, rights[key]) for key, path in lefts.items() if key in rights]


def _time(name: str) -> int | None:
    if match := DATE_AND_TIME.search(name):
        year, month, day, hour, minute, second = map(int, match.groups()[:6])
        with suppress(ValueError):
            moment = datetime(year, month, day, hour, minute, second, tzinfo=timezone.utc)
            return _nanoseconds(int(moment.timestamp()), match[7] or match[8] or "")
    if match := _EPOCH.search(name):
        return _nanoseconds(int(match[1] or match[3]), match[2] or match[4])
    if match := re.fullmatch(r"(\d{1,10})\.(\d{1,9})", name):
        return _nanoseconds(int(match[1]), match[2])
    return int(name) if re.fullmatch(r"\d{16,19}", name) else None


def _nanoseconds(seconds: int, fraction: str) -> int:
    return seconds * 10**9 + int(fraction.ljust(9, "0"))


def _by_time(lefts: dict[Path, int], rights: dict[Path, int], tolerance: float) -> Pairs:
    ordered = sorted(rights, key=rights.__getitem__)
    times = [rights[path] for path in ordered]
    best: dict[Path, tuple[float, Path]] = {}
    for path, time in lefts.items():
        after = bisect(times, time)
        for right in ordered[max(after - 1, 0) : after + 1]:
            if (gap := abs(rights[right] - time)) < min(tolerance, best.get(right, (inf,))[0]):
                best[right] = gap, path
    return list({left: right for right, (_, left) in best.items()}.items())


def _by_number(lefts: Sequence[Path], rights: Sequence[Path], timed: bool) -> Pairs:
    """By the numbers that change from name to name; or by the first, if it counts the frames."""
    left, right = _changing(lefts, timed), _changing(rights, timed)
    found = [
        _joined(*({numbers[:count]: path for path, numbers in s.items()} for s in (left, right)))
        for count in (None, 1)
        if all(len({n[:count] for n in s.values()} - {()}) == len(s) for s in (left, right))
    ]
    return max(found, key=len, default=[])


def _changing(paths: Sequence[Path], timed: bool) -> dict[Path, tuple[int, ...]]:
    """Each name's numbers, less those that all share, such as its camera's. Strays are left out."""
    names = {path: path.stem for path in paths}
    if timed:
        names = {p: _EPOCH.sub("_", DATE_AND_TIME.sub("_", name)) for p, name in names.items()}
    numbers = {path: _numbers(name) for path, name in names.items()}
    usual = Counter(map(len, numbers.values())).most_common(1)[0][0]
    numbers = {path: found for path, found in numbers.items() if len(found) == usual}
    columns = [n for n in range(usual) if len({found[n] for found in numbers.values()}) > 1]
    return {path: tuple(found[n] for n in columns) for path, found in numbers.items()}


def _numbers(name: str) -> list[int]:
    return list(map(int, re.findall(r"\d+", name)))
