"""One reader a format. What a reader cannot show, it says in square brackets, in place."""

import csv
import io
import re
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Part:
    """A file inside another, or a picture made from one. It is read in its turn."""

    name: str
    data: bytes = b""
    problem: str = ""  # Why it has no data.


@dataclass(frozen=True)
class Sheet:
    name: str
    hidden: bool
    rows: list[str]  # As `cells.Row.packed` writes them.


@dataclass(frozen=True)
class Extract:
    text: str | None  # None for an image or a scan, which only a seat that can see may read.
    media_type: str
    parts: tuple[Part, ...] = ()  # Where there is no text, they take the file's place.
    sheets: tuple[Sheet, ...] = ()


# What `not_shown` writes, but for a mail's small pictures, which are logos in its signature.
NOT_SHOWN = re.compile(r"\[(?!Small picture)[\w ]{1,40} not shown[:\]]")


def not_shown(what: str, description: str = "") -> str:
    description = " ".join(description.split())
    return f"[{what} not shown: {description}]" if description else f"[{what} not shown]"


def row(cells: Iterable[str]) -> str:
    """As CSV, so that a comma or a line break in a cell cannot move its neighbours."""
    line = io.StringIO()
    csv.writer(line).writerow(cells)
    return line.getvalue().removesuffix("\r\n")
