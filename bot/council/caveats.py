"""What any outcome must own up to, whatever the protocol."""

from collections import Counter

from bot.council import framing, links, operators, sources, view
from bot.council.charter import pages_in
from bot.council.entry import OBJECTIVE_PAGES, OPERATOR, THE_OBJECTIVE, sources_in
from bot.council.state import Council, Member, actor_of
from bot.council.wording import count, gist, listed

SOURCES, SOURCES_SHOWN, FIGURES_SHOWN = "Sources", 8, 12


def sections(council: Council) -> tuple[view.Section, ...]:
    left_open = (council.entries[q.entry] for q in council.asked.values() if q.state != "answered")
    parts: dict[str, str | list[str]] = {
        "Questions left open": [f"**{council.author(e)}**: {e.text}" for e in left_open],
        "Figures with no source": _unsourced(council),
        "Changes to the council": _changes(council),
        "Not read": unread(council),
        "Limits of this outcome": _sameness(council),
        SOURCES: _sources(council),
    }
    return view.sections(parts, details=[SOURCES])


def unread(council: Council) -> list[str]:
    colleagues = [unheard(council)] if council.unheard else []
    long = _long_entries(council)
    return [*colleagues, *_files(council), *_links(council), *long, *council.missed]


def unheard(council: Council) -> str:
    if len(council.unheard) == 1:
        return "1 message from a colleague was not passed on."
    return f"{len(council.unheard):,} messages from colleagues were not passed on."


def _links(council: Council) -> list[str]:
    """Those in other people's messages, which are never followed."""
    entries = council.entries.values()
    tried = {part for entry in entries for part in sources_in(entry.key)}
    quoted = "\n".join(entry.text for entry in entries if entry.kind == "evidence" and entry.key)
    found = (link for link in links.found(quoted, "") if link.source.startswith(links.LINK))
    if not (names := [link.name for link in found if link.source not in tried]):
        return []
    what = f"{count(len(names), 'link')} in the messages given, since no operator wrote"
    return [f"{what} {'it' if len(names) == 1 else 'them'}: {gist(', '.join(names), 300)}"]


def _sources(council: Council) -> list[str]:
    """A line for each. The reports have the quotations."""
    places: dict[tuple[str, bool], list[str]] = {}
    citations = sources.citations(council)
    for cite, in_answer in citations.items():
        places.setdefault((cite.source, in_answer), []).append(cite.where)
    lines = [
        f"{source}: {'; '.join(dict.fromkeys(wheres))}" + ("" if own else " (in the discussion)")
        for (source, own), wheres in places.items()
    ]
    if len(lines) > SOURCES_SHOWN:
        lines[SOURCES_SHOWN:] = [f"{len(lines) - SOURCES_SHOWN} more, in the report"]
    uncited = Counter(work.kind for work in sources.uncited_work(council))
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


def _files(council: Council) -> list[str]:
    assert council.outcome is not None
    failed = (entry for entry in council.entries.values() if entry.kind == "unreadable")
    read_since = operators.links_followed(council)
    lines = [entry.text for entry in failed if sources_in(entry.key)[-1] not in read_since]
    evidence = [entry.files[0] for entry in council.files.values() if entry.author == OPERATOR]
    for file in [*evidence, *council.outcome.files]:
        short = []
        for member in council.seated:
            read = council.pages_read.get(member.label)
            author = council.files.get(file.name)
            if read is None or file.on_request or (author and author.author == member.label):
                continue
            pages = sum(sha256 == file.sha256 for sha256, _ in read)
            if not file.text_sha256 and not pages:
                short.append(f"{member.label} could not see it")
            elif pages < file.pages:
                short.append(f"{member.label} read {pages} of {count(file.pages, 'page')}")
        if short:
            used = any(
                file.sha256 == f.sha256 for work in council.work.values() for f in work.files
            )
            lines.append(
                f"{file.name}: {listed(short)}.{' It was calculated over.' if used else ''}"
            )
    return list(dict.fromkeys(lines))


def _long_entries(council: Council) -> list[str]:
    """What was too long to send whole, and was not then read to its end."""
    lines = []
    for label, seqs in council.seen_in_part.items():
        read = Counter(key for key, _ in council.pages_read.get(label, ()))
        entries = [council.entries[seq] for seq in sorted(seqs) if seq != THE_OBJECTIVE]
        short = [e for e in entries if read[e.page_key] < pages_in(len(e.words))]
        named = [f"revision {e.revision}" for e in short if e.kind == "proposal"]
        others = [f"{e.seq}" for e in short if e.kind != "proposal"]
        if len(others) > 5:
            named.append(f"{len(others)} entries, from {others[0]} to {others[-1]}")
        elif others:
            named.append(f"{'entry' if len(others) == 1 else 'entries'} {listed(others)}")
        objective = pages_in(len(framing.wording(council)))
        if THE_OBJECTIVE in seqs and read[OBJECTIVE_PAGES] < objective:
            named.insert(0, "its objective or task")
        if named:
            lines.append(
                f"Too long for its context, so {label} did not read all of {listed(named)}."
            )
    return lines


def _sameness(council: Council) -> list[str]:
    lines = []
    vendors = {member.seat.vendor for member in council.seated}
    if len(vendors) == 1 < len(council.seated):
        lines.append(f"All seats came from one vendor, {vendors.pop()}, and may share blind spots.")
    if calls := council.usage.unconfirmed:
        lines.append(
            f"Delivery is unconfirmed for {count(calls, 'call')}: the server reported no usage."
        )
    return lines
