"""Measuring every annotated head and tail of a recording."""

from collections import defaultdict
from typing import Any

import numpy as np
from tqdm import tqdm

from sav_ros.annotations.viame import Detection, Tracks
from sav_ros.errors import InputError
from sav_ros.matching.measurement import Measurements
from sav_ros.pipeline.capture import Calibrator
from sav_ros.pipeline.held_pair import HeldPair
from sav_ros.recordings.folders import FolderRecording
from sav_ros.recordings.recording import Recording
from sav_ros.recordings.videos import VideoRecording


def measure_tracks(recording: Recording, tracks: Tracks, **options: Any) -> None:
    """Fill in each detection's attributes. `options` are those of `measure`."""
    wanted, calibrator = _by_frame(recording, tracks), Calibrator(recording.settings)
    with tqdm(total=len(wanted), unit="frame", disable=None) as bar:
        for sample in recording.samples():
            if detections := wanted.pop(sample.index, None):
                try:
                    pair = HeldPair(sample.capture, calibrator)
                except InputError as error:
                    _refuse(detections, str(error))
                    continue
                ends = [end for each in detections for end in each.segment or ()]
                _record(detections, pair.measure(np.array(ends), False, **options))
                bar.update()
            if not wanted:
                break
    for detections in wanted.values():
        _refuse(detections, "the recording has no such pair")


def _by_frame(recording: Recording, tracks: Tracks) -> dict[int, list[Detection]]:
    names, step = dict[str, int](), 1.0
    if isinstance(recording, FolderRecording):
        for index, files in enumerate(recording.files):
            names |= {path.name: index for path in (files.right, files.left) if path}
    elif isinstance(recording, VideoRecording) and tracks.rate:
        step = recording.rate / tracks.rate
    by_name = any(each.image in names for each in tracks.detections)
    if names and not by_name and recording.counts["unpaired_images"]:
        raise InputError(
            f"the tracks name none of the pictures in {recording.name}, and their frame numbers "
            "cannot be trusted, because some pictures have no partner"
        )
    wanted = defaultdict(list)
    for each in tracks.detections:
        if each.segment:
            wanted[names.get(each.image, -1) if by_name else round(each.frame * step)].append(each)
    return wanted


def _record(detections: list[Detection], measured: Measurements) -> None:
    for row, each in enumerate(detections):
        if measured.reasons[row]:
            _refuse([each], measured.reasons[row])
            continue
        each.attributes = {
            "length": measured.lengths[row],
            "length_unit": "m",
            "length_uncertainty": measured.uncertainty[row],
            **{f"midpoint_{axis}": measured.midpoints[row, i] for i, axis in enumerate("xyz")},
            "midpoint_range": measured.ranges[row],
            "stereo_rms": measured.reprojection[row],
        }


def _refuse(detections: list[Detection], reason: str) -> None:
    for each in detections:
        each.attributes = {"length_refused": reason}
