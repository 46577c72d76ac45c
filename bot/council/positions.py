"""Where seats stand on the revisions, and the outcomes that follow from that alone."""

import difflib
from collections.abc import Callable

from bot.council.entry import Entry, Outcome
from bot.council.rules import spoken
from bot.council.state import Council, Member
from bot.council.view import Message, Section
from bot.council.wording import bullets, count, gist, listed

VERBS = {
    "agree": "agrees with",
    "reserve": "has a reservation on",
    "object": "objects to",
    "abstain": "abstains on",
}


def must_read(council: Council) -> frozenset[int]:
    """What any stance has to rest on: the revision, and every operator post."""
    return council.operator_posts | ({council.revision.entry.seq} if council.revision else set())


def is_informed(council: Council, label: str) -> bool:
    stance = council.stance(label)
    return stance is not None and must_read(council) <= stance.heard


def agrees_informed(council: Council, label: str) -> bool:
    stance = council.stance(label)
    return stance is not None and stance.position == "agree" and is_informed(council, label)


def excused(council: Council) -> str:
    labels = [member.label for member in council.seats if member.excused]
    return f"{listed(labels)} {'was' if len(labels) == 1 else 'were'} excused" if labels else ""


def all_agreed(council: Council) -> str:
    seated, absent = len(council.seated), excused(council)
    if absent:
        return f"{seated} of {len(council.seats)} agreed; {absent}"
    return "Both seats agreed" if seated == 2 else f"All {seated} seats agreed"


def agreed(council: Council) -> Outcome:
    """Every seat that is left agrees with the current revision."""
    revision = council.revisions[-1]
    who = f"{listed(map(str, council.seated))} agreed to revision {revision.number}."
    if _unchallenged(council):
        who += " It was agreed without challenge: no seat challenged or objected."
    return Outcome(
        kind="agreed_with_excused" if excused(council) else "unanimous",
        headline=all_agreed(council),
        text=revision.entry.text,
        revision=revision.number,
        sections=(Section(title="Who agreed", text=who), *objections(council)),
        files=revision.entry.files,
    )


def no_agreement(council: Council, readable: Callable[[str], str] = str) -> Outcome:
    sections = [in_their_words(council), *objections(council)]
    if revision := council.revision:
        title = f"The last revision, r{revision.number}, which was not agreed"
        sections.append(Section(title=title, text=readable(revision.entry.text)))
    return Outcome(
        kind="no_agreement",
        headline="Ended without agreement",
        text="It was ended before it could close, so this council has no answer to give.",
        sections=tuple(sections),
    )


def standing(council: Council, member: Member, width: int | None = 120) -> str:
    """Its stance on the current revision, if it has one."""
    stance = council.stance(member.label)
    if stance is None:
        return ""
    words = f"{VERBS[stance.position]} r{len(council.revisions)}"
    if not stance.reason or (width and stance.position == "agree"):
        return words
    return f"{words}: {gist(stance.reason, width) if width else stance.reason}"


def in_their_words(council: Council) -> Section:
    lines = []
    for member in council.seated:
        said = [e for e in council.entries.values() if e.author == member.label and e.text]
        said = [entry for entry in said if entry.seq > member.since]
        last = f"took no stance; last said: {said[-1].text}" if said else "said nothing"
        failure = council.failure(member.label)
        failed = f" (failed: {failure})" if failure else ""
        lines.append(f"**{member}**{failed} {standing(council, member, None) or last}")
    return Section(title="Where each seat stands", text=bullets(lines))


def objections(council: Council) -> list[Section]:
    """What was objected to, and what came of it."""
    lines = []
    for entry in council.entries.values():
        if entry.kind in ("objection", "reservation") and entry.revision:
            if entry.revision < len(council.revisions):
                then = f"Then r{entry.revision + 1}: {change(council, entry.revision + 1)}"
            elif (stance := council.stance(entry.author)) and stance.position != "agree":
                continue  # It still stands, and is shown as that seat's position.
            else:
                then = "The text did not change."
            who = council.author(entry)
            lines.append(f"**{who}**, on r{entry.revision}: {entry.text}\n{then}")
    return [Section(title="Objections, and what they changed", text=bullets(lines))] * bool(lines)


def _unchallenged(council: Council) -> bool:
    return not any(
        entry.kind in ("challenge", "objection", "reservation")
        for entry in council.entries.values()
    )


def change(council: Council, number: int) -> str:
    """One line on how a revision differs from the one before."""
    old, new = council.revisions[number - 2].entry, council.revisions[number - 1].entry
    before, after = old.text.split(), new.text.split()
    added, removed = [], []
    for tag, i, j, k, m in difflib.SequenceMatcher(None, before, after).get_opcodes():
        if tag != "equal":
            removed.append(before[i:j])
            added.append(after[k:m])
    parts = []
    for verb, runs in (("adds", added), ("drops", removed)):
        if total := sum(map(len, runs)):
            longest = max(runs, key=len)
            more = f" and {count(total - len(longest), 'more word')}" * (total > len(longest))
            parts.append(f"{verb} “{gist(' '.join(longest), 140)}”{more}")
    if changed := {file.name for file in set(old.files) ^ set(new.files)}:
        parts.append(f"changes {', '.join(sorted(changed))}")
    return ("; ".join(parts) or "changes only the layout") + "."


def proposal(council: Council, entry: Entry) -> Message:
    """A revision's message, which says what changed."""
    assert entry.revision is not None
    notes = []
    if entry.revision > 1:
        title = f"Changed from r{entry.revision - 1}"
        notes.append(Section(title=title, text=f"It {change(council, entry.revision)}"))
    if entry.files:
        notes.append(Section(title="Files", text=bullets(file.name for file in entry.files)))
    return spoken(council, entry).but(sections=tuple(notes))
