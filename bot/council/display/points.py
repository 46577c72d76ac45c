"""What an outcome says of the seats' points: which are not in the answer, and what was added.

These sections are worked out from the log each time that they are shown. A council from before
there were points has none, and so shows what it always did.
"""

from bot.council.model.state import Council
from bot.council.model.view import Section
from bot.council.rules import points
from bot.council.rules.points import Fate
from bot.council.text.wording import bullets, count, listed

NOT_IN = "Points not in the answer"
ADDED = "What the council added"


def sections(council: Council) -> list[Section]:
    """Return the sections on points, notes and changes of mind that follow an outcome's own."""
    found = [_not_in(council), _added(council), _moved(council), _notes(council)]
    return [section for section in found if section]


def missing(council: Council) -> list[Section]:
    """Return only the section on points that are not in the answer, for a later council to read."""
    section = _not_in(council)
    return [section] if section else []


def _not_in(council: Council) -> Section | None:
    """List every point that the last revision lacks, but for the minor ones, which are counted."""
    absent = [fate for fate in points.fates(council, council.revision) if fate.state != "in"]
    if not absent:
        return None
    if not points.were_checked(council):
        text = "A small seat wrote the answer, so nobody checked that it has every point raised."
        return Section(title="Points were not checked", text=text)
    printed = [fate for fate in absent if fate.weight != "minor"]
    lines = [_with_its_reason(council, fate) for fate in printed]
    if minor := len(absent) - len(printed):
        lines.append(f"{count(minor, 'minor point')}, in the report")
    title = NOT_IN if council.revision else "Points raised"
    return Section(title=title, text=bullets(lines), summary=_summary(council, absent))


def _with_its_reason(council: Council, fate: Fate) -> str:
    """Write a group of points, and then why the revision does not have them."""
    lines = [point.in_words for point in fate.points]
    if fate.why:
        lines.append(f"*Left out:* {fate.why}")
    elif council.revision:
        lines.append("*Not accounted for: it may or may not be there.*")
    return "  \n".join(lines)


def _summary(council: Council, missing: list[Fate]) -> str:
    """Count the missing points for the closing message, and quote the first that is deciding."""
    left_out = sum(fate.state == "left_out" for fate in missing)
    counts = {"left out with a reason": left_out, "not accounted for": len(missing) - left_out}
    text = listed(f"{number} {what}" for what, number in counts.items() if number) + "."
    if not council.revision:
        text = f"{len(missing)}."
    deciding = (point for point in missing[0].points if point.weight == "deciding")
    if first := next(deciding, None):
        text += f" {first.author} calls this deciding: “{first.text}”"
    return text


def _added(council: Council) -> Section | None:
    """Set the answer beside the best blind opening, and say so plainly if that had it all."""
    added = points.added(council)
    if added is None:
        return None
    text = f"{count(added.points, 'point')} {'is' if added.points == 1 else 'are'} in the answer"
    if added.best_opening == added.points:
        text += (
            f", and {added.best_author}'s opening had {'it' if added.points == 1 else 'them all'}."
        )
    else:
        were = "was" if added.from_one_seat == 1 else "were"
        text += (
            f". {added.from_one_seat or 'None'} {were} raised by one seat alone, "
            f"and no opening had more than {added.best_opening}."
        )
    return Section(title=ADDED, text=f"{text} The grouping is the drafter's.")


def _moved(council: Council) -> Section | None:
    """Give each seat's own account of the points that changed its mind."""
    moved: dict[str, set[str]] = {}
    for revision in council.revisions:
        for label, stance in revision.stances.items():
            for id in stance.moved_by:
                moved.setdefault(id, set()).add(label)
    lines = []
    for point in points.every(council):
        if labels := sorted(moved.get(point.id, set()) - {point.author}):
            claim = "says that this moved it" if len(labels) == 1 else "say that this moved them"
            lines.append(f"{listed(labels)} {claim}: “{point.text}” ({point.id})")
    if not lines:
        return None
    return Section(title="What moved the seats", text=bullets(lines), is_detail=True)


def _notes(council: Council) -> Section | None:
    """Print the notes that seats gave with their agreement, which no peer has seen."""
    lines = [f"**{council.members[label]}**: {text}" for label, text in notes(council).items()]
    return Section(title="Notes from the seats", text=bullets(lines)) if lines else None


def notes(council: Council) -> dict[str, str]:
    """Return the notes given with agreements to the last revision, by the seat's label."""
    stances = council.revision.stances if council.revision else {}
    return {label: stance.note for label, stance in sorted(stances.items()) if stance.note}
