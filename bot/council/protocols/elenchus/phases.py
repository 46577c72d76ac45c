"""What each phase of an Elenchus is called, and the buttons that it has."""

from bot.council.protocols.elenchus import lenses
from bot.council.protocols.elenchus.inquiry import (
    Inquiry,
)
from bot.council.state import Council
from bot.council.view import Action, Field

AT_A_TIME = 5
APPROVE = Action(id="approve", label="Approve roster", style="primary")
REST_UNKNOWN = Action(id="dont_know", label="I don't know the rest")
ANOTHER_ROUND = Action(id="another_round", label="Another round", style="primary")
DONE = Action(id="done", label="I'm done")


def actions(council: Council, inquiry: Inquiry) -> list[Action]:
    if inquiry.phase == "roster":
        return [
            APPROVE,
            Action(id="roster", label="Change roster", fields=(lenses.field(council),)),
        ]
    if inquiry.phase == "answers":
        fields = tuple(
            Field(
                id=f"q{q.number}",
                label=f"Q{q.number}. {q.words}",
                kind="paragraph",
                optional=True,
            )
            for q in inquiry.left[:AT_A_TIME]
        )
        return [
            Action(id="answer", label="Answer", fields=fields, style="primary"),
            REST_UNKNOWN,
        ]
    return [ANOTHER_ROUND, DONE] if inquiry.phase == "gate" else []


def stage(inquiry: Inquiry) -> str:
    if inquiry.phase in ("closing", "closed"):
        return inquiry.front_end.closing.title.lower()
    now = inquiry.now if inquiry.rounds else None
    return f"round {now.number}: {now.plan.title.lower()}" if now else "roster"
