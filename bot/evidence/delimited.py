"""The rows of a CSV or TSV file, whichever separator it was saved with."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from bot.council.refusal import Refused
from bot.evidence.cells import Row

SEPARATORS = "\t;|,"  # In a tie the comma loses, since numbers and sentences have them too.
DECLARED = re.compile(r'"?sep=(.)"?\n')  # Excel's own first line.
FENCED = re.compile(r"```\w*\n(.*\n)```\s*", re.DOTALL)  # Pasted from a chat.
ONE_FIGURE = re.compile(r"[^\w,]*\d[\d. ]*(,\d+)*(\.\d+)?[^\w,]*")
SAMPLED = 200


def read(text: str) -> tuple[list[Row], str]:
    """Its rows, and its separator. `csv.Sniffer` is misled by a title and by decimal commas."""
    if fenced := FENCED.fullmatch(text):
        text = fenced[1]
    declared = DECLARED.match(text)
    separator = declared[1] if declared else _separator(text)
    lines = _reader(text[declared.end() :] if declared else text, separator)
    rows: list[Row] = []
    try:
        for number, cells in enumerate(lines, 1):
            shown = [cell.strip() for cell in cells]
            while shown and not shown[-1]:
                shown.pop()
            if shown:
                rows.append(Row(number, shown=shown, values=list(shown)))
    except csv.Error:
        raise Refused(
            f"Its row {rows[-1].number + 1 if rows else 1} has a quotation mark that is not "
            "closed or is out of place, or too long a cell. Read it with file(name)."
        ) from None
    if not rows:
        raise Refused("It is empty. Ask the operator to send it again.")
    return rows, separator


def _reader(text: str, separator: str) -> Iterator[list[str]]:
    # Unless it is strict, a stray quotation mark takes the following rows into its cell.
    padded = re.sub(rf'" +(?=[{re.escape(separator)}\n])', '"', text) if '" ' in text else text
    return csv.reader(io.StringIO(padded), delimiter=separator, skipinitialspace=True, strict=True)


def _separator(text: str) -> str:
    first, *others = [line for line in text[:100_000].split("\n")[:SAMPLED] if line.strip()] or [""]
    if others and "," not in first and all(ONE_FIGURE.fullmatch(line[:100]) for line in others):
        return "\t"  # One column, whose commas are in its numbers.
    best = max(SEPARATORS, key=lambda separator: _even_rows(text[:100_000], separator))
    return best if _even_rows(text[:100_000], best) else ","


def _even_rows(text: str, separator: str) -> int:
    """How many rows it splits into the same number of cells."""
    rows = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    widths = Counter(len(row) for row in islice(rows, SAMPLED) if len(row) > 1)
    return max(widths.values(), default=0)
