"""Matched points and measured lengths as CSV or JSON. A column's name ends in its unit."""

import json
from collections.abc import Sequence
from typing import Any, TextIO

from sav_ros.annotations.viame import Tracks
from sav_ros.images import Array
from sav_ros.matching.measurement import Measurements
from sav_ros.matching.points import PointMatches
from sav_ros.recordings.table_writer import TableWriter

FORMAT = 1
Columns = dict[str, Sequence[Any]]


def match_columns(labels: list[str], found: PointMatches) -> Columns:
    """One row a point."""
    return {
        "label": labels,
        "accepted": found.accepted.tolist(),
        **_split("left_x left_y", found.left_points),
        **_split("right_x right_y", found.right_points),
        **_split("x_m y_m z_m", found.xyz),
        "uncertainty_m": found.uncertainty.tolist(),
        "score": found.score.tolist(),
        "second_score": found.second_score.tolist(),
        "reprojection_px": found.reprojection.tolist(),
        "reason": found.reasons,
    }


def length_columns(labels: list[str], measured: Measurements) -> Columns:
    """One row a segment."""
    return {
        "label": labels,
        "accepted": measured.accepted.tolist(),
        "length_m": measured.lengths.tolist(),
        "uncertainty_m": measured.uncertainty.tolist(),
        "range_m": measured.ranges.tolist(),
        **_split("midpoint_x_m midpoint_y_m midpoint_z_m", measured.midpoints),
        "reprojection_px": measured.reprojection.tolist(),
        **_split("x1 y1 x2 y2", measured.ends.left_points),
        **_split("right_x1 right_y1 right_x2 right_y2", measured.ends.right_points),
        "reason": measured.reasons,
    }


def track_columns(tracks: Tracks) -> Columns:
    """One row a track."""
    medians = tracks.medians()
    lengths, counts = zip(*medians.values(), strict=True)
    return {"track": list(medians), "median_length_m": lengths, "frames_measured": counts}


def write_columns(kind: str, columns: Columns, file: TextIO, as_json: bool) -> None:
    """NaN is an empty cell, or null."""
    rows = zip(*columns.values(), strict=True)
    if as_json:
        items = [{k: v if v == v else None for k, v in zip(columns, r, strict=True)} for r in rows]
        json.dump({"format": FORMAT, kind: items}, file, indent=1)
        return
    table = TableWriter(file, list(columns))
    for row in rows:
        table.write(row)


def _split(names: str, values: Array) -> Columns:
    columns = names.split()
    return dict(zip(columns, values.reshape(-1, len(columns)).T.tolist(), strict=True))
