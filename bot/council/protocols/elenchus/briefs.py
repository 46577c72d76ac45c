"""What the seats, the chairman and the facilitator of an Elenchus are given."""

from dataclasses import replace

from bot.council.model import schema
from bot.council.model.charter import shuffled
from bot.council.model.state import Council
from bot.council.model.value import Json
from bot.council.protocols.elenchus.inquiry import Inquiry
from bot.council.rules.protocol import Brief, one_shot


def framing(inquiry: Inquiry, council: Council, brief: Brief) -> Brief:
    """Adapt the facilitator's brief to the front end, which may also want a lens for each seat.

    If it `suggests_roster`, the facilitator is told each seat's tier, and must also name a lens for
    each and say what that looks at.
    """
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
    brief = _brief(inquiry, council, "seat.md", "task.md", plan.answer, aliases={}, task=plan.task)
    return replace(brief, may_read="read" in plan.tools, web_search="web_search" in plan.tools)


def item_ids(inquiry: Inquiry, council: Council) -> dict[str, int]:
    """Map an id, such as "item3", to the entry of each question that seats wrote in this round.

    The chairman groups them by these ids. The order is shuffled, so that it cannot tell who wrote
    which.
    """
    order = shuffled(inquiry.current.items, council.charter.seed)
    return {f"item{nth}": seq for nth, seq in enumerate(order, 1)}


def for_chairman(inquiry: Inquiry, council: Council) -> Brief:
    """Return the chairman's brief: to group questions, to sum up a test round, or to close.

    To close, it is shown the findings of every test round under their authors' labels. To group an
    ask round's questions, it is shown them under ids that hide their authors. It only orders the
    seats' work, and so gets no web search.
    """
    if inquiry.phase == "closing":
        closing = inquiry.front_end.closing
        shown = {seq: "" for each in inquiry.tested for seq in each.items}
        wanted = closing.answer
        task = closing.task
        brief = _brief(inquiry, council, "chairman.md", "closing.md", wanted, shown, task=task)
    elif inquiry.current.plan.kind == "ask":
        ids = item_ids(inquiry, council)
        shown = {seq: id for id, seq in ids.items()}
        items = schema.many(schema.one_of(ids), least=1)
        group = schema.record(category=schema.text(), items=items)
        wanted = schema.record(questions=schema.many(group, most=len(ids)))
        brief = _brief(inquiry, council, "chairman.md", "cluster.md", wanted, aliases=shown)
    else:
        return _synthesis_brief(inquiry, council)
    return replace(brief, web_search=False)


def _synthesis_brief(inquiry: Inquiry, council: Council) -> Brief:
    """Return the brief in which the chairman sums up a test round, citing findings by id.

    In a test round the seats attack the operator's answers. The chairman gives where they agree,
    where they differ, what they found contradictory, and a study path. Each step of that is `about`
    an open question, or about a "gap" in what the operator knows.

    In the `check` phase it also gets its own first synthesis, with the findings and the open
    questions that this left out.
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
    return _brief(inquiry, council, "chairman.md", "synthesis.md", wanted, aliases=shown, **facts)


def _brief(
    inquiry: Inquiry,
    council: Council,
    system: str,
    status: str,
    wanted: Json,
    aliases: dict[int, str],
    **facts: object,
) -> Brief:
    """Return a one-shot brief with what people gave, and the questions and answers so far.

    `system` and `status` name its templates, `facts` are their variables, and `wanted` is the
    answer's schema. `aliases` maps the seats' entries that are shown as well to the names that they
    go by, or to "" for their authors'. A reply that held only answers is left out, since those are
    shown with their questions.
    """
    given = (e for e in council.entries.values() if e.is_by_a_person and e.kind != "objective")
    posts = [entry.seq for entry in given if entry.seq not in inquiry.only_answers]
    asked = [(q, council.entries[q.items[0]].text) for q in inquiry.questions.values()]
    facts |= {"round": inquiry.current.number, "questions": asked}
    shows = [*posts, *aliases]
    brief = one_shot(f"rounds/{system}", f"rounds/{status}", wanted, shows, facts)
    return replace(brief, aliases=aliases)
