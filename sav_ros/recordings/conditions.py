"""The frames of a run on which a robot would have stopped, and why."""

from collections import Counter

from sav_ros.pipeline.frame import DepthFrame

_SOME_DEPTH = 1.0
"""Percent of valid pixels from which even a blind frame is a result."""


class Conditions:
    """Counts each condition, and keeps its first message."""

    def __init__(self) -> None:
        self.frames = self.usable = 0
        """All frames, and those that have depth."""
        self._counts = Counter[str]()
        self._first: dict[str, str] = {}

    def add(self, index: int, frame: DepthFrame, valid_percent: float) -> str:
        """Returns the frame's conditions, such as blind or too_near, with spaces between."""
        health, fault = frame.source.health, frame.fault
        found = {"blind" if health.usable else health.verdict.value: fault}
        found["too_near"] = frame.too_near
        names = [name.replace(" ", "_") for name, message in found.items() if message]
        for name, message in zip(names, filter(None, found.values()), strict=True):
            # The recording's own notes say what is wrong with a rig.
            self._first.setdefault(name, f"{index}: {message}" if health.usable else str(index))
        self._counts.update(names)
        self.frames += 1
        self.usable += not fault or valid_percent >= _SOME_DEPTH
        return " ".join(names)

    @property
    def notes(self) -> list[str]:
        """One for each condition that arose."""
        return [
            f"{name} in {count} of {self.frames} frames, first at pair {self._first[name]}"
            for name, count in self._counts.items()
        ]
