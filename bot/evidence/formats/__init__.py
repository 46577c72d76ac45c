"""One reader a format. What a reader cannot show, it says in square brackets, in place."""

import csv
import io
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Extract:
    text: str | None  # None for an image or a scan, which only a seat that can see may read.
    media_type: str


def not_shown(what: str, description: str = "") -> str:
    description = " ".join(description.split())
    return f"[{what} not shown: {description}]" if description else f"[{what} not shown]"


def row(cells: Iterable[str]) -> str:
    """As CSV, so that a comma or a line break in a cell cannot move its neighbours."""
    line = io.StringIO()
    csv.writer(line).writerow(cells)
    return line.getvalue().removesuffix("\r\n")
