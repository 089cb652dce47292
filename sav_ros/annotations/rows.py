"""The rows and cells of a table as people save it."""

import csv
import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from io import StringIO
from math import isfinite
from pathlib import Path
from typing import NamedTuple

from sav_ros.errors import InputError
from sav_ros.recordings.table_writer import NUMERAL

MAX_BYTES = 200_000_000
_SEPARATORS = ",;\t| "
_GROUPED = re.compile(
    r"[-+]?\d{1,3}(?:([ \xa0\u202f'])\d{3}(?:[.,]\d+)?|([.,])\d{3}(?!\2)[.,]\d+)", re.ASCII
)
"""Thousands that are marked beyond doubt, as in 1,250.5 or 1 250."""
_OPENING = 100_000
"""Characters from which the separator is told."""


class Row(NamedTuple):
    """A line that is not empty, less the empty cells at its end."""

    line: int
    cells: list[str]


def read_rows(path: Path, is_typical: Callable[[list[str]], bool]) -> tuple[list[Row], str]:
    """The rows and their separator: a comma, semicolon, tab, bar or space.

    It is one that makes an early row `is_typical`, such as a header; or else the commonest.
    """
    if (size := path.stat().st_size) > MAX_BYTES:
        raise InputError(f"{path} has {size} bytes; the limit is {MAX_BYTES}")
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as 'CSV UTF-8'") from error
    separator = _separator(text[:_OPENING], is_typical)
    reader = csv.reader(StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        rows = [Row(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}") from error
    for _, cells in rows:
        while cells and not cells[-1]:
            cells.pop()
    return [row for row in rows if row.cells], separator


def _separator(text: str, is_typical: Callable[[list[str]], bool]) -> str:
    lines = [line for line in text.splitlines() if not line.startswith("#")]
    for separator in _SEPARATORS:
        with suppress(csv.Error):
            if any(map(is_typical, csv.reader(lines, delimiter=separator, skipinitialspace=True))):
                return separator
    lines = [re.sub('"[^"]*"', "", line) for line in lines or text.splitlines()]
    numeric = (line for line in lines if re.search(r"\d", line))
    found = Counter(next((s for s in "\t;|," if s in line), " ") for line in numeric)
    return max(_SEPARATORS, key=found.__getitem__)


def cell_value(text: str, place: str, separator: str = ",") -> float:
    """A cell's number, unless its comma could mark either a fraction or thousands.

    Between semicolons the same holds for a point, since spreadsheets that write those group so.
    """
    if re.fullmatch(r"[-+]?[1-9][.,]\d{3}" if separator == ";" else r"[-+]?[1-9],\d{3}", text):
        whole = re.sub("[.,]", "", text)
        raise InputError(
            f"{place}: {text!r} could be {whole} or a fraction; write {whole} or {text}0"
        )
    if grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped[1] or grouped[2], "")
    if not NUMERAL.fullmatch(text) or not isfinite(value := float(text.replace(",", "."))):
        raise InputError(f"{place}: {text!r} is not a number")
    return value


def cell_frame(text: str, place: str, separator: str = ",") -> int:
    """A cell's frame number."""
    if (value := cell_value(text, place, separator)) % 1 or value < 0:
        raise InputError(f"{place}: the frame {text!r} is not a whole number from 0")
    return int(value)
