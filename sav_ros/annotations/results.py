"""Matched points and measured lengths as CSV or JSON. A column's name ends in its unit."""

import json
from collections.abc import Sequence
from io import StringIO
from math import nan
from typing import Any

import numpy as np

from sav_ros.annotations.tables import Mark
from sav_ros.matching.measurement import Measurements
from sav_ros.matching.points import PointMatches
from sav_ros.recordings.table_writer import TableWriter

FORMAT = 1
Record = dict[str, Any]
"""One row of results, by its columns."""

_POINT = (
    *("left_x", "left_y", "right_x", "right_y", "x_m", "y_m", "z_m", "uncertainty_m"),
    *("score", "second_score", "reprojection_px"),
)
_SEGMENT = (
    *("length_m", "uncertainty_m", "range_m", "midpoint_x_m", "midpoint_y_m", "midpoint_z_m"),
    *("reprojection_px", "x1", "y1", "x2", "y2", "right_x1", "right_y1", "right_x2", "right_y2"),
)


def records_of(marks: Sequence[Mark], found: PointMatches) -> list[Record]:
    """`found` has a row for each of the marks' pixels."""
    if len(found.reasons) == len(marks):
        reasons = found.reasons
        parts = [found.left_points, found.right_points, found.xyz, found.uncertainty]
        parts += [found.score, found.second_score, found.reprojection]
    else:
        measured = Measurements.between(found)
        reasons = measured.reasons
        parts = [measured.lengths, measured.uncertainty, measured.ranges, measured.midpoints]
        parts += [measured.reprojection, found.left_points, found.right_points]
    values = np.hstack([part.reshape(len(marks), -1) for part in parts]).tolist()
    return list(map(_record, marks, values, reasons))


def refused_record(mark: Mark, reason: str, source: str = "left") -> Record:
    """For a mark that has no pair to be matched on."""
    given = [value for pixel in mark.pixels for value in pixel]
    placed = [value for pixel in mark.placed for value in pixel or (nan, nan)]
    pixels = placed + given if source == "right" and not any(mark.placed) else given + placed
    blank = [nan] * (len(_names(mark)) - len(pixels))
    return _record(mark, pixels + blank if len(mark.pixels) == 1 else blank + pixels, reason)


def unused_columns(mark: Mark) -> list[str]:
    """The headings of its table that are neither read nor worked out anew."""
    return [name for name in mark.others if name not in (*_names(mark), "reason")]


def results_text(kind: str, records: Sequence[Record], as_json: bool = False) -> str:
    """NaN is an empty cell, or null."""
    if as_json:
        items = [{k: v if v == v else None for k, v in each.items()} for each in records]
        return json.dumps({"format": FORMAT, kind: items}, indent=1)
    columns = list({name: None for each in records for name in each})
    table = TableWriter(text := StringIO(), columns)
    for each in records:
        table.write(map(each.get, columns))
    return text.getvalue()


def _names(mark: Mark) -> tuple[str, ...]:
    return _POINT if len(mark.pixels) == 1 else _SEGMENT


def _record(mark: Mark, values: list[float], reason: str) -> Record:
    record = {"label": mark.label, "accepted": not reason}
    record |= zip(_names(mark), values, strict=True)
    record |= {"reason": reason, "frame": mark.frame, "image": mark.image}
    return record | {name: cell for name, cell in mark.others.items() if name not in record}
