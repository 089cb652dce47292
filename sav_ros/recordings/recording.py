"""What bags, folders and videos have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from itertools import islice
from math import ceil, inf

from sav_ros.errors import InputError
from sav_ros.levels import Levels
from sav_ros.matching.rig_health import Verdict
from sav_ros.pipeline.capture import Capture, UndecidedError
from sav_ros.pipeline.preparation import Preparer, Rectified
from sav_ros.pipeline.settings import PairSettings
from sav_ros.recordings.maps import StoredMap
from sav_ros.recordings.settings import RecordingSettings

Span = tuple[float, float]
"""Nanoseconds from a recording's start: the first to read, and the first not to."""

TRUTH = "truth"
_MAX_NOTES = 20
_MAX_UNDECIDED = 150


@dataclass(frozen=True)
class Sample:
    """One pair of a recording."""

    index: int
    """A folder's or video's frame number. In a bag, it counts the pairs read."""
    capture: Capture
    name: str = ""
    """The left picture's file, if it has one."""
    maps: Mapping[str, Callable[[], StoredMap]] = field(default_factory=dict)
    """Readers of the disparity or depth stored with it, under `TRUTH` or their topic."""


class Recording(ABC):
    """A context manager. Reading never changes what is stored, and holds few pairs at a time."""

    def __init__(self, name: str, settings: RecordingSettings) -> None:
        self.name, self.settings = name, settings
        self.length = 0
        """About how many pairs it holds in all."""
        self.duration = 0
        """In nanoseconds."""
        self.notes: list[str] = []
        """What was lost or left out, for the user."""
        self.counts: dict[str, float] = {"bad_pairs": 0, "unpaired_images": 0}
        """Figures on its health, which are complete once it has been read."""
        self._resources = ExitStack()
        self._subjects: set[object] = set()

    @abstractmethod
    def samples(self) -> Iterator[Sample]:
        """The pairs within `spans`, in order. Their images may still have to be decoded."""

    @property
    @abstractmethod
    def indices(self) -> Sequence[int]:
        """The `Sample.index` of every pair of the whole recording, in order."""

    def sample(self, index: int) -> Sample:
        """Any one pair, whatever `spans` are. A bag's has no maps. It is not thread-safe."""
        indices = self.indices
        if index not in indices:
            held = f"its pairs are {indices[0]} to {indices[-1]}" if indices else "it has none"
            raise InputError(f"{self.name} has no pair {index}: {held}")
        return self._sample(index)

    @abstractmethod
    def _sample(self, index: int) -> Sample: ...

    def decoded(self, every: int = 1) -> Iterator[Sample]:
        """Those that can be decoded, with arrays for images. Having none is an error.

        With `every`, only one pair in that many is decoded.
        """
        found, levels, reason = False, Levels(), f"it lasts {self.duration / 1e9:.3g} s"
        for sample in islice(self.samples(), 0, None, every):
            try:
                left, right = sample.capture.images(levels)
            except InputError as error:
                reason = str(error)
                self.counts["bad_pairs"] += 1
                self.note(f"pair {sample.index} was skipped: {error}")
                continue
            found = True
            yield replace(sample, capture=replace(sample.capture, left=left, right=right))
        if not found:
            raise InputError(f"{self.name} has no usable pair in the part that was read: {reason}")

    def prepared(self, settings: PairSettings) -> Iterator[tuple[Sample, Rectified]]:
        """Those of `decoded`, each with the pair to match. Faults of the rig are noted."""
        prepare, found = Preparer(settings), False
        undecided: list[UndecidedError] = []
        for sample in self.decoded():
            try:
                pair, found = prepare(sample.capture), True
            except UndecidedError as error:  # the lens may still be covered
                undecided.append(error.with_traceback(None))
                if len(undecided) == _MAX_UNDECIDED:
                    raise
                self.counts["bad_pairs"] += 1
                self.note(f"pairs from {sample.index} were skipped: {error}", UndecidedError)
                continue
            if pair.optics and pair.optics.remark:
                self.note(pair.optics.remark)
            if pair.health.verdict not in (Verdict.FINE, Verdict.TOO_FEW_FEATURES):
                self.note(f"at pair {sample.index}, {pair.health.message}", pair.health.verdict)
            yield sample, pair
        if not found:
            raise undecided[-1]

    @property
    def spans(self) -> list[Span]:
        """The parts that the settings ask for."""
        start, clips = round(self.settings.start * 1e9), self.settings.clips
        stop = start + round(self.settings.duration * 1e9) if self.settings.duration else inf
        length, clip = min(stop, self.duration) - start, self.settings.clip_seconds * 1e9
        if not clips or clips * clip >= length:
            return [(start, stop)]
        firsts = (start + (n + 0.5) * length / clips - clip / 2 for n in range(clips))
        return [(first, first + clip) for first in firsts]

    @property
    def expected(self) -> int:
        """About how many pairs `samples` gives."""
        covered = sum(max(min(stop, self.duration) - start, 0) for start, stop in self.spans)
        return ceil(self.length * covered / self.duration) if self.duration else self.length

    def note(self, text: str, subject: object = None) -> None:
        """Add to `notes`, which stay few. Only the first note on a `subject` is kept."""
        if len(self.notes) <= _MAX_NOTES and (subject or text) not in self._subjects:
            self._subjects.add(subject or text)
            self.notes.append(text if len(self.notes) < _MAX_NOTES else "and more of the like")

    def close(self) -> None:
        """Release the files."""
        self._resources.close()

    def __enter__(self) -> "Recording":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
