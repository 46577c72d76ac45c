"""Keeps a PDF table's values under their headings. Plain extraction closes up its blank cells."""

import io
import re
import textwrap
from collections import Counter
from contextlib import suppress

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
    # anydoc misses a short table, which spaces still line up.
    return textwrap.dedent(spaced) if _has_all(spaced, plain) else f"{UNSURE}\n{plain}"


def _alone(page: PageObject) -> bytes:
    """anydoc does not say where a page ends."""
    writer = PdfWriter()
    writer.add_page(page, excluded_keys=["/Annots"])
    writer.write(file := io.BytesIO())
    return file.getvalue()


def _has_all(text: str, plain: str) -> bool:
    """Either way can drop rotated text, or what it takes for a page's footer."""
    return not any(sign.isalnum() for sign in Counter(plain) - Counter(text))
