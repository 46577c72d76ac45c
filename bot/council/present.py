"""The card and the messages, as data."""

import hashlib
from collections.abc import Sequence

from bot.council import (
    buttons,
    caveats,
    choices,
    controls,
    coverage,
    engine,
    framing,
    kinds,
    questions,
    sources,
    view,
)
from bot.council import events as ev
from bot.council.charter import PAGE, File
from bot.council.entry import FACILITATOR, OPERATOR, Citation, Entry
from bot.council.presentation import spoken
from bot.council.rules import Need
from bot.council.state import Council, Member, actor_of
from bot.council.view import Card, Message, Prompt, Row, Section, Speaker
from bot.council.wording import bullets, count, dollars, fenced, gist


def title(council: Council) -> str:
    return gist(council.charter.question.replace("\0", ""), 110)


def cost(council: Council) -> str:
    used = council.usage
    known = f"an estimated {dollars(used.usd)}" if used.estimated else dollars(used.usd)
    if not used.unpriced:
        return known
    return f"{known} + price unknown" if used.usd else "price unknown"


def card(council: Council) -> Card:
    sections = [*_choice(council), *([] if council.outcome else _open_matters(council))]
    return Card(
        council=council.id,
        seq=council.seq,
        title=f"Council {council.id} · {title(council)}",
        status=_status_line(council),
        rows=tuple(_rows(council)),
        sections=tuple(sections),
        takes_replies=not council.outcome,
        is_over=bool(council.outcome),
        actions=tuple(controls.for_council(council)),
    )


def _choice(council: Council) -> tuple[Section, ...]:
    return view.sections({"Choice": choices.tally(council)})


def _status_line(council: Council) -> str:
    status, used = engine.status(council), council.usage
    parts = [council.outcome.headline if council.outcome else status.capitalize()]
    if status == "waiting":
        parts = ["Waiting for you"]
    if council.objective and not council.outcome:
        parts.append(kinds.presentation(council).stage(council))
    if council.objective:
        capped = council.kind.caps_turns and not council.outcome
        turns = f"{used.turns} of {council.budget.turns} turns"
        parts.append(turns if capped else count(used.turns, "turn"))
    unknown = used.unpriced and not used.usd
    cap = "" if council.outcome or unknown else f" of {dollars(council.budget.usd)}"
    return " · ".join(filter(None, [*parts, cost(council) + cap]))


def _rows(council: Council) -> list[Row]:
    working = {turn.actor: turn.conversation for turn in council.running.values()}
    waiting = [] if council.objective else council.seats
    seats = " · ".join(f"{member.label} {member.name}" for member in waiting)
    return ([Row(who="Seats", doing=seats)] if seats else []) + [
        Row(
            who=f"{member.label} {member.name}",
            doing=_doing(council, member, member.label in working),
            working=working.get(member.label, ""),
            actions=tuple(buttons.for_member(council, member)),
        )
        for member in council.members.values()
        if (member.votes and council.objective)
        or member.label in working
        or council.failure(member.label)
    ]


def _doing(council: Council, member: Member, working: bool) -> str:
    if member.excused:
        return "excused"
    if working:
        return "drafting the objective" if member.label == FACILITATOR else "working"
    if failure := council.failure(member.label):
        return f"failed: {gist(failure, 200)}"
    return kinds.presentation(council).doing(council, member)


def _open_matters(council: Council) -> list[Section]:
    sections = []
    if not council.objective:
        sections.append(Section(title="Objective, not yet locked", text=framing.wording(council)))
    for question in council.questions:
        entry = council.entries[question.entry]
        title = f"Question {question.number}, from {council.author(entry)}"
        actions = questions.actions(council, question)
        sections.append(Prompt(title=title, text=entry.text, actions=actions))
    if council.unheard:
        sections.append(
            Prompt(title="", text=coverage.unheard(council), actions=(buttons.PASS_ON,))
        )
    if council.objective:
        sections += kinds.presentation(council).sections(council)
    waits = [need.sentence for need in engine.needs(council) if not need.key.startswith("question")]
    waits += [f"Reading {file.upload.name}." for file in council.reading.values()]
    if council.held:
        waits.append("Ready to close, once the bot has caught up with what was said here.")
    if waits:
        text = bullets(waits) if len(waits) > 1 else waits[0]
        sections.append(Section(title="Next", text=text))
    return sections


def messages(council: Council, events: Sequence[ev.Event]) -> list[Message]:
    """What to post for the events that have just brought the council to this state."""
    needs = engine.needs(council) if any(isinstance(e, ev.Told) for e in events) else []
    found: list[Message | None] = []
    for seq, event in enumerate(events, council.seq - len(events) + 1):
        match event:
            case ev.Said():
                message = entry_message(council, council.entries[seq])
                need = next((need for need in needs if need.entry == seq), None)
                found.append(_asking(council, message, need) if message and need else message)
            case ev.Told():
                need = next(need for need in needs if need.key == event.need)
                if need.entry is None:
                    found.append(need_message(council, need))
            case ev.Failed() if not engine.blocks(council, actor_of(event.conversation)):
                member = council.members[actor_of(event.conversation)]
                text = f"{member} was lost: {event.reason.rstrip('.')}. The others go on."
                found.append(Message(council=council.id, seq=seq, text=text))
            case ev.Closed():
                found.append(outcome_message(council))
    return [message for message in found if message]


def entry_message(council: Council, entry: Entry, whole: bool = False) -> Message | None:
    if entry.kind == "unreadable":
        text = f"{entry.text.rstrip('.')}. The council goes on without it."
        return Message(council=council.id, seq=entry.seq, text=text)
    if entry.kind == "objective":
        asks, is_edited = bullets(entry.data.get("asks", [])), entry.author == OPERATOR
        return Message(
            council=council.id,
            seq=entry.seq,
            speaker=spoken(council, entry).speaker if entry.author == FACILITATOR else None,
            title=f"Objective, as edited by {entry.name}" if is_edited else "Objective",
            text=entry.text,
            sections=(Section(title="Before you lock it", text=asks),) if asks else (),
        )
    if entry.author == OPERATOR:
        return None
    message = kinds.presentation(council).message(council, entry)
    if message and entry.excerpt and not whole:
        message = message.but(text=entry.excerpt, footer="The whole of it is in the transcript.")
    number = entry.data.get("number")
    if message and entry.kind == "question" and number and not council.charter.unattended:
        message = message.but(footer=f"To answer, start a reply with “{number}.”")
    return message and _with_citations(message, entry)


def _with_citations(message: Message, entry: Entry) -> Message:
    lines = [_citation_line(cite) for cite in entry.citations]
    return message.but(sections=(*message.sections, *view.sections({"Cites": lines})))


def _citation_line(cite: Citation) -> str:
    """A passage is shown whole, since what a shortened one hides may be a "not"."""
    words = f"“{' '.join(cite.quote.split())}”"
    if cite.status == "not_found":
        return f"**Not found** in {cite.source}: {words}"
    if cite.status == "seat":
        return f"{cite.source}, a seat's own words" + (f": {words}" if cite.quote else "")
    return f"{cite.source}, {cite.where}: {words}"


def _work_message(council: Council, work: Entry) -> Message:
    """For the transcript alone."""
    parts = {"Input": fenced(work.input), "Result": fenced(work.text[:PAGE])} if work.text else {}
    if len(work.text) > PAGE:
        parts["Result"] += f"\n\nThat is the start of {count(len(work.text), 'character')}."
    title = sources.title(work)
    return spoken(council, work).but(
        title=title[0].upper() + title[1:], text="", sections=view.sections(parts)
    )


def agreements(council: Council) -> list[Message]:
    """Those that stand on each revision. They are no entries, since no seat may learn of them."""
    return [
        Message(
            council=council.id,
            seq=revision.entry.seq,
            speaker=Speaker(label=label, name=council.members[label].name),
            title=f"Agrees with r{revision.number}",
            text=stance.reason,
        )
        for revision in council.revisions
        for label, stance in revision.stances.items()
        if stance.position == "agree" and stance.name == council.members[label].seat.name
    ]


def need_message(council: Council, need: Need) -> Message:
    message = Message(council=council.id, seq=council.seq, title=need.title, text=need.sentence)
    return _asking(council, message, need)


def _asking(council: Council, message: Message, need: Need) -> Message:
    return message.but(
        seq=council.seq,
        sections=(*message.sections, *need.sections),
        actions=(*message.actions, *need.actions),
        mention=council.operators[0].id,
    )


def outcome_message(council: Council) -> Message:
    outcome = council.outcome
    assert outcome is not None
    footer = [f"{count(council.usage.turns, 'turn')}, {cost(council)}."]
    if outcome.revision is not None:
        footer.append("Agreement among models is not proof: check what matters.")
    return Message(
        council=council.id,
        seq=council.seq,
        title=outcome.headline,
        text=outcome.text,
        sections=(*_choice(council), *outcome.sections, *caveats.sections(council)),
        footer=" ".join(footer),
        files=(*outcome.files, *map(_document, outcome.documents.items())),
        actions=tuple(controls.for_council(council)),
        mention=council.operators[0].id,
        is_outcome=True,
    )


def _document(named: tuple[str, str]) -> File:
    name, text = named
    sha256 = hashlib.sha256(text.encode()).hexdigest()
    return File(name=name, sha256=sha256, text_sha256=sha256, characters=len(text))


def transcript(council: Council) -> list[Message]:
    """Every entry, also those that made no message."""
    shown, presentation = [], kinds.presentation(council)
    for entry in council.entries.values():
        message = entry_message(council, entry, whole=True)
        if message is None and entry.author == OPERATOR:
            message = Message(
                council=council.id,
                seq=entry.seq,
                speaker=Speaker(label=OPERATOR, name=entry.name),
                title=entry.kind.capitalize(),
                text=entry.public_text,
                files=entry.files,
            )
        shown.append(message or _with_citations(presentation.in_transcript(council, entry), entry))
    work = (_work_message(council, each) for each in council.work.values())
    return sorted([*shown, *work], key=lambda message: message.seq)
