"""A user's graph behind `StereoMatcher`."""

import cv2
import numpy as np

from sav_ros.errors import SettingsError
from sav_ros.images import Array
from sav_ros.stereo.consistency import TRUSTED, left_right_confidence
from sav_ros.stereo.model import Model, from_zero
from sav_ros.stereo.onnx.graph import StereoGraph
from sav_ros.stereo.onnx.inputs import Size, resized
from sav_ros.stereo.onnx.trial import made_up_pair, tried
from sav_ros.stereo.result import StereoResult
from sav_ros.stereo.settings import MatcherSettings


class OnnxModel(Model):
    """It has no memory. The constructor refuses a graph that fails its trial."""

    def __init__(self, settings: MatcherSettings) -> None:
        if not settings.weights:
            raise SettingsError("the onnx model needs weights: set them to a stereo .onnx graph")
        self._graph = StereoGraph(settings.weights, settings.device, settings.thread_count)
        self._reading = tried(self._graph, settings.pixel_scale, settings.output_scale)
        self.set_range(settings.min_disparity, settings.max_disparity)
        # Loads the confidence's kernel now, so that no frame waits for it.
        left, right, _ = made_up_pair((16, 16))
        left_right_confidence(left, right, np.zeros((16, 16), np.float32))

    def set_range(self, low: int, high: int) -> None:
        self._low, self._high = low, high

    def process(self, left: Array, right: Array) -> StereoResult:
        own, reading = (left.shape[1], left.shape[0]), self._reading
        size, views = self._graph.inputs.size_for(own), (left, from_zero(right, self._low))
        small = [resized(view, size) for view in views]
        output = self._graph.run(small[0], small[1], reading.pixel_scale, [reading.output])
        shift = self._graph.aligned(output[reading.output], small[0]) * np.float32(reading.factor)
        # The check runs at the smaller of the two sizes: a finer one would fail a sound estimate.
        if size[0] < own[0]:
            confidence = _nearest(left_right_confidence(small[0], small[1], shift), own)
            shift = _rescaled(shift, own)
        else:
            shift = _rescaled(shift, own)
            confidence = left_right_confidence(*views, shift)
        count = self._high - self._low
        disparity = np.nan_to_num(shift).clip(0, count) + np.float32(self._low)
        # Where the right image was moved, its edge was repeated, and that matches nothing.
        target = np.arange(own[0], dtype=np.float32) - disparity
        confidence *= (shift > -0.5) & (shift < count) & (target >= -0.5) & (target < own[0] - 0.5)
        return StereoResult(disparity, confidence, confidence >= TRUSTED)

    def reset(self) -> None:
        """There is nothing to forget."""


def _nearest(values: Array, size: Size) -> Array:
    """Interpolating across an edge would invent points between two surfaces."""
    return cv2.resize(values, size, interpolation=cv2.INTER_NEAREST_EXACT)


def _rescaled(shift: Array, size: Size) -> Array:
    return _nearest(shift, size) * np.float32(size[0] / shift.shape[1])
