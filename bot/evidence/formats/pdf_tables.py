"""Keeps a PDF table's values under their headings. Plain extraction closes up its blank cells."""

import io
import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import zip_longest

import anydoc
from pypdf import PageObject, PdfWriter

from bot.evidence.formats import document

GAP = re.compile(r"(?<=\S) {4,}(?=\S)")
UNSURE = "[This page has columns that could not be kept apart, so a value may be out of its own.]"


def with_columns(page: PageObject, plain: str) -> str | None:
    """None for a page of prose, which reads best plainly, above all if it is in two columns."""
    if not plain.strip():
        return None
    try:
        spaced = page.extract_text(extraction_mode="layout", layout_mode_space_vertically=False)
    except MemoryError:
        raise
    except Exception:  # This mode is the less forgiving, and the plain text is still good.
        return None
    gaps = [len(GAP.findall(line)) for line in spaced.splitlines()]
    if max(gaps, default=0) < 2 or len(gaps) - gaps.count(0) < 2:
        return None
    with suppress(anydoc.ConvertError):
        markdown = document.as_markdown(_alone(page), "pdf")
        if "|---" in markdown and _has_all(markdown, plain):
            return markdown
    # anydoc misses a short table, and one that is mostly blank.
    return "\n".join(_with_bars(_lined_up(plain, spaced).splitlines()))


def _lined_up(plain: str, spaced: str) -> str:
    """Spacing can run a sentence's words together, so if possible only a table's rows get it."""
    rows: dict[str, deque[str]] = defaultdict(deque)
    for line in spaced.splitlines():
        rows[_letters(line)].append(line)
    lines, in_table = [], False
    for line in plain.splitlines():
        same = rows[_letters(line)]
        row = same.popleft() if same else ""
        in_table = bool(GAP.search(row)) or (in_table and row.split() == line.split())
        lines.append(row if in_table else line)
    if not any(len(GAP.findall(row)) > 1 for left in rows.values() for row in left):
        return "\n".join(lines)
    return spaced if _has_all(spaced, plain) else f"{UNSURE}\n{plain}"


def _with_bars(lines: list[str]) -> Iterator[str]:
    """A model does not count spaces well. A row with one value has no gap, only an indent."""
    table: list[str] = []
    for line in [*lines, ""]:
        if GAP.search(line) or (table and _indent(line) > _indent(table[0])):
            table.append(line)
            continue
        # A column is a stretch that any row writes in, with no two spaces clear in all of them.
        signs = zip_longest(*table, fillvalue=" ")
        used = "".join(" " if "".join(down).isspace() else "x" for down in signs)
        columns = [slice(*found.span()) for found in re.finditer(r"x+(?: x+)*", used)]
        rows = [[row[column].strip().replace("|", r"\|") for column in columns] for row in table]
        is_clear = not any(GAP.search(cell) for row in rows for cell in row)
        if is_clear and len(rows) > 1 and len(columns) > 2:
            table = [f"|{'|'.join(row)}|" for row in rows]
        yield from table
        table = []
        yield line


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _letters(line: str) -> str:
    return "".join(line.split())


def _alone(page: PageObject) -> bytes:
    """anydoc does not say where a page ends."""
    writer = PdfWriter()
    writer.add_page(page, excluded_keys=["/Annots"])
    writer.write(file := io.BytesIO())
    return file.getvalue()


def _has_all(text: str, plain: str) -> bool:
    """Either way can drop rotated text, or what it takes for a page's footer."""
    return not any(sign.isalnum() for sign in Counter(plain) - Counter(text))
