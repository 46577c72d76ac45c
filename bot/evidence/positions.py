"""Where a line of a file's text is, in words by which a person can find it in the file."""

import re

HEADING = re.compile(
    r"^(?:\[PDF page (?P<page>\d+) of \d+\]|## Slide (?P<slide>\d+).*|## Sheet: (?P<sheet>.*))$",
    re.M,
)


def where(text: str, line: int) -> str:
    """`line` counts from 0."""
    before = "\n".join(text.split("\n", line + 1)[: line + 1])
    *_, last = None, *HEADING.finditer(before)
    return f"{last.lastgroup} {last[last.lastindex or 0]}" if last else f"line {line + 1}"
