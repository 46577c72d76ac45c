"""What one revision changed in the last, sentence by sentence."""

import re
from difflib import SequenceMatcher
from typing import NamedTuple

from bot.council.text.wording import count, gist

SHOWN, MOST = 3, 8
# Numbers, dates and negations that are written as plain words.
_WEIGHTY = re.compile(
    r"no|not|never|none|nothing|nobody|neither|nor|without|cannot|unless|except|\w+n['’]t"
    r"|zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen"
    r"|(twen|thir|for|fif|six|seven|eigh|nine)ty(-\w+)?|(hundred|thousand|[mb]illion|dozen)s?"
    r"|half|third|once|twice|double|first|second|last|next|today|tomorrow|yesterday"
    r"|(second|minute|hour|day|week|month|quarter|year)s?|(dai|week|month|quarter|year)ly"
    r"|\w+day|spring|summer|autumn|fall|winter"
)
_NEGATING = ("un", "non", "non-", "in", "im", "ir", "dis")


class SentenceChange(NamedTuple):
    is_weighty: bool  # It touches a number, a date, a name or a negation.
    words: int
    line: str


def between(old: str, new: str) -> list[str]:
    """Return a line for each change that matters most, and one that counts the rest."""
    found = _changes(old, new)
    ranked = sorted(found, reverse=True)
    weighty = sum(change.is_weighty for change in found)
    shown = ranked[: min(max(SHOWN, weighty), MOST)]
    lines = [change.line for change in found if change in shown]
    if weighty > MOST:
        lines.append(f"{weighty - MOST} more to numbers, dates, names or negations: read it whole")
    if small := len(found) - max(weighty, len(shown)):
        lines.append(count(small, "smaller change"))
    return lines


def _changes(old: str, new: str) -> list[SentenceChange]:
    before, after = _sentences(old), _sentences(new)
    gone = {each: set(each.split()) for each in before if each not in after}
    found = []
    for sentence in (each for each in after if each not in before):
        words = set(sentence.split())
        twin = max(gone, key=lambda each: len(gone[each] & words), default=None)
        if twin and len(gone[twin] & words) * 2 >= len(gone[twin]):
            del gone[twin]
            found.append(_reworded(twin, sentence))
        else:
            found.append(_whole("New", sentence))
    return found + [_whole("Dropped", sentence) for sentence in gone]


def _whole(what: str, sentence: str) -> SentenceChange:
    words = _words(sentence)
    return SentenceChange(
        any(map(_is_weighty, words)), len(words), f"{what}: {gist(sentence, 200)}"
    )


def _reworded(old: str, new: str) -> SentenceChange:
    """The words that matter are named, for they may be past the part of it that is shown."""
    before, after = _words(old), _words(new)
    notes, size = [], 0
    for kind, a, b, c, d in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        was, now = " ".join(before[a:b]), " ".join(after[c:d])
        size += 0 if kind == "equal" else b - a + d - c
        negates = any(prefix + was == now or prefix + now == was for prefix in _NEGATING)
        if kind != "equal" and (negates or any(map(_is_weighty, before[a:b] + after[c:d]))):
            was, now = (f"“{gist(words, 60)}”" if words else "" for words in (was, now))
            notes.append(
                f"{was} → {now}" if was and now else f"adds {now}" if now else f"drops {was}"
            )
    return SentenceChange(
        bool(notes), size, f"Now{f' ({_joined(notes)})' if notes else ''}: {gist(new, 200)}"
    )


def _joined(notes: list[str]) -> str:
    return gist("; ".join(notes), 300)


def _is_weighty(word: str) -> bool:
    """A sentence's first word may be a name too, so any capital counts."""
    return word != word.lower() or bool(re.search(r"\d", word) or _WEIGHTY.fullmatch(word))


def _words(sentence: str) -> list[str]:
    return [bare for word in sentence.split() if (bare := word.strip('.,;:!?()"“”*_`'))]


def _sentences(text: str) -> dict[str, None]:
    bare = re.sub(r"^\s*(?:[-*#>]+|\d+[.)])\s|\*\*", "", text, flags=re.M)
    return dict.fromkeys(filter(None, map(str.strip, re.split(r"(?<=[.!?])\s+|\n", bare))))
