"""What any outcome must own up to, whatever the protocol."""

from collections import Counter

from bot.council.display import coverage
from bot.council.model import view
from bot.council.model.state import Council, Member, actor_of
from bot.council.rules import citations
from bot.council.text.wording import count, gist, listed

SOURCES, SOURCES_SHOWN, FIGURES_SHOWN = "Sources", 8, 12


def sections(council: Council) -> tuple[view.Section, ...]:
    left_open = (
        council.entries[q.entry] for q in council.questions.asked.values() if q.state != "answered"
    )
    parts: dict[str, str | list[str]] = {
        "Questions left open": [f"**{council.author(e)}**: {e.text}" for e in left_open],
        "Citations not found": _unfound(council),
        "Figures with no source": _unsourced(council),
        "Changes to the council": _changes(council),
        "Not read": coverage.unread(council),
        "Limits of this outcome": _sameness(council),
        SOURCES: _sources(council),
    }
    return view.sections(parts, details=[SOURCES])


def _unfound(council: Council) -> list[str]:
    unfound = citations.unfound(council)
    if not unfound:
        return []
    lines = [f"“{gist(cite.quote, 200)}”, said to be in {cite.source}" for cite in unfound]
    return [f"Treat {count(len(unfound), 'quotation')} of the answer as unsupported.", *lines]


def _sources(council: Council) -> list[str]:
    """A line for each. The reports have the quotations."""
    places: dict[tuple[str, bool], list[str]] = {}
    for cite, in_answer in citations.found(council).items():
        places.setdefault((cite.source, in_answer), []).append(cite.where)
    lines = [
        f"{source}: {'; '.join(dict.fromkeys(wheres))}" + ("" if own else " (in the discussion)")
        for (source, own), wheres in places.items()
    ]
    if len(lines) > SOURCES_SHOWN:
        lines[SOURCES_SHOWN:] = [f"{len(lines) - SOURCES_SHOWN} more, in the report"]
    uncited = Counter(work.kind for work in citations.uncited_work(council))
    if uncited:
        what = listed(count(number, kind) for kind, number in uncited.items())
        lines.append(f"{what} that nobody cited, in the report")
    return lines


def _unsourced(council: Council) -> str:
    assert council.outcome is not None
    figures = list(council.outcome.unsourced)
    if len(figures) > FIGURES_SHOWN:
        figures[FIGURES_SHOWN:] = [f"{len(figures) - FIGURES_SHOWN} more"]
    what = "Treat these as estimates: nothing that the seats were given or worked out has them."
    return f"{'; '.join(figures)}. {what}" if figures else ""


def _changes(council: Council) -> list[str]:
    lines = []
    for member in council.replaced:
        holders = [*council.replaced, *council.members.values()]
        successor = next(m for m in holders if m.label == member.label and m.since > member.since)
        lines.append(f"{member} was replaced by {successor.name}.{_objection(council, member)}")
    for name, (_, reason) in council.failures.items():
        member = council.members[actor_of(name)]
        if member.excused:
            lines.append(f"{member} was excused after it failed: {reason.rstrip('.')}.")
            lines[-1] += _objection(council, member)
        else:
            lines.append(f"{member} was lost: {reason.rstrip('.')}.")
    return list(dict.fromkeys(lines))


def _objection(council: Council, member: Member) -> str:
    """The last thing that it said against a revision, in whatever form."""
    said = [
        entry
        for entry in council.entries.values()
        if entry.revision
        and (
            entry.kind in ("objection", "reservation", "challenge")
            or entry.data.get("accept") is False
        )
        and council.author(entry).since == member.since
        and entry.author == member.label
    ]
    if not said:
        return ""
    what = "reservation, on" if said[-1].kind == "reservation" else "objection, to"
    return f" Its last {what} r{said[-1].revision}: {said[-1].text}"


def _sameness(council: Council) -> list[str]:
    lines = []
    vendors = {member.seat.vendor for member in council.seated}
    if len(vendors) == 1 < len(council.seated):
        lines.append(f"All seats came from one vendor, {vendors.pop()}, and may share blind spots.")
    if calls := council.spending.usage.unconfirmed:
        lines.append(
            f"Delivery is unconfirmed for {count(calls, 'call')}: the server reported no usage."
        )
    return lines
