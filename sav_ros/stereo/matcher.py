"""One interface to every dense model."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from typing import Any

from sav_ros.errors import SettingsError, needs_extra
from sav_ros.images import Array, checked_pair
from sav_ros.stereo.model import Model, Pair
from sav_ros.stereo.result import StereoResult
from sav_ros.stereo.settings import MatcherSettings


class StereoMatcher:
    """Disparity for a stream of rectified pairs. One matcher serves one stream, on one thread.

    The keywords are the fields of `MatcherSettings`. Images are uint8, H x W or H x W x 3 RGB.
    A change of image size starts a new stream.
    """

    def __init__(self, model: str = MatcherSettings.model, **settings: Any) -> None:
        unknown = settings.keys() - dict(MatcherSettings.rules())
        if unknown:
            raise SettingsError(f"StereoMatcher has no setting named {', '.join(sorted(unknown))}")
        self.settings = MatcherSettings(model=model, **settings)
        self._model = _load(self.settings)
        self._size: tuple[int, ...] = ()

    def process(self, left: Array, right: Array) -> StereoResult:
        """This frame's result, from this frame and earlier ones."""
        left, right = checked_pair(left, right)
        self._begin(left.shape[:2])
        return self._model.process(left, right)

    def process_clip(self, pairs: Iterable[Pair]) -> Iterator[StereoResult]:
        """One result a pair, in order and lazily, starting from an empty memory."""
        self.reset()
        checked = (checked_pair(pair[0], pair[1]) for pair in pairs)
        for size, run in groupby(checked, lambda pair: pair[0].shape[:2]):
            self._begin(size)
            yield from self._model.process_clip(run)

    def push(self, left: Array, right: Array) -> list[StereoResult]:
        """Add a live pair, and get the results now ready, in order.

        Only the paper model holds any back, by up to `look_ahead` frames.
        """
        left, right = checked_pair(left, right)
        return self._begin(left.shape[:2]) + self._model.push(left, right)

    def flush(self) -> list[StereoResult]:
        """The results that `push` still owes."""
        return self._model.flush()

    def reset(self) -> None:
        """Forget all earlier frames."""
        self._model.reset()

    def set_range(self, min_disparity: int, max_disparity: int) -> None:
        """Change the search without loading the model again. Earlier frames are forgotten."""
        settings = replace(self.settings, min_disparity=min_disparity, max_disparity=max_disparity)
        self._model.set_range(settings.min_disparity, settings.max_disparity)
        self.settings = settings
        self.reset()

    def _begin(self, size: tuple[int, ...]) -> list[StereoResult]:
        if size == self._size:
            return []
        owed = self.flush()
        self.reset()
        self._size = size
        return owed


def _load(settings: MatcherSettings) -> Model:
    # Imported here, so that each model brings in only its own dependencies.
    if settings.model == "stream":
        from sav_ros.stereo.stream.model import StreamModel

        return StreamModel(settings)
    if settings.model == "sgbm":
        from sav_ros.stereo.opencv import OpenCvModel

        return OpenCvModel(settings)
    if settings.model == "onnx":
        from sav_ros.stereo.onnx.model import OnnxModel

        return OnnxModel(settings)
    with needs_extra("torch", "the paper model"):
        from sav_ros.stereo.paper.model import PaperModel

    return PaperModel(settings)
