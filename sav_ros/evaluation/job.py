"""One recording's evaluation, from its paths to its result and its report."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tqdm import tqdm

from sav_ros.errors import InputError
from sav_ros.evaluation.comparison import compare
from sav_ros.evaluation.gallery import Gallery
from sav_ros.evaluation.methods import is_topic
from sav_ros.evaluation.report import stereo_page
from sav_ros.evaluation.tally import Tally
from sav_ros.recordings.files import write_whole
from sav_ros.recordings.opening import open_recording
from sav_ros.recordings.recording import TRUTH
from sav_ros.recordings.settings import OfflineSettings

FORMAT = 1
RESULT, REPORT = "result.json", "report.html"
Result = dict[str, Any]
"""The contents of result.json, which docs/evaluation.md describes."""


@dataclass(frozen=True)
class Job:
    """It can be sent to another process or machine that sees the same paths."""

    paths: tuple[Path, ...]
    methods: tuple[str, ...]
    settings: OfflineSettings
    truth: str = ""
    """A bag's topic. A folder's truth is found by itself."""

    def run(self, progress: bool = False) -> tuple[Result, str]:
        """The result, and the report's HTML."""
        maps = {name: name for name in self.methods if is_topic(name)}
        maps |= {TRUTH: self.truth} if self.truth else {}
        with open_recording(list(self.paths), self.settings, maps) as recording:
            expected, frames = recording.expected, compare(recording, self.methods, self.settings)
            tally, gallery = Tally(self.methods, expected), Gallery(self.methods[0], expected)
            for scored in tqdm(frames, total=expected, unit="pair", disable=not progress or None):
                tally.add(scored)
                gallery.add(scored, tally.seconds(scored))
        methods = tally.methods()
        unmatched = [name for name in self.methods if not methods[name]["frames"]]
        if unmatched or (self.truth and not tally.truth_frames):
            raise InputError(
                f"no message on {[*unmatched, self.truth][0]} has the stamp of a left image; to "
                "allow a difference, set --approximate-sync-tolerance-seconds"
            )
        result = {
            "format": FORMAT,
            "kind": "stereo",
            "input": recording.name,
            "frames": tally.frames,
            "truth_frames": tally.truth_frames,
            "methods": methods,
            "health": tally.health() | recording.counts,
            "notes": recording.notes,
            "settings": vars(self.settings) | {"truth": self.truth},
            "timeline": tally.timeline(),
        }
        return result, stereo_page(result, gallery)


def save(folder: Path, result: Result, page: str) -> None:
    """The result goes last, so its presence says that both files are whole."""
    folder.mkdir(parents=True, exist_ok=True)
    write_whole(folder / REPORT, page.encode(errors="replace"))
    write_whole(folder / RESULT, json.dumps(result, indent=1, allow_nan=False).encode())
