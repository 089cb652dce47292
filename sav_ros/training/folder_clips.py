"""Training clips cropped from a user's rectified frames with truth."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.random import Generator

from sav_ros.errors import InputError
from sav_ros.images import size_text
from sav_ros.pipeline.preparation import LONG_GAP
from sav_ros.recordings.bags.parts import storage_files
from sav_ros.recordings.folders import FolderRecording
from sav_ros.recordings.recording import TRUTH
from sav_ros.recordings.settings import RecordingSettings
from sav_ros.stereo.settings import MAX_RANGE
from sav_ros.training.frame import Frame


class FolderClips:
    """Any layout that `sav eval` reads truth from. `size` is the crop's width and height."""

    def __init__(self, folder: Path, size: tuple[int, int]) -> None:
        if storage_files(folder):
            raise InputError(f"{folder} is a bag; training needs a folder with truth in disp/")
        self._recording, self._size = FolderRecording([folder], RecordingSettings()), size
        self._starts = [i for i, files in enumerate(self._recording.files) if files.truth]
        if not self._starts:
            raise InputError(f"{folder} has no truth: it needs disp/, named as left/ is")
        next(self.clip(np.random.default_rng(0)))

    def clip(self, rng: Generator, length: int = 0) -> Iterator[Frame]:
        """Consecutive frames under one crop. Where they end early, the last is repeated."""
        index = int(rng.choice(self._starts))
        sample, corner, search = self._recording.sample(index), rng.random(2), None
        for _ in range(length or rng.choice([1, 1, 2, 4])):
            (left, right), truth = sample.capture.images(), sample.maps[TRUTH]().values
            spare = np.subtract(left.shape[1::-1], self._size)
            if spare.min() < 0 or truth.shape != left.shape[:2]:
                raise InputError(
                    f"{sample.name} is {size_text(left)} and its truth {size_text(truth)}; they "
                    "must be equal, and no smaller than the crop of {} x {}".format(*self._size)
                )
            x, y = (corner * (spare + 1)).astype(int)
            crop = np.s_[y : y + self._size[1], x : x + self._size[0]]
            left, right, truth = (np.ascontiguousarray(each[crop]) for each in (left, right, truth))
            low, high = np.nanmin(truth, initial=0), 1.2 * np.nanmax(truth, initial=100)
            search = search or (int(low), int(min(high, low + MAX_RANGE)))
            yield Frame(left, right, truth, np.zeros(truth.shape, bool), search)
            if sample.index + 1 < self._recording.length:
                following = self._recording.sample(sample.index + 1)
                soon = following.capture.stamp - sample.capture.stamp <= LONG_GAP
                sample = following if soon and following.maps else sample
