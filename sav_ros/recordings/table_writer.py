"""Tables that are safe to open in a spreadsheet."""

import csv
import re
from collections.abc import Iterable, Sequence
from math import isfinite
from typing import Any, TextIO

NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)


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
    risky = isinstance(value, str) and value.startswith(tuple("=+-@\t\r"))
    return f"'{value}" if risky and not NUMBER.fullmatch(value) else value
