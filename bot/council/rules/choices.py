"""Choices: the few answers that an operator allows. One is named, and never read out of prose."""

import re
from collections import Counter
from collections.abc import Iterable

from bot.council.model.charter import Charter
from bot.council.model.state import Council, Member
from bot.council.refusal import Refused
from bot.council.text.wording import gist, listed

NONE = "none"  # An answer outside them.
FEWEST, MOST, LONGEST = 2, 10, 60


def typed(text: str) -> tuple[str, ...]:
    """From a list as a person types one: a line each, or else with commas or semicolons."""
    separator = next((mark for mark in "\n;" if mark in text.strip()), ",")
    return tuple(filter(None, (part.strip(" ,\r") for part in text.strip().split(separator))))


def checked(names: Iterable[str]) -> tuple[str, ...]:
    names = tuple(" ".join(name.split()) for name in names)
    if not FEWEST <= len(names) <= MOST:
        raise Refused(f"Give {FEWEST} to {MOST} choices, as in ship,hold. That is {len(names)}.")
    for name in names:
        if not 0 < len(name) <= LONGEST or not name.isprintable():
            raise Refused(f"A choice is 1 to {LONGEST} plain characters. Mend {gist(name, 70)!r}.")
        if name.casefold() == NONE:
            raise Refused(f"“{NONE}” is always there, for an answer outside them. Leave it out.")
        if sum(other.casefold() == name.casefold() for other in names) > 1:
            raise Refused(f"The choice {name!r} is there twice. Give each once.")
    return names


def legal(charter: Charter) -> tuple[str, ...]:
    return (*charter.choices, NONE) if charter.choices else ()


def find(names: Iterable[str], given: str) -> str | None:
    """As the operator spelled it."""
    wanted = " ".join(given.split()).casefold()
    return next((name for name in names if name.casefold() == wanted), None)


def named(charter: Charter, given: str) -> str:
    """The choice of a move that must name one, if there are any."""
    found = find(legal(charter), given) if charter.choices else ""
    if found is None:
        raise Refused(f"Name your `choice`: {listed(map(repr, legal(charter)), 'or')}.")
    return found


def opened_with(council: Council, member: Member) -> str:
    own = (e for e in council.entries.values() if e.author == member.label and e.seq > member.since)
    return next((entry.choice for entry in own if entry.choice), "")


def in_words(choice: str) -> str:
    return "none of the choices" if choice == NONE else choice


def tally(council: Council) -> str:
    """How the seats opened and where they closed, as Markdown."""
    if not council.charter.choices:
        return ""
    votes = Counter(filter(None, (opened_with(council, member) for member in council.seats)))
    opened = _opened(votes.most_common(), council.charter.choices)
    if outcome := council.outcome:
        opened += f"; closed on {in_words(outcome.choice)}" if outcome.choice else "; no verdict"
    return re.sub(r"[\\`*_~<>\[\]&|]", r"\\\g<0>", f"{opened}.")


def _opened(ranked: list[tuple[str, int]], choices: tuple[str, ...]) -> str:
    if not ranked:
        return f"No seat has opened for {listed(choices, 'or')}"
    (first, most), (second, next_most), *others = [*ranked, ("", 0)]
    if len(others) > 1 or most == next_most:
        return f"Opened {listed(f'{votes} for {in_words(name)}' for name, votes in ranked)}"
    is_clear = not second or {first, second} == set(choices)
    over = "" if is_clear else f", over {in_words(second)}"
    return f"Opened {most} to {next_most} for {in_words(first)}{over}"
