"""The first sentence of an answer, which a council's row keeps for lists."""

import re
from collections.abc import Iterator
from itertools import pairwise

from markdown_it import MarkdownIt
from markdown_it.token import Token

from bot.council.text.wording import gist

MARKDOWN = MarkdownIt("js-default")
LOOKED_AT, WIDTH = 4_000, 200
END = re.compile(r"[.!?][\"'”’)]*(?=\s+[^\sa-z])|[。！？]")
NO_END = re.compile(r"(\b(e\.g|i\.e|vs|approx|incl|Mrs?|Ms|Dr|St|Inc|Ltd|([A-Z]\.)+[A-Z])|^\d+)$")


def first(markdown: str) -> str:
    """As plain words. A heading, a label or a table's cell is taken only if there is no other."""
    lines = list(_lines(markdown[:LOOKED_AT]))
    text = next((text for text, is_prose in lines if is_prose), lines[0][0] if lines else "")
    ends = (end.end() for end in END.finditer(text) if not NO_END.search(text[: end.start()]))
    return gist(text[: next(ends, None)], WIDTH)


def _lines(markdown: str) -> Iterator[tuple[str, bool]]:
    tokens = MARKDOWN.parse(markdown)
    for opening, token in pairwise(tokens):
        parts = [part for part in token.children or () if part.type != "text" or part.content]
        is_paragraph = opening.type == "paragraph_open"
        # A label may have its own line in the paragraph that it heads.
        end = next((n for n, part in enumerate(parts) if part.type.endswith("break")), len(parts))
        if is_paragraph and _is_label(parts[:end]):
            yield _plain(parts[:end]), False
            parts = parts[end + 1 :]
        if text := _plain(parts):
            yield text, is_paragraph


def _is_label(parts: list[Token]) -> bool:
    text = _plain(parts)
    if not text or len(text.split()) > 3:
        return False
    is_bold = (parts[0].type, parts[-1].type) == ("strong_open", "strong_close")
    return text.endswith(":") or (is_bold and text[-1] not in ".!?")


def _plain(parts: list[Token]) -> str:
    words = (" " if part.type.endswith("break") else part.content for part in parts)
    return "".join(words).strip()
