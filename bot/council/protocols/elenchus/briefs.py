"""What the seats, the chairman and the facilitator of an Elenchus are given."""

from dataclasses import replace

from bot.council.model import schema
from bot.council.model.charter import shuffled
from bot.council.model.state import Council
from bot.council.model.value import Json
from bot.council.protocols.elenchus.inquiry import Inquiry
from bot.council.rules.protocol import Brief, one_shot


def framing(inquiry: Inquiry, council: Council, brief: Brief) -> Brief:
    front_end, wanted = inquiry.front_end, brief.schema
    assert wanted is not None
    if front_end.suggests_roster:
        lens = schema.record(name=schema.text(), looks_at=schema.text())
        roster = schema.record(**{member.label: lens for member in council.seats})
        wanted = schema.record(**wanted["properties"], roster=roster)
    tiers = {member.label: member.seat.tier for member in council.seats}
    facts = {"frame": front_end.frame, "tiers": tiers if front_end.suggests_roster else None}
    return replace(brief, system="rounds/facilitator.md", schema=wanted, facts=brief.facts | facts)


def for_seat(inquiry: Inquiry, council: Council) -> Brief:
    plan = inquiry.now.plan
    brief = _brief(inquiry, council, "seat", "task", plan.answer, {}, task=plan.task)
    return replace(brief, may_read="read" in plan.tools, web_search="web_search" in plan.tools)


def item_ids(inquiry: Inquiry, council: Council) -> dict[str, int]:
    """An ask round's items, under ids that say nothing of who wrote them."""
    order = shuffled(inquiry.now.items, council.charter.seed)
    return {f"item{nth}": seq for nth, seq in enumerate(order, 1)}


def for_chairman(inquiry: Inquiry, council: Council) -> Brief:
    if inquiry.phase == "closing":
        closing = inquiry.front_end.closing
        found = {seq: "" for each in inquiry.tested for seq in each.items}
        brief = _brief(
            inquiry, council, "chairman", "closing", closing.answer, found, task=closing.task
        )
    elif inquiry.now.plan.kind == "ask":
        ids = item_ids(inquiry, council)
        shown = {seq: id for id, seq in ids.items()}
        group = schema.record(
            category=schema.text(), items=schema.many(schema.one_of(ids), least=1)
        )
        wanted = schema.record(questions=schema.many(group, len(ids)))
        brief = _brief(inquiry, council, "chairman", "cluster", wanted, shown)
    else:
        return _synthesis(inquiry, council)
    return replace(brief, web_search=False)


def _synthesis(inquiry: Inquiry, council: Council) -> Brief:
    findings = inquiry.findings(council, inquiry.now)
    shown = {entry.seq: f"Finding {id}" for id, entry in findings.items()}
    shown |= {
        each.bottom_line: f"Bottom line of Seat {label}"
        for label, each in sorted(inquiry.now.contributions.items())
        if each.bottom_line
    }
    text = schema.text()
    cites = schema.many(schema.one_of(findings or ["none"]))
    position = schema.record(text=text, wins_when=text, findings=cites)
    unknown = [f"Q{q.number}" for q in inquiry.questions.values() if q.is_open]
    step = schema.record(
        about=schema.one_of([*unknown, "gap"]), claim=text, source=text, learn=text
    )
    wanted = schema.record(
        agreements=schema.many(schema.record(text=text, findings=cites)),
        dissent=schema.many(schema.record(topic=text, positions=schema.many(position, least=2))),
        contradictions=schema.many(schema.record(claim=text, text=text, findings=cites)),
        study_path=schema.many(step),
    )
    return _brief(
        inquiry,
        council,
        "chairman",
        "synthesis",
        wanted,
        shown,
        draft=inquiry.now.synthesis,
        uncited=inquiry.uncited(council, inquiry.now),
        without_a_step=[f"Q{question.number}" for question in inquiry.without_a_step()],
    )


def _brief(
    inquiry: Inquiry,
    council: Council,
    system: str,
    status: str,
    wanted: Json,
    aliases: dict[int, str],
    /,
    **facts: object,
) -> Brief:
    posts = [
        entry.seq
        for entry in council.entries.values()
        if entry.is_by_a_person
        and entry.kind != "objective"
        and entry.seq not in inquiry.only_answers
    ]
    asked = [(each, council.entries[each.items[0]].text) for each in inquiry.questions.values()]
    facts |= {"round": inquiry.now.number, "questions": asked}
    shows = [*posts, *aliases]
    brief = one_shot(f"rounds/{system}.md", f"rounds/{status}.md", wanted, shows, facts)
    return replace(brief, aliases=aliases)
