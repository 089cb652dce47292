"""`model="paper"`: the Stereo Any Video network, over windows of frames."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
import torch

from sav_ros.errors import InputError, SettingsError
from sav_ros.images import Array, size_text, to_grey, to_rgb
from sav_ros.stereo.consistency import TRUSTED, left_right_confidence
from sav_ros.stereo.devices import torch_device
from sav_ros.stereo.model import Pair, from_zero
from sav_ros.stereo.paper.checkpoint import load_network
from sav_ros.stereo.paper.network import Encoded
from sav_ros.stereo.paper.prior import MAX_FRAMES
from sav_ros.stereo.result import StereoResult
from sav_ros.stereo.settings import MatcherSettings

MAX_WINDOW_PIXELS = MAX_FRAMES * 1920 * 1080


@dataclass(frozen=True)
class _Frame:
    greys: Pair
    encoded: Encoded


class PaperModel:
    """Each pair is encoded once, however many windows it is part of."""

    def __init__(self, settings: MatcherSettings) -> None:
        _check(settings)
        self._settings = settings
        self._device = torch_device(settings.device)
        self._network = load_network(settings.weights).to(self._device)
        self._recent: deque[_Frame] = deque(maxlen=settings.window)
        self._owed = 0

    def process(self, left: Array, right: Array) -> StereoResult:
        """This pair's result, from the window that ends with it."""
        if self._owed:
            raise InputError(f"push() still owes {self._owed} results; flush() before process()")
        self._recent.append(self._frame(left, right))
        return self._results(self._recent, slice(-1, None))[0]

    def push(self, left: Array, right: Array) -> list[StereoResult]:
        """The result of the pair `look_ahead` before this one, if it is still owed."""
        self._recent.append(self._frame(left, right))
        if self._owed < self._settings.look_ahead:
            self._owed += 1
            return []
        due = len(self._recent) - 1 - self._owed
        return self._results(self._recent, slice(due, due + 1))

    def flush(self) -> list[StereoResult]:
        """The results still owed. Their frames stay in the window."""
        owed, self._owed = self._owed, 0
        return self._results(self._recent, slice(-owed, None)) if owed else []

    def reset(self) -> None:
        self._recent.clear()
        self._owed = 0

    def set_range(self, low: int, high: int) -> None:
        self._settings = replace(self._settings, min_disparity=low, max_disparity=high)

    def process_clip(self, pairs: Iterable[Pair]) -> Iterator[StereoResult]:
        """Windows overlap by half. Each gives its middle frames, which see both ways in time."""
        length = self._settings.window
        stride = max(length // 2, 1)
        margin = (length - stride) // 2
        window: list[_Frame] = []
        done = 0
        for left, right in pairs:
            window.append(self._frame(left, right))
            if len(window) == length:
                yield from self._results(window, slice(done, length - margin))
                del window[:stride]
                done = length - margin - stride
        if done < len(window):
            yield from self._results(window, slice(done, None))

    def _frame(self, left: Array, right: Array) -> _Frame:
        height, width = left.shape[:2]
        if self._settings.window * height * width > MAX_WINDOW_PIXELS:
            raise InputError(
                f"a window of {self._settings.window} frames of {size_text(left)} is over the "
                f"limit of {MAX_WINDOW_PIXELS:,} pixels; shorten the window or shrink the images"
            )
        moved = from_zero(right, self._settings.min_disparity)
        views = (torch.tensor(to_rgb(image), device=self._device) for image in (left, moved))
        with self._inference():
            encoded = self._network.encode(*(view.permute(2, 0, 1)[None, None] for view in views))
        # Copied, because a camera driver may fill the same arrays with its next frame.
        return _Frame((to_grey(left).copy(), to_grey(right).copy()), encoded)

    def _results(self, window: Sequence[_Frame], wanted: slice) -> list[StereoResult]:
        with self._inference():
            encoded = [frame.encoded for frame in window]
            shifts = self._network.match(encoded, self._settings.iterations)[0, wanted]
        return list(map(self._result, list(window)[wanted], shifts.cpu().numpy()))

    def _result(self, frame: _Frame, shift: Array) -> StereoResult:
        # The authors mirror a negative estimate. Beyond rounding, that is no measurement.
        disparity = np.abs(shift) + np.float32(self._settings.min_disparity)
        in_range = (shift > -0.5) & (disparity < self._settings.max_disparity)
        confidence = left_right_confidence(*frame.greys, disparity) * in_range
        return StereoResult(disparity, confidence, confidence >= TRUSTED)

    @contextmanager
    def _inference(self) -> Iterator[None]:
        """No gradients, our thread count and, on CUDA, mixed precision; all undone afterwards."""
        threads, kind = torch.get_num_threads(), self._device.type
        torch.set_num_threads(self._settings.thread_count)
        try:
            with torch.inference_mode(), torch.autocast(kind, enabled=kind == "cuda"):
                yield
        finally:
            torch.set_num_threads(threads)


def _check(settings: MatcherSettings) -> None:
    if not settings.weights:
        raise SettingsError(
            "the paper model needs weights: set them to a checkpoint such as "
            "StereoAnyVideo_MIX.pth, linked from https://github.com/TomTomTommi/stereoanyvideo"
        )
    if settings.look_ahead >= settings.window:
        raise SettingsError(
            f"look_ahead is {settings.look_ahead}; it must be less than window, {settings.window}"
        )
