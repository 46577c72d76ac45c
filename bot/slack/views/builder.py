"""The builder's two modals: the council, and one of its seats.

A council that is being put together. Its id is also the key of the request that opens it.
"""

from collections.abc import Sequence
from pathlib import PurePath
from statistics import median

import pydantic
from slack_sdk.models.blocks import Block, InputBlock
from slack_sdk.models.blocks.block_elements import FileInputElement
from slack_sdk.models.views import View

from bot import resources
from bot.config.catalogue import Catalogue, SeatChoice
from bot.council.model.charter import MAX_SEATS, MIN_SEATS, PRESETS, Upload
from bot.council.model.value import Json, Value
from bot.council.model.view import Field, Option
from bot.council.refusal import Refused
from bot.council.rules import choices
from bot.council.text.wording import dollars, gist, listed
from bot.runtime.councils import Councils
from bot.runtime.spending import Cap
from bot.slack.views import blocks, context, forms

LETTERS = "ABCDEFGH"
FILES_AT_ONCE = 10
OPTION = "option:"  # Before the id of a protocol's own field.
USUAL = "-"  # An option cannot have an empty value.
CARD = Option(value="card", label="Here, in the thread of a new card")
THREAD = Option(value="thread", label="In this message's thread")
WHOLE = Option(value="channel", label="The whole of this channel")
NEW = Option(value="new", label="A new private channel")
WITH_THREAD = Option(value="thread", label="This message, its thread and their files")
ALONE = Option(value="message", label="Only this message and its files")
CHOICES = Field(
    id="choices",
    label="Choices",
    hint="If the answer must be one of a few, list them with commas: ship, hold.",
    optional=True,
)


class BuilderDraft(Value):
    id: str
    # Where it was asked for. Only Slack's own account of that is ever written here.
    opener: str
    channel: str
    direct: bool
    source: Json | None = None  # The message that was picked, or that mentioned the bot.
    mentioned: bool = False
    # What the builder holds.
    values: dict[str, str] = pydantic.Field(default_factory=dict)
    seats: tuple[SeatChoice, ...] | None = None  # None: the defaults for its kind.
    uploads: tuple[Upload, ...] = ()
    warning: str = ""
    shared: bool = False  # With another organisation. Only for show: a launch asks again.
    made: str = ""  # The channel that an earlier try at launching it made.

    @property
    def thread(self) -> str:
        return str(self.source.get("thread_ts") or self.source["ts"]) if self.source else ""


def places(draft: BuilderDraft) -> tuple[Option, ...]:
    """The usual one first. None is open to more people than where it was asked for."""
    return (NEW,) if draft.direct else (THREAD if draft.source else CARD, WHOLE, NEW)


def place(draft: BuilderDraft) -> str:
    offered = [option.value for option in places(draft)]
    if (chosen := draft.values.get("place") or offered[0]) not in offered:
        raise Refused("A council cannot run there. Choose one of the places in the builder.")
    return chosen


def protocol(councils: Councils, draft: BuilderDraft) -> str:
    return draft.values.get("kind") or next(iter(councils.protocols()))


def seats(councils: Councils, draft: BuilderDraft, scope: str) -> tuple[SeatChoice, ...]:
    names = councils.default_seats(protocol(councils, draft), scope)
    return draft.seats or tuple(SeatChoice(name=name) for name in names)


def options(councils: Councils, draft: BuilderDraft) -> Json:
    """The values of the chosen protocol's own fields."""
    typed = {
        field.id: draft.values.get(OPTION + field.id) for field in _own_fields(councils, draft)
    }
    return {id: value for id, value in typed.items() if value}


def chosen(councils: Councils, draft: BuilderDraft) -> tuple[str, ...]:
    typed = draft.values.get(CHOICES.id, "") if _takes_choices(councils, draft) else ""
    return choices.checked(choices.typed(typed)) if typed.strip() else ()


def council_modal(
    councils: Councils, draft: BuilderDraft, scope: str, cap: Cap, costs: Sequence[float], note: str
) -> View:
    """`costs` are of past councils of its kind, and `note` is the channel's context."""

    def inputs(*fields: Field) -> list[Block]:
        return forms.inputs([f.but(initial=draft.values.get(f.id, f.initial)) for f in fields])

    question = Field(id="question", label="Question", kind="paragraph")
    evidence = _choice("evidence", "Evidence", (WITH_THREAD, ALONE))
    kinds = [_kind(name, k.purpose, k.flaw) for name, k in councils.protocols().items()]
    kind = _redrawing(
        _choice("kind", "Kind of council", kinds).but(initial=protocol(councils, draft))
    )
    own = [field.but(id=OPTION + field.id) for field in _own_fields(councils, draft)]
    budgets = [
        Option(value=name, label=f"{name.title()}: {p.turns_a_seat} turns a seat, {dollars(p.usd)}")
        for name, p in PRESETS.items()
    ]
    left = f"At a cap it pauses. {dollars(cap.left)} is left this month, until {cap.resets}."
    budget = _choice("budget", "Budget", budgets).but(
        initial="standard", hint=f"{_likely(costs)} {left}".strip()
    )
    table = councils.settings.scope(scope)
    file = table.context if table.lends_to(draft.channel, draft.shared) else None
    operators = Field(
        id="operators",
        label="Other operators",
        kind="people",
        hint="They can steer it, and the seats hear their replies.",
        optional=True,
    )
    drawn = [
        *([blocks.warning(draft.warning)] if draft.warning else []),
        *inputs(question, *([evidence] if draft.source else [])),
        *_files(draft),
        *context.given(note, PurePath(file or "").name, draft.direct),
        kind,
        *inputs(*own, *([CHOICES] if _takes_choices(councils, draft) else [])),
        *_roster(seats(councils, draft, scope)),
        *inputs(budget, operators, _choice("place", "Place", places(draft))),
    ]
    return blocks.modal("Convene a council", drawn, id="builder", carries=draft.id, submit="Submit")


def seat_modal(catalogue: Catalogue, draft_id: str, index: int, now: SeatChoice) -> View:
    presets = resources.personas()
    models = [Option(value=s.name, label=f"{s.name} · {s.model}") for s in catalogue.offered()]
    taken = catalogue.efforts(now.name) if now.name in catalogue.allowed else ()
    efforts = [Option(value=effort, label=effort.capitalize()) for effort in taken]
    personas = [Option(value=name, label=name.capitalize()) for name in presets]
    usual = Option(value=USUAL, label="The seat's usual")
    # Slack keeps what was chosen in an input whose id stays, even if it is no longer offered.
    effort = _choice(f"effort#{now.name}", "Effort", [usual, *efforts])
    fields = [
        *([effort.but(initial=now.effort if now.effort in taken else USUAL)] if taken else []),
        _choice("preset", "Persona", [usual, *personas]).but(
            initial=now.persona if now.persona in presets else USUAL,
            hint="Two seats on one model are given different personas.",
        ),
        Field(
            id="persona",
            label="Or write a persona",
            kind="paragraph",
            initial="" if now.persona in presets else now.persona,
            hint="For example: You run the on-call rota, and judge every plan by its worst night.",
            optional=True,
        ),
    ]
    title, carries = f"Seat {LETTERS[index]}", f"{draft_id}:{index}"
    model = _redrawing(_choice("name", "Model", models).but(initial=now.name))
    return blocks.modal(
        title, [model, *forms.inputs(fields)], id="seat", carries=carries, submit="Save"
    )


def seat_in(view: Json) -> SeatChoice:
    values = {id: "" if value == USUAL else value for id, value in forms.filled(view).items()}
    persona = values["persona"].strip() or values["preset"]
    return SeatChoice(name=values["name"], effort=values.get("effort", ""), persona=persona)


def _likely(costs: Sequence[float]) -> str:
    if not costs:
        return ""
    if len(costs) == 1:
        return f"Likely cost: {dollars(costs[0])}, from 1 past council of this kind."
    least, most = dollars(min(costs)), dollars(max(costs))
    spread = f" ({least} to {most})" if least != most else ""
    basis = f"from {len(costs)} past councils of this kind{spread}"
    return f"Likely cost: {dollars(median(costs))}, {basis}."


def _redrawing(field: Field) -> Block:
    """An input that other inputs depend on, so Slack tells us at once when it changes."""
    (block,) = forms.inputs([field])
    assert isinstance(block, InputBlock)
    block.dispatch_action = True
    return block


def _choice(id: str, label: str, offered: Sequence[Option]) -> Field:
    initial = offered[0].value
    return Field(id=id, label=label, kind="choice", options=tuple(offered), initial=initial)


def _kind(name: str, purpose: str, flaw: str) -> Option:
    if flaw:
        return Option(value=name, label=f"{name.capitalize()}: {purpose}", hint=f"Flaw: {flaw}")
    return Option(value=name, label=name.capitalize(), hint=purpose)


def _own_fields(councils: Councils, draft: BuilderDraft) -> tuple[Field, ...]:
    kind = councils.protocols().get(protocol(councils, draft))
    return kind.builder_fields if kind else ()


def _takes_choices(councils: Councils, draft: BuilderDraft) -> bool:
    kind = councils.protocols().get(protocol(councils, draft))
    return kind is not None and not kind.no_verdict


def _files(draft: BuilderDraft) -> list[Block]:
    picker = FileInputElement(action_id="value", max_files=FILES_AT_ONCE)
    drawn: list[Block] = [
        InputBlock(block_id="files", label="Files", element=picker, optional=True)
    ]
    if draft.uploads:  # Slack cannot put them back into the input.
        drawn.append(blocks.small(f"Already attached: {listed(u.name for u in draft.uploads)}"))
        drawn += blocks.rows([blocks.button("Remove these files", "builder:files", "files")])
    return drawn


def _roster(seated: Sequence[SeatChoice]) -> list[Block]:
    drawn: list[Block] = [blocks.heading("Seats")]
    for index, seat in enumerate(seated[:MAX_SEATS]):
        effort = seat.effort and f"{seat.effort} effort"
        traits = ", ".join(filter(None, [seat.name, effort, gist(seat.persona, 24)]))
        row = [blocks.button(f"{LETTERS[index]} · {traits}", "seat:change", str(index))]
        if len(seated) > MIN_SEATS:
            row.append(blocks.button("Remove", "builder:remove", str(index)))
        drawn += blocks.rows(row)
    if len(seated) < MAX_SEATS:
        drawn += blocks.rows([blocks.button("Add a seat", "seat:add", str(len(seated)))])
    return [*drawn, blocks.small("Press a seat to change its model, effort or persona.")]
