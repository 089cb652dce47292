"""Two videos, or one that holds both views side by side, as a recording."""

from collections.abc import Iterator
from contextlib import ExitStack
from itertools import count
from pathlib import Path

import cv2

from sav_ros.errors import InputError
from sav_ros.images import MAX_SIDE
from sav_ros.pipeline.capture import Capture
from sav_ros.recordings.recording import Recording, Sample
from sav_ros.recordings.settings import RecordingSettings

VIDEOS = ".mp4", ".avi", ".mov", ".mkv", ".m4v", ".mpg", ".mpeg", ".webm", ".wmv", ".mts"


class VideoRecording(Recording):
    """Frames are numbered and timed by the left video."""

    def __init__(self, paths: list[Path], settings: RecordingSettings) -> None:
        super().__init__(" and ".join(map(str, paths)), settings)
        self._paths = paths
        offset = settings.frame_offset if len(paths) == 2 else 0
        self._skips = (max(-offset, 0), max(offset, 0))[: len(paths)]
        with ExitStack() as stack:
            videos = [_opened(path, stack) for path in paths]
            rates = [video.get(cv2.CAP_PROP_FPS) for video in videos]
            lengths = [int(video.get(cv2.CAP_PROP_FRAME_COUNT)) for video in videos]
        # 30 and 29.97 would be a whole frame apart after 33 seconds.
        if abs(rates[0] / rates[-1] - 1) > 1e-4:
            raise InputError(
                f"{paths[0]} has {rates[0]:g} frames a second and {paths[1]} {rates[1]:g}, so "
                "their frames show different moments"
            )
        self.rate = rates[0]
        """Frames a second."""
        rest = [length - skip for length, skip in zip(lengths, self._skips, strict=True)]
        self.length = max(min(rest), 0)
        self.duration = round((self._skips[0] + self.length) * 1e9 / self.rate)
        if lone := sum(lengths) - len(paths) * self.length:
            self.counts["unpaired_images"] = lone
            self.note(f"{lone} frames have no partner in the other video and were left out")

    def samples(self) -> Iterator[Sample]:
        spans, settings = self.spans, self.settings
        raw = settings.raw and bool(settings.calibration or settings.images == "raw")
        with ExitStack() as stack:
            videos = [_opened(path, stack) for path in self._paths]
            # Seeking can land on a neighbouring frame, so every frame is passed in turn.
            for video, skip in zip(videos, self._skips, strict=True):
                all(video.grab() for _ in range(skip))
            for index in count(self._skips[0]):
                stamp = round(index * 1e9 / self.rate)
                if stamp >= spans[-1][1]:
                    return
                if not all(video.grab() for video in videos):
                    break
                if any(start <= stamp < stop for start, stop in spans):
                    views = [cv2.cvtColor(v.retrieve()[1], cv2.COLOR_BGR2RGB) for v in videos]
                    right = views[1] if len(views) == 2 else None
                    yield Sample(index, Capture(stamp, views[0], right, raw=raw))
        if (lost := self._skips[0] + self.length - index) > 1:
            self.note(f"the video ends early: its last {lost} frames cannot be decoded")


def _opened(path: Path, stack: ExitStack) -> cv2.VideoCapture:
    video = cv2.VideoCapture(str(path.resolve()))
    stack.callback(video.release)
    if not (video.isOpened() and video.get(cv2.CAP_PROP_FPS) > 0):
        raise InputError(f"{path} is not a video that can be read")
    if (width := video.get(cv2.CAP_PROP_FRAME_WIDTH)) > MAX_SIDE:
        raise InputError(f"{path} is {width:g} pixels wide; the limit is {MAX_SIDE}")
    return video
