"""A Jupyter notebook's cells, and those of their outputs that are text.

Each cell begins with a line that gives its number and type, by which `positions` says where a
quotation is. Pictures are named and left out, since their Base64 would fill a prompt.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from bot import resources
from bot.evidence.bounds import Bounds
from bot.evidence.formats import Extract, html, not_shown
from bot.evidence.positions import NOTEBOOK

Json = dict[str, Any]  # The council's own alias would load pydantic in the parser's process.
COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
PASTED_PICTURE = re.compile(r"data:image/[\w.+-]+;base64,[\w+/=]+")


def read(data: bytes, bounds: Bounds) -> Extract:
    cells = json.loads(resources.as_text(data))["cells"]
    return Extract(bounds.join(_lines(cells, bounds)), "application/x-ipynb+json")


def _lines(cells: list[Json], bounds: Bounds) -> Iterator[str]:
    yield NOTEBOOK
    for number, cell in enumerate(cells, 1):
        yield f"\n[Cell {number}: {cell['cell_type']}]"
        yield PASTED_PICTURE.sub(not_shown("Picture"), _joined(cell["source"]))
        yield from (not_shown("Picture", name) for name in cell.get("attachments") or ())
        for output in cell.get("outputs", ()):
            yield "[Output]"
            yield from (COLOUR.sub("", text) for text in _output(output, bounds))


def _output(output: Json, bounds: Bounds) -> Iterator[str]:
    """Yield one output of a cell in its most readable form.

    Jupyter saves several forms of the same result. A table is taken from the HTML, and anything
    else from the Markdown or the plain text.
    """
    forms = output.get("data", {})
    page = _joined(forms.get("text/html", ""))
    if "text" in output:
        yield _joined(output["text"])
    elif "ename" in output:
        yield "\n".join(output.get("traceback") or [f"{output['ename']}: {output['evalue']}"])
    elif "<table" in page:  # A data frame's plain form leaves columns out.
        yield html.convert(page, bounds)
    else:
        yield _joined(forms.get("text/markdown") or forms.get("text/plain", ""))
        if any(form.startswith("image/") for form in forms):
            yield not_shown("Picture")
        elif others := [form for form in forms if form not in ("text/plain", "text/markdown")]:
            yield not_shown("Other output", ", ".join(others))


def _joined(lines: str | list[str]) -> str:
    """Return a notebook's text, which is saved as one string or as a list of lines."""
    return "".join(lines).rstrip()
