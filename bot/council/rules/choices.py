"""Choices: the few answers that an operator allows, such as "ship" and "hold".

A seat names its choice in an argument of its move. One is never read out of prose, so a program can
act on the outcome's choice.
"""

import re
from collections import Counter
from collections.abc import Iterable

from bot.council.model.charter import NO_CHOICE, Charter
from bot.council.model.state import Council, Member
from bot.council.refusal import Refused
from bot.council.text.wording import gist, listed

FEWEST = 2
MOST = 10
LONGEST = 60


def parse(text: str) -> tuple[str, ...]:
    """Split a list of choices as a person types it.

    The separator is the line end if there is one, or else the semicolon, or else the comma. So a
    choice can itself hold a comma.
    """
    separator = next((mark for mark in "\n;" if mark in text.strip()), ",")
    return tuple(filter(None, (part.strip(" ,\r") for part in text.strip().split(separator))))


def validated(names: Iterable[str]) -> tuple[str, ...]:
    """Return an operator's choices with tidy spacing. Raises `Refused` if they cannot be used."""
    names = tuple(" ".join(name.split()) for name in names)
    if not FEWEST <= len(names) <= MOST:
        raise Refused(f"Give {FEWEST} to {MOST} choices, as in ship,hold. That is {len(names)}.")
    for name in names:
        if not 0 < len(name) <= LONGEST or not name.isprintable():
            raise Refused(f"A choice is 1 to {LONGEST} plain characters. Mend {gist(name, 70)!r}.")
        if name.casefold() == NO_CHOICE:
            raise Refused(
                f"“{NO_CHOICE}” is always there, for an answer outside them. Leave it out."
            )
        if sum(other.casefold() == name.casefold() for other in names) > 1:
            raise Refused(f"The choice {name!r} is there twice. Give each once.")
    return names


def find(names: Iterable[str], given: str) -> str | None:
    """Return the name that `given` matches, whatever its case and spacing, or None."""
    wanted = " ".join(given.split()).casefold()
    return next((name for name in names if name.casefold() == wanted), None)


def named(charter: Charter, given: str) -> str:
    """Return the choice that a move names, as the operator spelled it, or "" if there are none.

    Raises `Refused` if the council has choices and the move names none of them.
    """
    found = find(charter.legal_choices, given) if charter.choices else ""
    if found is None:
        raise Refused(f"Name your `choice`: {listed(map(repr, charter.legal_choices), 'or')}.")
    return found


def opened_with(council: Council, member: Member) -> str:
    """Return the first choice that this member named, or "" if it has named none.

    That is the choice of its opening. What an earlier holder of its label said does not count.
    """
    said = (e for e in council.entries.values() if e.author == member.label)
    return next((e.choice for e in said if e.seq > member.since and e.choice), "")


def in_words(choice: str) -> str:
    """Return a choice as it reads in a sentence for people."""
    return "none of the choices" if choice == NO_CHOICE else choice


def tally(council: Council) -> str:
    """Say which choices the seats opened with, and which the council closed on.

    It is "" if the council has no choices. Markdown's signs are escaped, since a person wrote the
    choices.
    """
    if not council.charter.choices:
        return ""
    votes = Counter(filter(None, (opened_with(council, member) for member in council.seats)))
    opened = _describe_votes(votes.most_common(), council.charter.choices)
    if outcome := council.outcome:
        opened += (
            f", and closed on {in_words(outcome.choice)}" if outcome.choice else "; no verdict"
        )
    return re.sub(r"[\\`*_~<>\[\]&|]", r"\\\g<0>", f"{opened}.")


def _describe_votes(ranked: list[tuple[str, int]], choices: tuple[str, ...]) -> str:
    """Describe the opening votes, most first, as in "Opened 2 to 1 for ship".

    `ranked` pairs each choice with its votes. A tie, or a split of three ways or more, is listed in
    full. The runner-up is named only where a reader could not tell it from the operator's
    `choices`.
    """
    if not ranked:
        return f"No seat has opened for {listed(choices, 'or')}"
    (first, most), (second, next_most), *others = [*ranked, ("", 0)]
    if len(others) > 1 or most == next_most:
        return f"Opened {listed(f'{votes} for {in_words(name)}' for name, votes in ranked)}"
    second_is_obvious = not second or {first, second} == set(choices)
    over = "" if second_is_obvious else f", over {in_words(second)}"
    return f"Opened {most} to {next_most} for {in_words(first)}{over}"
