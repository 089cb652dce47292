"""Tables of points and segments: which column is which, and which lines are rows."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from math import dist
from pathlib import Path

from sav_ros.annotations.rows import Row, cell_frame, cell_value, read_rows
from sav_ros.errors import InputError
from sav_ros.recordings.table_writer import NUMERAL, unguarded

POINT, SEGMENT = ("x", "y"), ("x1", "y1", "x2", "y2")
Pixel = tuple[float, float]

_MAX_TITLES = 1000
# Each role's names, the likeliest first, as `_plain` spells them.
_ROLES = {
    "label": ("label", "name", "id", ""),
    "frame": ("frame", "framenumber", "frameindex", "frameidx", "frameno", "framenum", "frameid"),
    "image": (
        *("image", "imagename", "imagefile", "imagepath", "imagefilename", "leftimage", "img"),
        *("picture", "photo", "filename", "file"),
    ),
    "accepted": ("accepted",),
}
_RIGHT_PIXEL = re.compile(r"(?:right|r)([xy][12]?)|([xy])(?:right|r)([12]?)|([xy][12])(?:right|r)")
_LEFT_PIXEL = re.compile(r"(?:left|l)?([xy][12]?)|([xy])(?:left|l)([12]?)|([xy][12])(?:left|l)")


@dataclass(frozen=True)
class Mark:
    """One row: a point, or a segment's two ends, on one pair of a recording."""

    label: str
    pixels: tuple[Pixel, ...]
    placed: tuple[Pixel | None, ...]
    """Where the user put each in the right image; None where it is to be matched."""
    frame: int | None = None
    image: str = ""
    others: dict[str, str] = field(default_factory=dict)
    """The cells of the columns that mean nothing to us, by their headings."""

    @classmethod
    def of(cls, label: str, values: Sequence[float]) -> "Mark":
        """From x, y, x, y and so on."""
        pixels = tuple(zip(values[::2], values[1::2], strict=True))
        return cls(label, pixels, (None,) * len(pixels))


def read_marks(path: Path, columns: Sequence[str], may_be_empty: bool = False) -> list[Mark]:
    """A table with the `columns` of a `POINT` or a `SEGMENT`. docs/commands.md has the rules."""

    def is_header(cells: list[str]) -> bool:
        return set(columns) <= {_pixel_column(cell) for cell in cells}

    rows, separator = read_rows(path, is_header)
    if not rows and may_be_empty:
        return []
    headers = [row for row in rows[:_MAX_TITLES] if is_header(row.cells)]
    if separator == " ":  # where a comment's words are cells, and NumPy's header is `# x y`
        width = len(rows[-1].cells) if rows else 0
        for _, cells in headers:
            if cells[0] == "#" and len(cells) == width + 1:
                del cells[0]
        headers = [row for row in headers if row.cells[0][:1] != "#" or len(row.cells) == width]
    if not headers:
        return _without_header(path, rows, columns, separator)
    header = min(headers, key=lambda row: row.cells[0].startswith("#"))
    body = [row for row in rows if row.line > header.line and row.cells != header.cells]
    layout = _Layout(path, header.cells, columns, separator)
    marks = layout.marks(row for row in body if not layout.is_comment(row.cells))
    if not (marks or may_be_empty):
        raise InputError(f"{path} holds no points")
    return marks


def _without_header(
    path: Path, rows: list[Row], columns: Sequence[str], separator: str
) -> list[Mark]:
    def is_comment(cells: list[str]) -> bool:
        labelled = len(cells) == len(columns) + 1 and all(map(NUMERAL.fullmatch, cells[1:]))
        return cells[0].startswith("#") and (cells[0] == "#" or not labelled)

    rows = [row for row in rows if not is_comment(row.cells)]
    titles = next((n for n, row in enumerate(rows) if any(map(NUMERAL.fullmatch, row.cells))), 0)
    names_others = any(len(row.cells) >= len(columns) for row in rows[:titles])
    rows = rows[titles:]
    labelled = bool(rows) and not NUMERAL.fullmatch(rows[0].cells[0])
    if names_others or {len(row.cells) - labelled for row in rows} != {len(columns)}:
        raise InputError(
            f"{path} needs a header that names the columns {', '.join(columns)}, or else exactly "
            f"{len(columns)} numbers on every line"
        )
    return _Layout(path, ["label"] * labelled + list(columns), columns, separator).marks(rows)


class _Layout:
    """Which cell of a row holds what."""

    def __init__(
        self, path: Path, header: list[str], columns: Sequence[str], separator: str
    ) -> None:
        self._path, self._header, self._columns = path, header, columns
        self._separator = separator
        self._right = [f"right_{name}" for name in columns]
        self._places: dict[str, int] = {}
        for place, name in enumerate(map(_pixel_column, header)):
            if name in (*columns, *self._right) and self._places.setdefault(name, place) != place:
                raise InputError(f"{path} has two columns for {name}")
        missing = [name for name in self._right if name not in self._places]
        if 0 < len(missing) < len(columns):
            raise InputError(f"{path} has columns for the right image, but not {missing[0]}")
        names = list(map(_plain, header))
        for role, spellings in _ROLES.items():
            if found := [name for name in spellings if name in names]:
                if found[0] and names.count(found[0]) > 1:
                    raise InputError(f"{path} has two columns for {role}")
                self._places[role] = names.index(found[0])
        self._others: dict[str, int] = {}
        for place, name in enumerate(header):
            if place not in self._places.values():
                unique = name and name not in self._others
                self._others[name if unique else f"column {place + 1}"] = place

    def is_comment(self, cells: list[str]) -> bool:
        """`#` opens a comment, unless it opens the text in the first cell of a row of pixels."""
        if not cells[0].startswith("#"):
            return False
        places = [self._places[name] for name in self._columns]
        numeric = any(NUMERAL.fullmatch(cells[place]) for place in places if place < len(cells))
        return not numeric or 0 in (*places, self._places.get("frame"))

    def marks(self, rows: Iterable[Row]) -> list[Mark]:
        marks = [self._mark(row, count) for count, row in enumerate(rows, 1)]
        return marks[:-1] if _ends_in_sums(marks) else marks

    def _mark(self, row: Row, count: int) -> Mark:
        place, width = f"{self._path}, line {row.line}", len(self._header)
        if len(row.cells) > width and not row.cells[width].startswith("#"):
            raise InputError(
                f"{place} has {len(row.cells)} cells, but the header names {width}; write "
                "fractions with a point, and put text that holds the separator in quotes"
            )
        cells = row.cells + [""] * (width - len(row.cells))
        named = {role: cells[index] for role, index in self._places.items()}

        def pixel(names: Sequence[str]) -> Pixel:
            x, y = (cell_value(named[name], place, self._separator) for name in names)
            return x, y

        ends = range(0, len(self._columns), 2)
        rights = [self._right[end : end + 2] for end in ends]
        # Our own results show a refused point's best candidate, which nobody has confirmed.
        trusted = named.get("accepted", "").lower() not in ("false", "0")
        return Mark(
            unguarded(named.get("label", str(count))),
            tuple(pixel(self._columns[end : end + 2]) for end in ends),
            tuple(pixel(xy) if trusted and any(map(named.get, xy)) else None for xy in rights),
            cell_frame(named["frame"], place, self._separator) if named.get("frame") else None,
            unguarded(named.get("image", "")),
            {unguarded(name): unguarded(cells[index]) for name, index in self._others.items()},
        )


def _ends_in_sums(marks: list[Mark]) -> bool:
    """Whether the last row is a spreadsheet's total. The label alone may name a fish's length."""
    if len(marks) < 3 or not re.search(r"total|sum", marks[-1].label, re.IGNORECASE):
        return False
    *rows, last = (mark.pixels[0] for mark in marks)
    return dist(last, [sum(column) for column in zip(*rows, strict=True)]) < 1


def _plain(heading: str) -> str:
    return re.sub(r"[\W_]", "", re.sub(r"(?<![a-z])(px|pixels?)(?![a-z])", "", heading.lower()))


def _pixel_column(heading: str) -> str | None:
    """Such as x1 or right_x1, wherever the heading puts the side."""
    name = _plain(heading) if len(heading) < 40 else ""
    for side, pattern in ("", _LEFT_PIXEL), ("right_", _RIGHT_PIXEL):
        if found := pattern.fullmatch(name):
            return side + "".join(filter(None, found.groups()))
    return None
