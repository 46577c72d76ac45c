"""Agreeing on the objective. The facilitator's work ends at the lock."""

from bot.council.model import schema
from bot.council.model.commands import Act
from bot.council.model.entries import FACILITATOR, OPERATOR, Entry
from bot.council.model.events import Locked, Said
from bot.council.model.state import Council, Turn
from bot.council.model.value import Json
from bot.council.model.view import Action, Field
from bot.council.refusal import Refused
from bot.council.rules import protocol
from bot.council.rules.protocol import Brief, Need
from bot.council.text.wording import bullets

OBJECTIVE = schema.record(
    question=schema.text(),
    context=schema.text(required=False),
    options=schema.texts(8),
    criteria=schema.texts(8),
    limits=schema.texts(8),
    deliverable=schema.text(required=False),
    asks=schema.texts(3),
)
# A small model fills these with things that nobody said. What was said belongs in `context` too.
_NONE = schema.texts(1) | {"maxItems": 0}
SMALL_OBJECTIVE = schema.record(
    **OBJECTIVE["properties"] | dict.fromkeys(["criteria", "limits", "asks"], _NONE)
)
HEADINGS = {
    "question": "Question",
    "context": "Context",
    "options": "Options",
    "criteria": "Criteria",
    "limits": "Hard limits",
    "deliverable": "The outcome must contain",
}


def wording(council: Council) -> str:
    """The objective as it stands."""
    if council.objective:
        return council.objective.text
    return council.drafts[-1].text if council.drafts else council.charter.question


def due(council: Council) -> list[str]:
    heard = council.conversation(FACILITATOR)
    draft = council.drafts[-1] if council.drafts else None
    if draft and draft.is_by_the_operator:
        wanted = max(council.operator_posts, default=0) > draft.seq
    else:
        unheard = not all(map(heard.knows, council.operator_posts))
        wanted = not draft or unheard or FACILITATOR in council.unfinished
    return [FACILITATOR] if wanted else []


def is_needed(council: Council) -> bool:
    return not council.kind.is_aside and _brief(council) is not None


def brief(council: Council) -> Brief:
    framed = _brief(council)
    assert framed is not None
    return framed


def _brief(council: Council) -> Brief | None:
    plain = Brief(
        system="facilitator/system.md",
        status="facilitator/task.md",
        shows=list(council.entries),
        essential=council.operator_posts,
        facts={"question": council.charter.question, "redraft": bool(council.drafts)},
        schema=SMALL_OBJECTIVE if council.members[FACILITATOR].seat.small else OBJECTIVE,
        may_work=False,
        web_search=False,
    )
    return protocol.steering_of(council).frame(council, plain)


def draft(council: Council, turn: Turn, answer: Json) -> str:
    parts = []
    for key, heading in HEADINGS.items():
        if value := answer[key]:
            body = f"\n{bullets(value)}" if isinstance(value, list) else f" {value}"
            parts.append(f"**{heading}:**{body}")
    covers = max(council.conversation(FACILITATOR).delivered, default=0)
    council.say(turn, "objective", "\n\n".join(parts), data={**answer, "covers": covers})
    return "Drafted."


def edit(council: Council, act: Act) -> str:
    council.dismiss_turns()
    text = act.values["text"]
    council.record(
        Said(entry=Entry(kind="objective", author=OPERATOR, name=act.by.name, text=text))
    )
    return "The objective is in your words now. Lock it to start."


def lock(council: Council, seen: int | None) -> str:
    """Lock what the person was looking at, and never a draft that came later."""
    drafts = [entry for entry in council.drafts if seen is None or entry.seq <= seen]
    text = drafts[-1].text if drafts else council.charter.question
    if not text.strip():
        raise Refused("The objective is empty. Press Edit and write one.")
    council.dismiss_turns()
    neutral = drafts[-1].seq if drafts and drafts[-1].author == FACILITATOR else None
    council.record(Locked(text=text, draft=neutral))
    return "The objective is locked."


def actions(council: Council) -> list[Action]:
    text = Field(id="text", label="Objective", kind="paragraph", initial=wording(council))
    return [
        Action(id="lock", label="Lock objective", style="primary"),
        Action(id="edit", label="Edit", fields=(text,)),
    ]


def needs(council: Council) -> list[Need]:
    if not council.drafts or council.running or due(council):
        return []
    seq = council.drafts[-1].seq
    sentence = "Lock the objective to start, or reply to refine it."
    return [Need(f"draft:{seq}", sentence, actions=tuple(actions(council)), entry=seq)]
