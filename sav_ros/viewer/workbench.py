"""What the page can ask for: segments with their lengths, and changes to them."""

from contextlib import suppress
from dataclasses import dataclass, replace
from math import isfinite
from typing import Any

from sav_ros.annotations.frames import NO_PAIR, find_frames, picture_name
from sav_ros.annotations.marks import match_marks
from sav_ros.annotations.results import Record, records_of, refused_record, results_text
from sav_ros.annotations.tables import Mark, Pixel
from sav_ros.errors import InputError
from sav_ros.geometry.triangulation import epipolar_curve
from sav_ros.viewer.frames import Frames
from sav_ros.viewer.table import SegmentTable

MAX_LABEL = 500
Answer = dict[str, Any]
"""Becomes JSON."""


@dataclass(frozen=True)
class _Measured:
    record: Record
    end_reasons: tuple[str, ...] = ("", "")


class Workbench:
    """One thread at a time may use it."""

    def __init__(self, frames: Frames, table: SegmentTable, **options: Any) -> None:
        """`options` are those of `measure`."""
        self.frames, self.table, self._options = frames, table, options
        self._measured: dict[int, _Measured] = {}
        self._place_marks()
        # The kernels are loaded now, so that the first click does not wait for them.
        pair = frames.first_pair()
        self._trial = Mark("", ((9.0, 9.0), (12.0, 9.0)), (None, None))
        match_marks(pair, [replace(self._trial, placed=((5.0, 9.0), None))], **options)
        epipolar_curve(pair.optics.rig, (9, 9))

    def refresh(self) -> None:
        """Take in what another program has saved to the table."""
        if self.table.refresh():
            self._place_marks()

    def segments(self) -> Answer:
        """All of them. Those of frames that have not been opened have no result yet."""
        rows = [self._row(key) for key in sorted(self.table.marks)]
        return {"version": self.table.version, "rows": rows}

    def frame(self, index: int) -> Answer:
        """One frame's name and its segments, measured."""
        keys = self._measure(index)
        pair = self.frames.pair(index)
        if not keys:  # so that the pair's pyramids are there for the first click
            match_marks(pair, [self._trial], **self._options)
        return {
            "version": self.table.version,
            "name": picture_name(self.frames.recording, index),
            "rows": [self._row(key, True) for key in keys],
        }

    def lengths(self, index: int) -> Answer:
        """One frame's segments, for the list alone."""
        return {"version": self.table.version, "rows": list(map(self._row, self._measure(index)))}

    def add(self, asked: Answer) -> Answer:
        """From `frame`, `pixels` and `label`."""
        if type(index := asked.get("frame")) is not int:
            raise InputError("a segment needs a frame number")
        self.frames.pair(index)
        image = picture_name(self.frames.recording, index)
        blank = Mark("", _pixels(asked.get("pixels"), False), (None, None), index, image)
        key = self.table.add(_edited(blank, asked))
        self._frames[key] = index
        return self._changed(key)

    def edit(self, key: int, asked: Answer | None) -> Answer:
        """Change any of `label`, `pixels` and `placed`; or, with None, delete the segment."""
        if key not in self.table.marks:
            raise InputError("that segment is gone: the table was changed elsewhere")
        self.table.change(key, None if asked is None else _edited(self.table.marks[key], asked))
        return self._changed(key)

    def undo(self, redo: bool) -> Answer:
        """Take back the last change, or the last undo."""
        return self._changed(self.table.redo() if redo else self.table.undo())

    def export(self) -> str:
        """The CSV that `sav measure` gives for the table."""
        if not self.table.marks:
            raise InputError("there is nothing to export yet")
        waiting = {self._frames[key] for key in self.table.marks.keys() - self._measured.keys()}
        for index in sorted(each for each in waiting if isinstance(each, int)):
            self._measure(index)
        records = [self._measured[key].record for key in sorted(self.table.marks)]
        return results_text("segments", records)

    def _place_marks(self) -> None:
        marks, self._measured = self.table.marks, {}
        found = find_frames(self.frames.recording, [(m.frame, m.image) for m in marks.values()])
        self._frames = dict(zip(marks, found, strict=True))
        for key, frame in self._frames.items():
            if isinstance(frame, str):
                self._measured[key] = _Measured(refused_record(marks[key], frame))

    def _changed(self, key: int) -> Answer:
        frame = self._frames[key]
        self._measured.pop(key, None)
        if isinstance(frame, int):
            self._measure(frame)
        elif key in self.table.marks:
            self._measured[key] = _Measured(refused_record(self.table.marks[key], frame))
        row = self._row(key, True) if key in self.table.marks else None
        return {"version": self.table.version, "key": key, "row": row}

    def _measure(self, index: int) -> list[int]:
        """Returns the keys of the frame's segments."""
        keys = [k for k, at in self._frames.items() if at == index and k in self.table.marks]
        if not (waiting := [key for key in keys if key not in self._measured]):
            return keys
        image = picture_name(self.frames.recording, index)
        marks = [self.table.marks[key] for key in waiting]
        marks = [replace(mark, frame=index, image=mark.image or image) for mark in marks]
        try:
            found = match_marks(self.frames.pair(index), marks, **self._options)
        except NO_PAIR as error:
            made = [_Measured(refused_record(mark, str(error))) for mark in marks]
        else:
            ends = zip(found.reasons[::2], found.reasons[1::2], strict=True)
            made = list(map(_Measured, records_of(marks, found), ends))
        self._measured.update(zip(waiting, made, strict=True))
        return keys

    def _row(self, key: int, with_curves: bool = False) -> Answer:
        mark, frame = self.table.marks[key], self._frames[key]
        row = {"key": key, "label": mark.label, "pixels": mark.pixels, "placed": mark.placed}
        row["frame"] = frame if isinstance(frame, int) else None
        if measured := self._measured.get(key):
            values = {k: v if v == v else None for k, v in measured.record.items()}
            matches = [[values[f"right_{axis}{end}"] for axis in "xy"] for end in "12"]
            row["result"] = {
                "length": values["length_m"],
                "uncertainty": values["uncertainty_m"],
                "range": values["range_m"],
                "reason": values["reason"],
                "endReasons": measured.end_reasons,
                "matches": [None if None in match else match for match in matches],
            }
        if with_curves and isinstance(frame, int):
            with suppress(*NO_PAIR):  # which the result already says
                rig = self.frames.pair(frame).optics.rig
                row["curves"] = [epipolar_curve(rig, end).round(2).tolist() for end in mark.pixels]
        return row


def _edited(mark: Mark, asked: Answer) -> Mark:
    label = asked.get("label", mark.label)
    if not isinstance(label, str) or len(label) > MAX_LABEL:
        raise InputError(f"a label is text of at most {MAX_LABEL} characters")
    if "label" in asked:
        label = " ".join(label.replace("\0", "").encode(errors="replace").decode().split())
    pixels = _pixels(asked["pixels"], False) if "pixels" in asked else mark.pixels
    # A match that was placed by hand belongs to the pixel that it was placed for.
    ends = zip(mark.placed, mark.pixels, pixels, strict=True)
    kept = tuple(placed if old == new else None for placed, old, new in ends)
    placed = _pixels(asked["placed"], True) if "placed" in asked else kept
    return replace(mark, label=label, pixels=pixels, placed=placed)


def _pixels(value: Any, may_be_missing: bool) -> tuple[Any, ...]:
    def pixel(given: Any) -> Pixel | None:
        if given is None and may_be_missing:
            return None
        x, y = (round(float(each), 2) for each in given)
        if not isfinite(x + y) or max(abs(x), abs(y)) > 1e6:
            raise ValueError
        return x, y

    try:
        start, end = map(pixel, value)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"a segment is two pixels, not {value!r:.80}") from error
    return start, end
