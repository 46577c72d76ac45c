"""Where a search's words are in one file. They are only ever words, and never a pattern."""

import re
from collections import defaultdict
from itertools import islice

from bot.council.model.charter import PAGE

LINES_A_FILE = 5
HITS_A_WORD = 1_000
BEFORE, AFTER = 60, 140


def find(words: list[str], name: str, text: str) -> list[str]:
    """If each word is in the name or the text: the lines that have the most of them."""
    lines: dict[int, list[int]] = defaultdict(list)  # By a line's start, where each word first is.
    for word in words:
        literal = re.compile(re.escape(word), re.IGNORECASE)
        hits = [hit.start() for hit in islice(literal.finditer(text), HITS_A_WORD)]
        if not hits and not literal.search(name):
            return []
        for start, hit in {text.rfind("\n", 0, hit) + 1: hit for hit in reversed(hits)}.items():
            lines[start].append(hit)
    best = sorted(lines, key=lambda start: (-len(lines[start]), start))[:LINES_A_FILE]
    found = [_excerpt(text, start, min(lines[start])) for start in sorted(best)]
    return [name, *found, *(["  [More lines match.]"] if len(lines) > len(best) else [])]


def _excerpt(text: str, line: int, hit: int) -> str:
    start = max(line, hit - BEFORE)
    words, ended, _ = text[start : hit + AFTER].partition("\n")
    before = "…" if start > line else ""
    after = "" if ended or hit + AFTER >= len(text) else "…"
    return f"  page {hit // PAGE + 1}: {before}{words.strip()}{after}"
