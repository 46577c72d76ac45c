"""Finds a quotation in a text, whatever its case, spacing and style of quotes and dashes."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, islice

# Markdown's emphasis and escapes go too, since they are ours and not the document's.
SAME = {"'": '"‘’‚“”„«»`´′″', "-": "‐‑‒–—―−", "...": "…", "": "*\\\u00ad\u200b\ufeff"}
SPACES = " \t\r\v\f\u00a0\u2002\u2003\u2007\u2009\u202f\u3000"
PIECE, PIECES, PLACES = 8, 24, 200
AROUND = 150


def _folded(text: str) -> str:
    # On a long text, one `replace` for each is many times quicker than `translate`.
    text = text.casefold()
    for plain, others in SAME.items():
        for other in others:
            text = text.replace(other, plain)
    return text


def _unspaced(text: str) -> str:
    for space in SPACES:
        text = text.replace(space, "")
    return text


def bare(quote: str) -> str:
    """What is left to compare. A seat may copy the marks that quote each line to it."""
    return _unspaced(_folded(re.sub(r"(?m)^> ", "", quote))).replace("\n", "").strip("'")


class Text:
    def __init__(self, text: str) -> None:
        self.text, self._spaced = text, _folded(text)
        lines = _unspaced(self._spaced).split("\n")
        self._bare, self._ends = "".join(lines), list(accumulate(map(len, lines)))

    def line_of(self, quote: str) -> int | None:
        """Where it starts, from 0. "5%" is not in "15%", nor "$1,200" in "$1,200,000"."""
        wanted = bare(quote)
        if not (wanted[:1].isdigit() or wanted[-1:].isdigit()):
            return next(map(self._line, self._places(wanted)), None)
        whole = re.compile(
            (r"(?<!\d)(?<!\d\.)" if wanted[0].isdigit() else "")
            + r"\s*".join(map(re.escape, wanted))
            + (r"(?!\d|\.\d|(?<!\d{4}),\d{3}\b)" if wanted[-1].isdigit() else "")
        )
        lines = self._spaced.split("\n")
        for start in self._places(wanted):
            first, last = self._line(start), self._line(start + len(wanted) - 1)
            if whole.search("\n".join(lines[first : last + 1])):
                return first
        return None

    def nearest(self, quote: str) -> str:
        """The passage that most pieces of the quotation point to, if any does."""
        wanted, votes = bare(quote), Counter[int]()
        size = min(PIECE, max(3, len(wanted) // 3))
        for offset in range(0, len(wanted), max(size // 2, len(wanted) // PIECES)):
            piece = wanted[offset : offset + size]
            votes.update({max(0, at - offset) // AROUND for at in self._places(piece)})
        if not votes:
            return ""
        start = votes.most_common(1)[0][0] * AROUND
        first, last = self._line(start), self._line(start + AROUND + len(wanted))
        passage = "\n".join(self.text.split("\n")[first : last + 1])
        skipped = start - (self._ends[first - 1] if first else 0)
        kept = (found.start() for found in re.finditer(r"\S", passage))
        at = next(islice(kept, skipped, None), 0) if skipped > AROUND else 0
        return passage[at : at + len(quote) + 4 * AROUND].strip()

    def _line(self, place: int) -> int:
        return min(bisect_right(self._ends, place), len(self._ends) - 1)

    def _places(self, wanted: str) -> Iterator[int]:
        at = -1
        for _ in range(PLACES if wanted else 0):
            if (at := self._bare.find(wanted, at + 1)) < 0:
                return
            yield at
