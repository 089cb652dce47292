"""Tables that are safe to open in a spreadsheet."""

import csv
import re
from collections.abc import Iterable, Sequence
from math import isfinite
from typing import Any, TextIO

NUMERAL = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)


class TableWriter:
    """CSV in which NaN is an empty cell, and text never becomes a formula."""

    def __init__(self, file: TextIO, columns: Sequence[str] = ()) -> None:
        self._writer = csv.writer(file, lineterminator="\n")
        if columns:
            self.write(columns)

    def write(self, row: Iterable[Any]) -> None:
        """Add a row."""
        self._writer.writerow(map(_cell, row))


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return f"{value:.9g}" if isfinite(value) else ""
    return f"'{value}" if isinstance(value, str) and _is_risky(value) else value


def unguarded(cell: str) -> str:
    """The text that `TableWriter` was given."""
    return cell[1:] if cell.startswith("'") and _is_risky(cell[1:]) else cell


def _is_risky(text: str) -> bool:
    return text.startswith(tuple("=+-@\t\r")) and not NUMERAL.fullmatch(text)
