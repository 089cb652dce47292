"""One recording's evaluation, from its paths to its result, its report and its params.yaml."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
from tqdm import tqdm

from sav_ros.errors import InputError
from sav_ros.evaluation.comparison import compare
from sav_ros.evaluation.gallery import Gallery
from sav_ros.evaluation.methods import is_topic
from sav_ros.evaluation.nearest import Nearest
from sav_ros.evaluation.ranking import Ranking
from sav_ros.evaluation.report import stereo_page
from sav_ros.evaluation.tally import Tally
from sav_ros.evaluation.tuning import BUDGET, HEADER, Tuned, Tuner
from sav_ros.evaluation.verdict import verdict
from sav_ros.recordings.files import Output
from sav_ros.recordings.folders import FolderRecording
from sav_ros.recordings.opening import open_recording
from sav_ros.recordings.recording import TRUTH
from sav_ros.recordings.settings import OfflineSettings

FORMAT = 1
FILES = REPORT, PARAMS, RESULT = "report.html", "params.yaml", "result.json"
"""The result takes its name last, so its presence says that the others are whole."""
Result = dict[str, Any]
"""The contents of result.json, which docs/evaluation.md describes."""


@dataclass(frozen=True)
class Outcome:
    """The contents of `FILES`."""

    result: Result
    page: str
    params: str = ""

    def write(self, output: Output, folder: Path) -> None:
        """Into the drafts of `output_in(folder)`."""
        output.write(folder / REPORT, self.page.encode(errors="replace"))
        if self.params:
            output.write(folder / PARAMS, self.params.encode())
        output.write(folder / RESULT, json.dumps(self.result, indent=1, allow_nan=False).encode())


def output_in(folder: Path, inputs: list[Path], overwrite: bool) -> Output:
    """Where an outcome goes. A params.yaml that no evaluation wrote is never replaced."""

    def ours(_: Path) -> bool:
        return (folder / RESULT).is_file() and (folder / REPORT).is_file()

    params = folder / PARAMS
    if params.is_file() and not params.read_bytes().startswith(HEADER.encode()):
        raise InputError(f"{params} is not from sav eval; choose another --output")
    targets = (folder / name for name in FILES)
    return Output(*targets, inputs=inputs, overwrite=overwrite, ours=ours)


@dataclass(frozen=True)
class Job:
    """It can be sent to another process or machine that sees the same paths."""

    paths: tuple[Path, ...]
    methods: tuple[str, ...]
    settings: OfflineSettings
    truth: str = ""
    """A bag's topic. A folder's truth is found by itself."""
    camera_rate: float = 0.0
    """Pairs a second that params.yaml must hold. 0 takes the recording's."""

    def run(self, progress: bool = False) -> Outcome:
        """Score every pair, and then time the settings to launch with."""
        maps = {name: name for name in self.methods if is_topic(name)}
        maps |= {TRUTH: self.truth} if self.truth else {}
        ranking, nearest, tuner = Ranking(self.methods), Nearest(), Tuner(self.settings)
        with _opencv_threads(self.settings.threads):
            with open_recording(list(self.paths), self.settings, maps) as recording:
                count, frames = recording.expected, compare(recording, self.methods, self.settings)
                tally, gallery = Tally(self.methods, count), Gallery(self.methods[0], count)
                for scored in tqdm(frames, total=count, unit="pair", disable=not progress or None):
                    for each in tally, nearest, tuner:
                        each.add(scored)
                    ranking.add(scored.figures)
                    gallery.add(scored, tally.seconds(scored))
            methods, ranked = tally.methods(), ranking.summary()
            self._check_found(methods, tally.truth_frames)
            health, best = tally.health() | recording.counts, ranked["order"][0]
            times = {name: methods[name]["milliseconds"] for name in ranked["order"]}
            rate = self.camera_rate or tally.usual_rate()
            tuned = tuner.tune(times, nearest.disparity(best), rate)
        timeless = isinstance(recording, FolderRecording) and abs((rate or 0) - 30) < 1e-6
        assumed = timeless and not self.camera_rate
        result = {
            "format": FORMAT,
            "kind": "stereo",
            "input": recording.name,
            "frames": tally.frames,
            "truth_frames": tally.truth_frames,
            "ranking": ranked,
            "launch": tuned and _launch(tuned, rate) | {"rate_assumed": assumed},
            "methods": methods,
            "measured_frames": tally.measured_frames(),
            "health": health,
            "scene": nearest.summary(best),
            "notes": recording.notes,
            "settings": self.settings.values() | {"truth": self.truth},
            "timeline": tally.timeline(),
        }
        result["verdict"], params = verdict(result), tuned.file() if tuned else ""
        return Outcome(result, stereo_page(result, gallery, params), params)

    def _check_found(self, methods: dict[str, Any], truth_frames: int) -> None:
        unmatched = [name for name in self.methods if not methods[name]["frames"]]
        if unmatched or (self.truth and not truth_frames):
            raise InputError(
                f"no message on {[*unmatched, self.truth][0]} has the stamp of a left image; to "
                "allow a difference, set --approximate-sync-tolerance-seconds"
            )


def _launch(tuned: Tuned, rate: float | None) -> dict[str, Any]:
    spent = tuned.milliseconds
    return {
        "method": tuned.method,
        "rate_hz": rate,
        "milliseconds": spent,
        "holds_rate": spent <= 1000 * BUDGET / rate if rate and spent else None,
        "parameters": tuned.parameters(),
    }


@contextmanager
def _opencv_threads(count: int) -> Iterator[None]:
    """OpenCV's matchers get as many threads as ours, as they do in the node."""
    usual = cv2.getNumThreads()
    cv2.setNumThreads(count or usual)
    try:
        yield
    finally:
        cv2.setNumThreads(usual)
