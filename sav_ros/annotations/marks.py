"""Placing marked points and segments in space, on one pair or on a whole recording."""

from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np

from sav_ros.annotations.frames import find_frames, held_pairs, picture_name
from sav_ros.annotations.results import Record, records_of, refused_record
from sav_ros.annotations.tables import Mark
from sav_ros.errors import InputError
from sav_ros.matching.point_settings import PointSettings
from sav_ros.matching.points import PointMatches
from sav_ros.pipeline.held_pair import HeldPair
from sav_ros.recordings.recording import Recording

Draw = Callable[[int, HeldPair, PointMatches, list[str]], None]
"""Is shown each frame: its number, its pair, the matches, and a caption for each mark."""


def match_marks(pair: HeldPair, marks: Sequence[Mark], **options: Any) -> PointMatches:
    """A row for each point, or end of a segment. `options` are those of `match_points`."""
    pixels = np.array([pixel for mark in marks for pixel in mark.pixels])
    placed = np.array([pixel or (np.nan, np.nan) for mark in marks for pixel in mark.placed])
    by_hand, rules = np.isfinite(placed[:, 0]), vars(PointSettings.picked_from(options))
    if by_hand.all():
        return pair.triangulate(pixels, placed, False, **rules)
    if by_hand.any() and options.get("source") == "right":
        raise InputError("--from-right needs a table without right_x and right_y")
    if len(marks[0].pixels) == 2:
        found = pair.measure(pixels, False, **options).ends
    else:
        found = pair.match(pixels, False, **options)
    if not by_hand.any():
        return found
    given = pair.triangulate(pixels[by_hand], placed[by_hand], False, **rules)
    merged: dict[str, Any] = {}
    for name in (each.name for each in fields(found)):
        merged[name] = np.array(getattr(found, name), object if name == "reasons" else None)
        merged[name][by_hand] = getattr(given, name)
    merged["reasons"] = tuple(merged["reasons"])
    return replace(found, **merged)


def measure_marks(
    recording: Recording, marks: Sequence[Mark], draw: Draw | None = None, **options: Any
) -> list[Record]:
    """A record for each mark, in their order."""
    source = options.get("source", "left")
    frames = find_frames(recording, [(mark.frame, mark.image) for mark in marks], source)
    records: dict[int, Record] = {}
    for rows, index, pair in held_pairs(recording, frames):
        here = [marks[row] for row in rows]
        if index is not None:
            image = picture_name(recording, index, source)
            here = [replace(mark, frame=index, image=mark.image or image) for mark in here]
        if index is None or isinstance(pair, str):
            made = [refused_record(mark, str(pair), source) for mark in here]
        else:
            found = match_marks(pair, here, **options)
            made = records_of(here, found)
            if draw:
                draw(index, pair, found, list(map(_caption, made)))
        records.update(zip(rows, made, strict=True))
    return [records[row] for row in range(len(marks))]


def _caption(record: Record) -> str:
    metres = record.get("length_m", record.get("z_m"))
    return f"{record['label']}: {f'{metres:.4g} m' if record['accepted'] else 'refused'}"
