"""Recent frames of depth, held for a detector that answers later."""

from collections import deque

from sav_ros.errors import InputError
from sav_ros.pipeline.frame import DepthFrame

_MAX_FRAMES, _MAX_BYTES = 60, 256 << 20
# A pixel's share of the maps, and of the images as they came and as they were rectified.
_MAP_BYTES, _IMAGE_BYTES = 30, 12


class HeldFrames:
    """One thread may add while another asks."""

    def __init__(self) -> None:
        self._frames: deque[DepthFrame] = deque()

    def add(self, frame: DepthFrame) -> None:
        """Hold the newest. If time has gone back, the older ones belong to another run."""
        pair, frames = frame.source, self._frames
        if pair.capture.stamp <= self.newest:
            frames.clear()
        frames.append(frame)
        pixels = pair.full_left.shape[0] * pair.full_left.shape[1]
        size = _MAP_BYTES * frame.result.valid.size + _IMAGE_BYTES * pixels
        while len(frames) > max(min(_MAX_FRAMES, _MAX_BYTES // size), 2):
            frames.popleft()

    def clear(self) -> None:
        """Let go of them all."""
        self._frames.clear()

    @property
    def newest(self) -> int:
        """Its stamp in nanoseconds, or -1."""
        return next((frame.source.capture.stamp for frame in tuple(self._frames)[-1:]), -1)

    def at(self, stamp: int) -> DepthFrame:
        """The frame with exactly that stamp."""
        held = {frame.source.capture.stamp: frame for frame in tuple(self._frames)}
        if stamp in held:
            return held[stamp]
        reason = "none is held"
        if held:
            reason = f"the {len(held)} held run from {min(held) / 1e9:.3f} to {max(held) / 1e9:.3f}"
            if min(held) < stamp < max(held):
                reason = "it was skipped, or no left image has that stamp"
        raise InputError(f"there is no depth for the stamp {stamp / 1e9:.3f}: {reason}")
