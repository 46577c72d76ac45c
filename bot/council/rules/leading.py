"""The outcome of a council that must answer before it has agreed: its latest draft, marked so.

Such an outcome claims nothing. It is not concluded and names no choice, so it passes no gate. Its
headline counts only the agreements that the protocol would count towards a close, and every doubt
that was raised about a draft follows the text.
"""

from collections.abc import Callable, Collection, Iterable

from bot.council.model import view
from bot.council.model.entries import Entry, Leading, Outcome
from bot.council.model.state import Council, Member, Revision
from bot.council.rules import choices, positions
from bot.council.text.wording import bullets, listed

DOUBTS = {
    "objection": "objected to",
    "reservation": "had a reservation on",
    "challenge": "challenged",
}
NO_ANSWER = "had not answered"
STANDINGS = {
    "agree": "agreed before reading everything",
    "reserve": "had a reservation",
    "object": "objected",
    "abstain": "abstained",
}


def outcome(
    council: Council,
    backers: Collection[str],
    openings: Iterable[Entry],
    readable: Callable[[str], str] = str,
) -> Outcome:
    """Return the outcome of a council that must answer before it has agreed.

    Its text is the latest revision, marked as not agreed and followed by every objection. With no
    revision it lists the `openings`. `backers` holds the labels of the seats whose agreement
    counts, and `readable` formats a revision for people.
    """
    revision = council.revision
    if revision is None:
        return _with_no_draft(council, list(openings))
    backing = [member for member in council.seated if member.label in backers]
    text = readable(revision.entry.text)
    choice = revision.entry.choice
    parts: dict[str, str | list[str]] = {
        "Objections": _objections(council),
        "The draft's choice": choice and f"{choices.in_words(choice)}, which is no verdict.",
        "Who backs it": listed(map(str, backing)),
    }
    names = tuple(member.seat.name for member in backing)
    return Outcome(
        kind="no_agreement",
        headline=_headline(council, backing),
        text=text,
        leading=Leading(revision=revision.number, text=text, backed_by=names),
        sections=view.sections(parts, details=["Who backs it"]),
        files=revision.entry.files,
    )


def from_stances(council: Council) -> Outcome:
    """Return the outcome of a chair or floor council that must answer before it has agreed.

    Each seat that has not failed and gave an informed agreement backs the latest revision. These
    protocols have no blind openings, so each seat's first statement stands for one.
    """
    able = (label for label in council.seated_labels if not council.failure(label))
    backers = [label for label in able if positions.agrees_informed(council, label)]
    first: dict[str, Entry] = {}
    for entry in council.entries.values():
        if entry.kind in ("finding", "position", "challenge"):
            first.setdefault(entry.author, entry)
    return outcome(council, backers, first.values())


def _headline(council: Council, backing: list[Member]) -> str:
    """Count the seats that back the draft, and say where each of the others stood."""
    verb = "backs" if len(backing) == 1 else "back"
    start = f"Not agreed: {len(backing)} of {len(council.seats)} seats {verb} this"
    others: dict[str, list[str]] = {}
    for member in council.seats:
        if member not in backing:
            others.setdefault(_standing(council, member), []).append(member.label)
    if not others:  # The close was waiting for a file, or for Slack.
        return f"{start}, but it had not closed"
    *clauses, last = (f"{listed(labels)} {standing}" for standing, labels in others.items())
    return ", ".join([start, *clauses, f"and {last}"])


def _standing(council: Council, member: Member) -> str:
    """Say why a seat does not count as backing the draft, in words that also suit several seats.

    A seat that gets here with an agreement gave it before it had been sent all that it must read.
    """
    stance = council.stance(member.label)
    if stance and stance.position != "agree":
        return STANDINGS[stance.position]
    if member.excused:
        return "had been excused"
    if council.failure(member.label):
        return "had failed"
    return STANDINGS["agree"] if stance else NO_ANSWER


def _objections(council: Council) -> list[str]:
    """Return a line for every doubt about any revision, those about the latest first.

    A new revision clears the stances, so an objection to an earlier one may never have been met.
    """
    return [line for each in reversed(council.revisions) for line in _doubts_about(council, each)]


def _doubts_about(council: Council, revision: Revision) -> list[str]:
    """Return a line for each thing that a seat said against one revision, in its own words.

    A review that did not accept the revision counts as an objection. If the same seat went on to
    agree with that revision, the line says so. The agreement of a seat that replaced it does not
    count.
    """
    which = "this draft" if revision is council.revision else f"the earlier r{revision.number}"
    lines = []
    for entry in council.entries.values():
        kind = "objection" if entry.data.get("accept") is False else entry.kind
        if entry.revision != revision.number or kind not in DOUBTS:
            continue
        later = ", and later agreed with it" if _agreed_afterwards(revision, entry) else ""
        lines.append(f"**{council.author(entry)}** {DOUBTS[kind]} {which}{later}: {entry.text}")
    return lines


def _agreed_afterwards(revision: Revision, doubt: Entry) -> bool:
    """Whether the very seat that raised a doubt, and not its replacement, then agreed."""
    stance = revision.stances.get(doubt.author)
    if stance is None or stance.position != "agree":
        return False
    return stance.name == doubt.name and doubt.seq in stance.delivered


def _with_no_draft(council: Council, openings: list[Entry]) -> Outcome:
    """Return an outcome that lists the openings, for a council in which nobody had proposed."""
    if not openings:
        headline = f"Not agreed: {listed(council.seated_labels)} {NO_ANSWER}"
        return Outcome(kind="no_agreement", headline=headline, text="It has no answer to give.")
    authors = {entry.author for entry in openings}
    silent = [label for label in council.seated_labels if label not in authors]
    headline = "Not agreed: there was no draft yet"
    if silent:
        headline += f", and {listed(silent)} {NO_ANSWER}"
    lines = []
    for entry in sorted(openings, key=lambda entry: (entry.author, entry.seq)):
        choice = f", for {choices.in_words(entry.choice)}" if entry.choice else ""
        lines.append(f"**{council.author(entry)}**{choice}: {entry.text}")
    return Outcome(kind="no_agreement", headline=headline, text=bullets(lines))
