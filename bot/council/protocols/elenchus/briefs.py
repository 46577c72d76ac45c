"""What the seats, the chairman and the facilitator of an Elenchus are given."""

from dataclasses import replace

from bot.council.model import schema
from bot.council.model.charter import shuffled
from bot.council.model.state import Council
from bot.council.model.value import Json
from bot.council.protocols.elenchus.inquiry import Inquiry
from bot.council.rules.protocol import Brief, one_shot


def framing(inquiry: Inquiry, council: Council, brief: Brief) -> Brief:
    """Adapt the facilitator's brief to the front end, which may also want a lens for each seat."""
    front_end = inquiry.front_end
    wanted = brief.schema
    assert wanted is not None
    if front_end.suggests_roster:
        lens = schema.record(name=schema.text(), looks_at=schema.text())
        roster = schema.record(**{member.label: lens for member in council.seats})
        wanted = schema.record(**wanted["properties"], roster=roster)
    tiers = {member.label: member.seat.tier for member in council.seats}
    facts = {"frame": front_end.frame, "tiers": tiers if front_end.suggests_roster else None}
    return replace(brief, system="rounds/facilitator.md", schema=wanted, facts=brief.facts | facts)


def for_seat(inquiry: Inquiry, council: Council) -> Brief:
    """Return a seat's brief for this round, with the task and the tools that the round plans."""
    plan = inquiry.current.plan
    brief = _brief(inquiry, council, "seat", "task", plan.answer, {}, task=plan.task)
    return replace(brief, may_read="read" in plan.tools, web_search="web_search" in plan.tools)


def item_ids(inquiry: Inquiry, council: Council) -> dict[str, int]:
    """Return an ask round's items, under shuffled ids that say nothing of who wrote them."""
    order = shuffled(inquiry.current.items, council.charter.seed)
    return {f"item{nth}": seq for nth, seq in enumerate(order, 1)}


def for_chairman(inquiry: Inquiry, council: Council) -> Brief:
    """Return the chairman's brief: to group questions, to sum up a test round, or to close."""
    if inquiry.phase == "closing":
        closing = inquiry.front_end.closing
        found = {seq: "" for each in inquiry.tested for seq in each.items}
        wanted = closing.answer
        brief = _brief(inquiry, council, "chairman", "closing", wanted, found, task=closing.task)
    elif inquiry.current.plan.kind == "ask":
        ids = item_ids(inquiry, council)
        shown = {seq: id for id, seq in ids.items()}
        items = schema.many(schema.one_of(ids), least=1)
        group = schema.record(category=schema.text(), items=items)
        wanted = schema.record(questions=schema.many(group, len(ids)))
        brief = _brief(inquiry, council, "chairman", "cluster", wanted, shown)
    else:
        return _synthesis_brief(inquiry, council)
    return replace(brief, web_search=False)


def _synthesis_brief(inquiry: Inquiry, council: Council) -> Brief:
    """Return the brief in which the chairman sums up a test round, citing findings by id.

    In the `check` phase it also gets its own draft, and what that left out.
    """
    findings = inquiry.findings(council, inquiry.current)
    shown = {entry.seq: f"Finding {id}" for id, entry in findings.items()}
    shown |= {
        each.bottom_line: f"Bottom line of Seat {label}"
        for label, each in sorted(inquiry.current.contributions.items())
        if each.bottom_line
    }
    text = schema.text()
    cites = schema.many(schema.one_of(findings or ["none"]))
    position = schema.record(text=text, wins_when=text, findings=cites)
    unknown = [f"Q{q.number}" for q in inquiry.questions.values() if q.is_open]
    about = schema.one_of([*unknown, "gap"])
    step = schema.record(about=about, claim=text, source=text, learn=text)
    wanted = schema.record(
        agreements=schema.many(schema.record(text=text, findings=cites)),
        dissent=schema.many(schema.record(topic=text, positions=schema.many(position, least=2))),
        contradictions=schema.many(schema.record(claim=text, text=text, findings=cites)),
        study_path=schema.many(step),
    )
    facts = {
        "draft": inquiry.current.synthesis,
        "uncited": inquiry.uncited(council, inquiry.current),
        "without_a_step": [f"Q{question.number}" for question in inquiry.not_in_study_path()],
    }
    return _brief(inquiry, council, "chairman", "synthesis", wanted, shown, **facts)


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
    """Return a one-shot brief with what people gave, and the questions and answers so far.

    `aliases` names the seats' entries that are shown as well. A reply that held only answers is
    left out, since those are shown with their questions.
    """
    given = (e for e in council.entries.values() if e.is_by_a_person and e.kind != "objective")
    posts = [entry.seq for entry in given if entry.seq not in inquiry.only_answers]
    asked = [(q, council.entries[q.items[0]].text) for q in inquiry.questions.values()]
    facts |= {"round": inquiry.current.number, "questions": asked}
    shows = [*posts, *aliases]
    brief = one_shot(f"rounds/{system}.md", f"rounds/{status}.md", wanted, shows, facts)
    return replace(brief, aliases=aliases)
