"""The table of segments that the page edits. Every change is on disk before it is answered."""

import shutil
from io import StringIO
from itertools import count
from math import nan
from pathlib import Path

from sav_ros.annotations.results import unused_columns
from sav_ros.annotations.tables import SEGMENT, Mark, read_marks
from sav_ros.errors import InputError
from sav_ros.recordings.files import write_whole
from sav_ros.recordings.table_writer import TableWriter

_COLUMNS = ["label", "frame", "image", *SEGMENT, *(f"right_{name}" for name in SEGMENT)]


class SegmentTable:
    """It holds only what the user did: lengths follow from that and the calibration of the day."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.marks: dict[int, Mark] = {}
        """By keys that follow the file's order, and are never used twice."""
        self.version = 0
        """Counts the changes."""
        self._keys = count(1)
        self._lines: dict[int, str] = {}
        self._foreign = False
        self._load()

    def refresh(self) -> bool:
        """Read the file again if another program has changed it, and say whether one had."""
        if changed := self._signature() not in (self._saved, None):
            self._load()
        return changed

    def add(self, mark: Mark) -> int:
        """Returns its key."""
        self.change(key := next(self._keys), mark)
        return key

    def change(self, key: int, mark: Mark | None) -> None:
        """Replace a mark or, with None, delete it."""
        self._done.append(self._put(key, mark))
        self._undone.clear()

    def undo(self) -> int:
        """Returns the key of the mark that changed."""
        return self._replay(self._done, self._undone, "undo")

    def redo(self) -> int:
        """Likewise."""
        return self._replay(self._undone, self._done, "redo")

    def _replay(self, source: list, target: list, verb: str) -> int:
        if not source:
            raise InputError(f"there is nothing to {verb}")
        target.append(self._put(*source[-1]))
        return source.pop()[0]

    def _put(self, key: int, mark: Mark | None) -> tuple[int, Mark | None]:
        """Nothing changes unless the file was written. Returns what would put it back."""
        lines = self._lines | {key: self._line(mark) if mark else ""}
        if self._foreign and self.path.exists():
            names = (self.path.with_name(f"{self.path.name}.{n}.bak") for n in count(1))
            shutil.copy(self.path, next(name for name in names if not name.exists()))
            self._foreign = False
        write_whole(self.path.resolve(), self._text(lines))
        self._lines, self._saved, self.version = lines, self._signature(), self.version + 1
        before = self.marks.pop(key, None)
        if mark:
            self.marks[key] = mark
        return key, before

    def _load(self) -> None:
        saved = self._signature()
        marks = read_marks(self.path, SEGMENT, may_be_empty=True) if saved else []
        self._others = unused_columns(marks[0]) if marks else []
        self.marks = {next(self._keys): mark for mark in marks}
        self._lines = {key: self._line(mark) for key, mark in self.marks.items()}
        # Writing would lose such a file's comments and titles, so a copy is kept.
        self._foreign = bool(saved) and self._text(self._lines) != self.path.read_bytes()
        self._done: list[tuple[int, Mark | None]] = []
        self._undone: list[tuple[int, Mark | None]] = []
        self._saved, self.version = saved, self.version + 1

    def _signature(self) -> tuple[int, int, int] | None:
        if not self.path.exists():
            return None
        found = self.path.stat()
        return found.st_ino, found.st_size, found.st_mtime_ns

    def _line(self, mark: Mark) -> str:
        pixels = (value for pixel in mark.pixels + mark.placed for value in pixel or (nan, nan))
        others = map(mark.others.get, self._others)
        TableWriter(text := StringIO()).write(
            [mark.label, mark.frame, mark.image, *pixels, *others]
        )
        return text.getvalue()

    def _text(self, lines: dict[int, str]) -> bytes:
        TableWriter(header := StringIO(), _COLUMNS + self._others)
        return "".join([header.getvalue(), *lines.values()]).encode()
