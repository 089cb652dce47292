"""Tables of points as people save them."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from io import StringIO
from math import isfinite
from pathlib import Path

import numpy as np

from sav_ros.errors import InputError
from sav_ros.images import Array
from sav_ros.recordings.table_writer import NUMBER

MAX_BYTES = 200_000_000
_LABELS = "label", "name", "id"

Row = tuple[int, list[str]]
"""A line's number, and its cells."""


def read_rows(path: Path) -> list[Row]:
    """The rows that are not empty, split at commas, semicolons, tabs, bars or spaces."""
    if (size := path.stat().st_size) > MAX_BYTES:
        raise InputError(f"{path} has {size} bytes; the limit is {MAX_BYTES}")
    try:
        text = path.read_text("utf-8-sig")
        lines = [line for line in text[:100_000].splitlines() if re.search(r"\d", line)]
        lines = [re.sub('"[^"]*"', "", line) for line in lines if not line.startswith("#")]
        found = Counter(next((s for s in "\t;|," if s in line), " ") for line in lines)
        reader = csv.reader(
            StringIO(text), delimiter=max(",;\t| ", key=found.__getitem__), skipinitialspace=True
        )
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as 'CSV UTF-8'") from error
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}") from error
    for _, cells in rows:
        while cells and not cells[-1]:
            cells.pop()
    return [row for row in rows if row[1]]


def number(text: str, place: str) -> float:
    """A cell's value. A decimal comma is accepted where it cannot be a thousands separator."""
    if re.fullmatch(r"[-+]?[1-9],\d{3}", text):
        raise InputError(
            f"{place}: {text!r} could be {text.replace(',', '')} or a fraction; use a point"
        )
    if not NUMBER.fullmatch(text) or not isfinite(value := float(text.replace(",", "."))):
        raise InputError(f"{place}: {text!r} is not a number")
    return value


@dataclass(frozen=True)
class PointTable:
    """Rows of pixel coordinates."""

    labels: list[str]
    values: Array
    """N x the columns asked for, or twice as many if the other image's follow."""


def read_points(path: Path, columns: Sequence[str]) -> PointTable:
    """Columns such as x and y; optionally right_x and right_y too, and a label, name or id.

    Without a header, a row is those numbers in order, after a label if there is one.
    """
    rows = [row for row in read_rows(path) if not row[1][0].startswith("#")]
    both = [*columns, *(f"right{name}" for name in columns)]
    for index, (_, cells) in enumerate(rows):
        names = [re.sub(r"[\W_]|left|\bpx\b", "", cell.lower()) for cell in cells]
        if set(columns) <= set(names):
            wanted = both if set(both) <= set(names) else list(columns)
            if repeated := [name for name in wanted if names.count(name) > 1]:
                raise InputError(f"{path} has two columns named {repeated[0]}")
            label = next((names.index(name) for name in _LABELS if name in names), None)
            body = [row for row in rows[index + 1 :] if row[1] != cells]
            return _table(path, body, [names.index(name) for name in wanted], label)
    while rows and not any(map(NUMBER.fullmatch, rows[0][1])):
        if len(rows.pop(0)[1]) >= len(columns) and rows and len(rows[0][1]) > 1:
            rows = []  # a header that names other columns
    first = int(bool(rows) and not NUMBER.fullmatch(rows[0][1][0]))
    widths = {len(cells) - first for _, cells in rows}
    if widths != {len(columns)}:
        raise InputError(
            f"{path} needs a header that names the columns {', '.join(columns)}, or else exactly "
            f"{len(columns)} numbers on every line"
        )
    return _table(path, rows, range(first, first + len(columns)), 0 if first else None)


def _table(path: Path, rows: list[Row], places: Sequence[int], label: int | None) -> PointTable:
    if not rows:
        raise InputError(f"{path} holds no points")
    labels, values = [], []
    for line, cells in rows:
        cells = cells + [""] * (max(*places, label or 0) + 1 - len(cells))
        values.append([number(cells[place], f"{path}, line {line}") for place in places])
        labels.append(str(len(values)) if label is None else cells[label])
    return PointTable(labels, np.array(values))
