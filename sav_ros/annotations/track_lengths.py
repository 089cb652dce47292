"""Measuring every annotated head and tail of a recording, and losing no length that is there."""

from collections import Counter
from dataclasses import dataclass
from math import isclose, isfinite, nan
from statistics import median
from typing import Any

import numpy as np

from sav_ros.annotations.frames import find_frames, held_pairs
from sav_ros.annotations.marks import Draw
from sav_ros.annotations.results import Record
from sav_ros.annotations.viame import Detection, Tracks
from sav_ros.errors import InputError
from sav_ros.geometry.rig import METRES_PER
from sav_ros.matching.measurement import Measurements
from sav_ros.recordings.folders import PICTURES, FolderRecording
from sav_ros.recordings.recording import Recording
from sav_ros.recordings.videos import VideoRecording

_SAME_UNIT = 0.15
"""How near two measurements of the same things must come to tell a unit. An inch is 2.54 cm."""


@dataclass(frozen=True)
class _Measured:
    detection: Detection
    of_frame: Measurements
    row: int

    @property
    def metres(self) -> float:
        return float(self.of_frame.lengths[self.row])


def measure_tracks(
    recording: Recording, tracks: Tracks, unit: str = "", draw: Draw | None = None, **options: Any
) -> list[Record]:
    """Write lengths into `tracks`, in `unit` or else the calibration's. Returns a record a track.

    `options` are those of `measure`.
    """
    marked = [each for each in tracks.detections if each.segment]
    frames = _frames(recording, marked, tracks.rate, options.get("source", "left"))
    measured: list[_Measured] = []
    for rows, index, pair in held_pairs(recording, frames):
        here = [marked[row] for row in rows]
        if index is None or isinstance(pair, str):
            reasons = (str(pair),) * len(here)
        else:
            ends = np.array([each.segment for each in here]).reshape(-1, 2)
            found, unit = pair.measure(ends, False, **options), unit or pair.optics.rig.units
            reasons = found.reasons
            measured += [_Measured(here[n], found, n) for n, why in enumerate(reasons) if not why]
            if draw:
                sizes = (f"{each:.4g} m" if isfinite(each) else "refused" for each in found.lengths)
                captions = [f"{a.track}: {b}" for a, b in zip(here, sizes, strict=True)]
                draw(index, pair, found.ends, captions)
        for each, reason in zip(here, reasons, strict=True):
            each.set("length_refused", None if each.locked else reason or None)
    measured = [each for each in measured if not each.detection.locked]
    _check_unit(tracks, measured, unit)
    for each in tracks.detections:
        each.convert(unit)
    for new in measured:
        _store(new, unit)
    tracks.summarise(unit)
    counts = Counter(each.detection.track for each in measured)
    return [
        {
            "track": track,
            "median_length_m": median(lengths or [nan]) * METRES_PER[unit],
            "frames_measured": counts[track],
            "frames_kept": len(lengths) - counts[track],
        }
        for track, lengths in tracks.lengths().items()
    ]


def _frames(
    recording: Recording, marked: list[Detection], rate: float | None, source: str
) -> list[int | str]:
    is_folder = isinstance(recording, FolderRecording)
    if is_folder and any(each.image.lower().endswith(PICTURES) for each in marked):
        return find_frames(recording, [(each.frame, each.image) for each in marked], source)
    if is_folder and recording.counts["unpaired_images"]:
        raise InputError(
            f"the tracks name none of the pictures in {recording.name}, and their frame numbers "
            "cannot be trusted, because some pictures have no partner"
        )
    step = recording.rate / rate if isinstance(recording, VideoRecording) and rate else 1
    return find_frames(recording, [(round(each.frame * step), "") for each in marked])


def _check_unit(tracks: Tracks, measured: list[_Measured], unit: str) -> None:
    """DIVE may have had a calibration in another unit. Lengths that we measure again show that."""
    again = [each for each in measured if isfinite(each.detection.length)]
    ratios = [each.metres / each.detection.length for each in again if not each.detection.unit]
    if not ratios or sum(map(len, tracks.lengths().values())) == len(again):
        return
    for other, metres in METRES_PER.items():
        if other != unit and isclose(median(ratios), metres, rel_tol=_SAME_UNIT):
            raise InputError(
                f"the tracks hold lengths in {other}, which would be mixed with new ones in "
                f"{unit}; pass --length-unit {other}"
            )


def _store(new: _Measured, unit: str) -> None:
    detection, found, row, metres = new.detection, new.of_frame, new.row, METRES_PER[unit]
    detection.set_length(new.metres / metres, unit)
    detection.set("length_uncertainty", found.uncertainty[row] / metres)
    for axis, value in zip("xyz", found.midpoints[row], strict=True):
        detection.set(f"midpoint_{axis}", value / metres)
    detection.set("midpoint_range", found.ranges[row] / metres)
    detection.set("stereo_rms", found.reprojection[row])
