"""VIAME CSV, as DIVE exports and imports it: tracks with head and tail keypoints.

DIVE knows no unit: its lengths are in that of the calibration. It reads a detection's `length`
attribute before the length column, and shows a track's mean as `avg_length`.
"""

import re
from collections import defaultdict
from dataclasses import dataclass
from io import StringIO
from math import isfinite, nan
from pathlib import Path
from statistics import fmean, median

from sav_ros.annotations.rows import cell_frame, cell_value, read_rows
from sav_ros.errors import InputError
from sav_ros.geometry.rig import METRES_PER
from sav_ros.recordings.table_writer import NUMERAL, TableWriter

_TRACK, _IMAGE, _FRAME, _LENGTH, _EXTRAS = 0, 1, 2, 8, 9
_KEYPOINT = re.compile(r"\(kp\)\s+(head|tail)\s+(\S+)\s+(\S+)", re.IGNORECASE)
_DISTANCES = "length_uncertainty", "midpoint_x", "midpoint_y", "midpoint_z", "midpoint_range"
_DIVE_DECIMALS = 2


@dataclass
class Detection:
    """One row. Its cells are kept, so that nothing else in it changes."""

    cells: list[str]
    track: int
    frame: int
    segment: list[list[float]] | None
    """The head, then the tail."""

    @property
    def image(self) -> str:
        """The picture's name, or the time in a video."""
        return self.cells[_IMAGE]

    @property
    def length(self) -> float:
        """As DIVE would read it; NaN if there is none."""
        length = _value(self._stated)
        return length if length > 0 else nan

    @property
    def locked(self) -> bool:
        """Whether the user has set its length in DIVE."""
        return self.get("length_method") == "user_set" and isfinite(self.length)

    @property
    def unit(self) -> str | None:
        """That of its length, if we measured it.

        DIVE leaves our `length_unit` in place when it measures again, but then it sets
        `length_method`, and rounds.
        """
        rounded = round(self.length, _DIVE_DECIMALS) == self.length
        ours = not (self.get("length_method") and rounded) or self._stated.endswith("0000")
        unit = self.get("length_unit")
        return unit if ours and unit in METRES_PER else None

    def get(self, name: str) -> str:
        """An attribute's text, or ""."""
        start = f"(atr) {name} "
        return next((c[len(start) :].strip() for c in self.cells[::-1] if c.startswith(start)), "")

    def set(self, name: str, value: float | str | None, kind: str = "atr") -> None:
        """Give it an attribute, or its track with `kind` trk-atr. None removes one."""
        start, extras = f"({kind}) {name} ", self.cells[_EXTRAS:]
        self.cells[_EXTRAS:] = [cell for cell in extras if not cell.startswith(start)]
        if value is not None:
            self.cells.append(start + (value if isinstance(value, str) else f"{value:.6f}"))

    def set_length(self, length: float, unit: str) -> None:
        """In both of the places that DIVE reads."""
        self.cells[_LENGTH] = f"{length:.6f}"
        self.set("length", length)
        self.set("length_unit", unit)

    def convert(self, unit: str) -> None:
        """Restate in `unit` what we measured in another."""
        if self.unit is None and self.get("length_unit") in METRES_PER.keys() - {unit}:
            self.set("length_unit", None)
            self.set("length_uncertainty", None)
        elif self.unit not in (None, unit):
            factor = METRES_PER[str(self.unit)] / METRES_PER[unit]
            for name in filter(lambda name: isfinite(_value(self.get(name))), _DISTANCES):
                self.set(name, _value(self.get(name)) * factor)
            if isfinite(self.length):
                self.set_length(self.length * factor, unit)

    @property
    def _stated(self) -> str:
        return self.get("length") if isfinite(_value(self.get("length"))) else self.cells[_LENGTH]


@dataclass(frozen=True)
class Tracks:
    """A whole file."""

    comments: list[list[str]]
    detections: list[Detection]

    @classmethod
    def read(cls, path: Path) -> "Tracks":
        """At least one row must have both keypoints."""
        comments, detections = [], []
        for line, cells in read_rows(path, _is_detection)[0]:
            place = f"{path}, line {line}"
            if cells[0].startswith("#"):
                comments.append(cells)
            elif _is_detection(cells):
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

    def lengths(self) -> dict[int, list[float]]:
        """Those that each track holds, whoever measured them."""
        lengths: dict[int, list[float]] = defaultdict(list)
        for each in self.detections:
            lengths[each.track] += [each.length] * isfinite(each.length)
        return lengths

    def summarise(self, unit: str) -> None:
        """Bring each track's mean and median up to date."""
        figures = {k: (fmean(found), median(found)) for k, found in self.lengths().items() if found}
        for each in self.detections:
            if each.track in figures:
                each.set("avg_length", figures[each.track][0], "trk-atr")
                each.set("median_length", figures[each.track][1], "trk-atr")
                each.set("length_unit", unit, "trk-atr")

    def text(self) -> str:
        """The file's contents."""
        table = TableWriter(text := StringIO())
        for cells in *self.comments, *(each.cells for each in self.detections):
            table.write(cells)
        return text.getvalue()


def _is_detection(cells: list[str]) -> bool:
    return len(cells) >= _EXTRAS and bool(re.fullmatch(r"-?\d{1,18}", cells[_TRACK]))


def _detection(cells: list[str], place: str) -> Detection:
    found = (match.groups() for cell in cells[_EXTRAS:] if (match := _KEYPOINT.match(cell)))
    ends = {name.lower(): [cell_value(x, place), cell_value(y, place)] for name, x, y in found}
    segment = [ends["head"], ends["tail"]] if len(ends) == 2 else None
    for index in range(_FRAME + 1, len(cells)):  # DIVE reads only a decimal point
        if NUMERAL.fullmatch(cells[index]):
            cells[index] = cells[index].replace(",", ".")
    return Detection(cells, int(cells[_TRACK]), cell_frame(cells[_FRAME], place), segment)


def _value(text: str) -> float:
    return float(text.replace(",", ".")) if NUMERAL.fullmatch(text) else nan
