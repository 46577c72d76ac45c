"""Fields as a modal's inputs, and the filled-in inputs as values again."""

from collections.abc import Iterator, Sequence

from slack_sdk.models.blocks import (
    Block,
    InputBlock,
    InputInteractiveElement,
    Option,
    OptionGroup,
    PlainTextInputElement,
    RadioButtonsElement,
    StaticSelectElement,
    UserMultiSelectElement,
)

from bot.council.model.value import Json
from bot.council.model.view import Field
from bot.council.refusal import Refused
from bot.slack.views.blocks import plain

LONGEST_INPUT = 3000
PIECE = 2500  # Text that fills several inputs leaves room in each to type.
MOST_RADIO_BUTTONS, MOST_OPTIONS = 10, 100
GLUE = {"line": "\n", "paragraph": "\n\n", "word": " ", "": ""}


class WrongField(Refused):
    """A refusal to show under one input."""

    def __init__(self, id: str, refusal: Refused) -> None:
        super().__init__(str(refusal))
        self.id = id


def inputs(fields: Sequence[Field]) -> list[Block]:
    return [block for field in fields for block in _inputs(field)]


def filled(view: Json) -> dict[str, str]:
    """What was typed and chosen, by field. People are their ids, one to a line."""
    values: dict[str, str] = {}
    for block in view["blocks"]:
        if block["type"] != "input" or block["element"]["type"] == "file_input":
            continue
        state = view["state"]["values"].get(block["block_id"], {}).get("value", {})
        value = (
            state.get("value")
            or (state.get("selected_option") or {}).get("value")
            or "\n".join(state.get("selected_users") or [])
        )
        id, _, glue = block["block_id"].partition("#")
        if id not in values:
            values[id] = value
        elif value:
            values[id] += GLUE[glue.partition("#")[0]] + value
    return values


def input_at_fault(view: Json, error: Exception) -> str:
    """The first, unless the error names another."""
    if isinstance(error, WrongField):
        return error.id
    return next(str(block["block_id"]) for block in view["blocks"] if block["type"] == "input")


def _inputs(field: Field) -> Iterator[Block]:
    pieces = list(_pieces(field.initial)) if field.kind in ("line", "paragraph") else []
    for index, (glue, initial) in enumerate(pieces or [("", field.initial)]):
        yield InputBlock(
            block_id=f"{field.id}#{glue}#{index}" if index else field.id,
            label=plain(f"{field.label}, continued" if index else field.label, 2000),
            element=_element(field, initial),
            hint=plain(field.hint, 2000) if field.hint and not index else None,
            optional=field.optional or index > 0,
        )


def _pieces(text: str) -> Iterator[tuple[str, str]]:
    """A text too long for one input, cut at its largest joints, each with the joint before it."""
    before = ""
    while len(text) > LONGEST_INPUT:
        for joint in ("paragraph", "line", "word", ""):
            if (end := text.rfind(GLUE[joint], PIECE // 2, PIECE)) > 0:
                break
        yield before, text[:end]
        before, text = joint, text[end + len(GLUE[joint]) :]
    yield before, text


def _element(field: Field, initial: str) -> InputInteractiveElement:
    if field.kind == "choice":
        return _choice(field)
    if field.kind == "people":
        ids = [pair.partition(":")[0] for pair in initial.splitlines()]
        return UserMultiSelectElement(action_id="value", initial_users=ids or None)
    return PlainTextInputElement(
        action_id="value", initial_value=initial or None, multiline=field.kind == "paragraph"
    )


def _choice(field: Field) -> InputInteractiveElement:
    options = [
        Option(
            value=option.value,
            text=plain(option.label, 75),
            description=plain(option.hint, 75) if option.hint else None,
        )
        for option in field.options
    ]
    initial = next((option for option in options if option.value == field.initial), None)
    if len(options) <= MOST_RADIO_BUTTONS and all(option.hint for option in field.options):
        return RadioButtonsElement(action_id="value", options=options, initial_option=initial)
    if len(options) <= MOST_OPTIONS:
        return StaticSelectElement(action_id="value", options=options, initial_option=initial)
    groups = [
        OptionGroup(label=f"From {start + 1}", options=options[start : start + MOST_OPTIONS])
        for start in range(0, len(options), MOST_OPTIONS)
    ]
    return StaticSelectElement(action_id="value", option_groups=groups, initial_option=initial)
