"""What changed from each revision to the next, word by word."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import pairwise
from typing import Literal, NamedTuple

from bot.council.display import messages
from bot.council.model.entries import Entry
from bot.council.model.state import Council
from bot.council.text.wording import count
from bot.report import prose

CONTEXT_WORDS, SHORTEST_SKIP = 14, 60
START_CHARACTERS = 12
# Past this many pairs of words, difflib's shortcut for common words is needed to stay quick.
EXACT_PAIRS = 1_000_000
# With the space after it. Closing punctuation is a word too, so that a phrase can go before it.
_WORD = r"(?:[^ \n]+?(?=[.,;:!?]?[ \n])|[ \n]) *"


class Run(NamedTuple):
    kind: Literal["same", "added", "dropped", "skipped"]
    text: str


@dataclass(frozen=True)
class RevisionDiff:
    entry: Entry
    after: list[Entry]  # The objections and reservations on the revision before.
    runs: list[Run]
    files: list[str]


def of(council: Council) -> list[RevisionDiff]:
    def lines(entry: Entry) -> list[str]:
        return prose.as_lines((messages.entry_message(council, entry) or entry).text)

    doubts = [e for e in council.entries.values() if e.kind in ("objection", "reservation")]
    return [
        RevisionDiff(
            entry=new,
            after=[entry for entry in doubts if entry.revision == old.revision],
            runs=compare(lines(old), lines(new)),
            files=sorted({file.name for file in set(old.files) ^ set(new.files)}),
        )
        for old, new in pairwise(revision.entry for revision in council.revisions)
    ]


def compare(old: list[str], new: list[str]) -> list[Run]:
    """Empty if they are the same."""
    if old == new:
        return []
    runs: list[Run] = []
    for before, after in _counterparts(old, new):
        for run in _reworded(_words(before), _words(after)):
            if runs and runs[-1].kind == run.kind:
                runs[-1] = Run(run.kind, runs[-1].text + run.text)
            elif run.text:
                runs.append(run)
    return [
        part
        for nth, run in enumerate(runs)
        for part in _shortened(run, is_first=nth == 0, is_last=nth == len(runs) - 1)
    ]


def _counterparts(old: list[str], new: list[str]) -> Iterator[tuple[list[str], list[str]]]:
    """Lines that are the same, then lines that start the same, then whatever lies between."""
    for _, i, j, k, m in _opcodes(old, new):
        before, after = old[i:j], new[k:m]
        starts = ([line[:START_CHARACTERS] for line in lines] for lines in (before, after))
        for tag, p, q, r, s in _opcodes(*starts):
            if tag == "equal":
                yield from (([a], [b]) for a, b in zip(before[p:q], after[r:s], strict=True))
            else:
                yield before[p:q], after[r:s]


def _opcodes(old: list[str], new: list[str]) -> list[tuple[str, int, int, int, int]]:
    if old == new:
        return [("equal", 0, len(old), 0, len(new))]
    return list(SequenceMatcher(None, old, new, len(old) * len(new) > EXACT_PAIRS).get_opcodes())


def _words(lines: list[str]) -> list[str]:
    return re.findall(_WORD, "".join(f"{line}\n" for line in lines))


def _reworded(before: list[str], after: list[str]) -> Iterator[Run]:
    steps = _opcodes([word.rstrip(" ") for word in before], [word.rstrip(" ") for word in after])
    dropped = added = ""
    for nth, (tag, i, j, k, m) in enumerate(steps):
        # A stray "of the" that two sentences share would chop one change into confetti.
        is_stray = j - i <= 2 and 0 < nth < len(steps) - 1 and "\n" not in before[i:j]
        if tag == "equal" and not is_stray:
            yield from (Run("dropped", dropped), Run("added", added))
            yield Run("same", "".join(after[k:m]))
            dropped = added = ""
        else:
            dropped, added = dropped + "".join(before[i:j]), added + "".join(after[k:m])
    yield from (Run("dropped", dropped), Run("added", added))


def _shortened(run: Run, is_first: bool, is_last: bool) -> list[Run]:
    words = re.findall(r"\s*[^ \n]+\s*", run.text)
    start = 0 if is_first else CONTEXT_WORDS
    end = len(words) if is_last else len(words) - CONTEXT_WORDS
    if run.kind != "same" or end - start < SHORTEST_SKIP:
        return [run]
    return [
        Run("same", "".join(words[:start]).rstrip()),
        Run("skipped", f"{count(end - start, 'word')} unchanged"),
        Run("same", "".join(words[end:])),
    ]
