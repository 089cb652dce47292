"""Two videos, or one that holds both views side by side, as a recording."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property
from itertools import count
from pathlib import Path

import cv2

from sav_ros.errors import InputError
from sav_ros.images import MAX_SIDE, Array
from sav_ros.pipeline.capture import Capture
from sav_ros.recordings.recording import Recording, Sample
from sav_ros.recordings.settings import RecordingSettings

VIDEOS = ".mp4", ".avi", ".mov", ".mkv", ".m4v", ".mpg", ".mpeg", ".webm", ".wmv", ".mts"
_NEAR = 30
"""Frames ahead that are reached sooner by decoding than by seeking."""
_CLOCK_MS = 1.0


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
        spans = self.spans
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
                    yield self._of(index, list(map(_retrieved, videos)))
        if (lost := self._skips[0] + self.length - index) > 1:
            self.note(f"the video ends early: its last {lost} frames cannot be decoded")

    @property
    def indices(self) -> Sequence[int]:
        return range(self._skips[0], self._skips[0] + self.length)

    def _sample(self, index: int) -> Sample:
        numbers = (index - self._skips[0] + skip for skip in self._skips)
        return self._of(
            index, [each.frame(n) for each, n in zip(self._seekers, numbers, strict=True)]
        )

    @cached_property
    def _seekers(self) -> list["_Seeker"]:
        return [_Seeker(path, self._resources) for path in self._paths]

    def _of(self, index: int, views: list[Array]) -> Sample:
        stamp, right = round(index * 1e9 / self.rate), views[1] if len(views) == 2 else None
        return Sample(index, Capture(stamp, views[0], right, crossed=self.settings.crossed))


class _Seeker:
    """Any frame of a video, by the number that reading from the start would give it."""

    def __init__(self, path: Path, stack: ExitStack) -> None:
        self._path, self._video = path, _opened(path, stack)
        self._period = 1000 / self._video.get(cv2.CAP_PROP_FPS)
        self._at = -1
        # OpenCV seeks by time, which gives a frame's number only while the rate is even.
        self._even = True
        self._step_to(0)

    def frame(self, number: int) -> Array:
        """RGB."""
        if self._even and not 0 <= number - self._at <= _NEAR:
            self._video.set(cv2.CAP_PROP_POS_FRAMES, number)
            self._at = number
            self._even = self._video.grab() and self._on_time()
            if not self._even:
                self._rewind()
        elif number < self._at:
            self._rewind()
        self._step_to(number)
        return _retrieved(self._video)

    def _step_to(self, number: int) -> None:
        while self._at < number:
            if not self._video.grab():
                self._rewind()
                raise InputError(f"{self._path} ends early: frame {number} cannot be decoded")
            self._at += 1
            self._even &= self._on_time()

    def _on_time(self) -> bool:
        return abs(self._video.get(cv2.CAP_PROP_POS_MSEC) - self._at * self._period) < _CLOCK_MS

    def _rewind(self) -> None:
        self._video.open(str(self._path.resolve()))
        self._at = -1


def _retrieved(video: cv2.VideoCapture) -> Array:
    return cv2.cvtColor(video.retrieve()[1], cv2.COLOR_BGR2RGB)


def _opened(path: Path, stack: ExitStack) -> cv2.VideoCapture:
    video = cv2.VideoCapture(str(path.resolve()))
    stack.callback(video.release)
    if not (video.isOpened() and video.get(cv2.CAP_PROP_FPS) > 0):
        raise InputError(f"{path} is not a video that can be read")
    if (width := video.get(cv2.CAP_PROP_FRAME_WIDTH)) > MAX_SIDE:
        raise InputError(f"{path} is {width:g} pixels wide; the limit is {MAX_SIDE}")
    return video
