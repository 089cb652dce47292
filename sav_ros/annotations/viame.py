"""VIAME CSV, as DIVE exports and imports it: tracks with head and tail keypoints."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from math import isfinite, nan
from pathlib import Path
from statistics import median
from typing import TextIO

from sav_ros.annotations.tables import number, read_rows
from sav_ros.errors import InputError
from sav_ros.recordings.table_writer import TableWriter

_TRACK, _IMAGE, _FRAME, _LENGTH, _EXTRAS = 0, 1, 2, 8, 9
_KEYPOINT = re.compile(r"\(kp\)\s+(head|tail)\s+(\S+)\s+(\S+)", re.IGNORECASE)
# What an earlier measurement left, which would contradict ours.
_MEASURED = re.compile(r"\((trk-)?atr\) ((avg_|median_)?length(_\w+)?|midpoint_\w+|stereo_rms) ")


@dataclass
class Detection:
    """One row. Its cells are kept, so that nothing else in it changes."""

    cells: list[str]
    track: int
    frame: int
    segment: list[list[float]] | None
    """The head, then the tail."""
    attributes: dict[str, float | str] = field(default_factory=dict)
    """Its measurement, in metres."""

    @property
    def image(self) -> str:
        """The picture's name, or the time in a video."""
        return re.split(r"[/\\]", self.cells[_IMAGE])[-1]

    @property
    def length(self) -> float:
        """NaN unless it was measured."""
        return float(self.attributes.get("length", nan))


@dataclass(frozen=True)
class Tracks:
    """A whole file."""

    comments: list[list[str]]
    detections: list[Detection]

    @classmethod
    def read(cls, path: Path) -> "Tracks":
        """At least one row must have both keypoints."""
        comments, detections = [], []
        for line, cells in read_rows(path):
            place = f"{path}, line {line}"
            if cells[0].startswith("#"):
                comments.append(cells)
            elif len(cells) >= _EXTRAS and cells[_TRACK].lstrip("-").isdecimal():
                detections.append(_detection(cells, place))
            elif detections or cells[0].isdecimal():
                raise InputError(f"{place}: a row needs a track number and at least 9 columns")
        if not any(each.segment for each in detections):
            raise InputError(f"{path} has no row with both `(kp) head X Y` and `(kp) tail X Y`")
        return cls(comments, detections)

    @property
    def rate(self) -> float | None:
        """The frames a second at which a video was annotated, which may not be the video's."""
        text = " ".join(cell for cells in self.comments for cell in cells)
        found = re.search(r"\bfps:\s*\"?(\d+\.?\d*)", text, re.IGNORECASE)
        return (float(found[1]) or None) if found else None

    def medians(self) -> dict[int, tuple[float, int]]:
        """Each track's median length, and of how many frames; NaN and 0 if none was measured."""
        lengths: dict[int, list[float]] = defaultdict(list)
        for each in self.detections:
            lengths[each.track] += [each.length] * isfinite(each.length)
        return {track: (median(found or [nan]), len(found)) for track, found in lengths.items()}

    def write(self, file: TextIO) -> None:
        """Every row with its length in metres, or -1."""
        table, medians = TableWriter(file), self.medians()
        for cells in self.comments:
            table.write(cells)
        for each in self.detections:
            extras = [cell for cell in each.cells[_EXTRAS:] if not _MEASURED.match(cell)]
            extras += [f"(atr) {name} {_text(value)}" for name, value in each.attributes.items()]
            length, count = medians[each.track]
            if count:
                extras += [f"(trk-atr) median_length {_text(length)}", "(trk-atr) length_unit m"]
            stated = _text(each.length) if isfinite(each.length) else -1
            table.write([*each.cells[:_LENGTH], stated, *extras])


def _detection(cells: list[str], place: str) -> Detection:
    found = (match.groups() for cell in cells[_EXTRAS:] if (match := _KEYPOINT.match(cell)))
    ends = {name.lower(): [number(x, place), number(y, place)] for name, x, y in found}
    segment = [ends["head"], ends["tail"]] if len(ends) == 2 else None
    for index in range(_FRAME + 1, _LENGTH):  # DIVE reads only a decimal point
        cells[index] = cells[index].replace(",", ".")
    return Detection(cells, int(cells[_TRACK]), int(number(cells[_FRAME], place)), segment)


def _text(value: float | str) -> str:
    return value if isinstance(value, str) else f"{value:.6f}"
