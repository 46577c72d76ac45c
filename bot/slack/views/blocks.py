"""The small pieces of Block Kit, each kept within Slack's limit for it."""

import json
import re
from collections.abc import Sequence
from html import escape

from slack_sdk.models.blocks import (
    ActionsBlock,
    Block,
    ButtonElement,
    ConfirmObject,
    ContextBlock,
    PlainTextObject,
    TableBlock,
)
from slack_sdk.models.views import View

from bot.council.model.value import Json
from bot.slack.views import prose

BUTTONS_IN_A_ROW = 25
TABLE_CHARACTERS = 9_500  # So that a message has room for more.
ADDRESS = re.compile(r"\b(?:\w+://|www\.)\S+|\b[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}[/?]\S*")


def clip(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1].rstrip() + "…"


def plain(text: str, most: int = 3000) -> PlainTextObject:
    return PlainTextObject(text=clip(prose.inert(text).strip(), most) or "…", emoji=False)


def small(text: str) -> ContextBlock:
    return ContextBlock(elements=[plain(text)])


def paragraph(*spans: prose.Span | str) -> Block:
    line = tuple(prose.Span(span) if isinstance(span, str) else span for span in spans)
    return prose.draw([prose.Line(line)])


def heading(text: str) -> Block:
    return paragraph(prose.bold(text))


def warning(text: str) -> Block:
    return paragraph("\N{WARNING SIGN} ", prose.bold(text))


def button(
    label: str, action_id: str, value: str, *, style: str | None = None, confirm: str = ""
) -> ButtonElement:
    question = ConfirmObject(
        title=plain(label, 100), text=plain(confirm, 300), confirm=plain(label, 30), deny="Cancel"
    )
    return ButtonElement(
        text=plain(label, 75),
        action_id=action_id,
        value=value,
        style=style,
        confirm=question if confirm else None,
    )


def rows(buttons: Sequence[ButtonElement]) -> list[Block]:
    starts = range(0, len(buttons), BUTTONS_IN_A_ROW)
    return [ActionsBlock(elements=buttons[start : start + BUTTONS_IN_A_ROW]) for start in starts]


def table(cells: Sequence[Sequence[str]]) -> Block:
    """Slack refuses an empty cell."""
    drawn = [
        [{"type": "raw_text", "text": prose.inert(cell) or "\N{NO-BREAK SPACE}"} for cell in row]
        for row in cells
    ]
    return TableBlock(rows=drawn, column_settings=[{"is_wrapped": True}] * len(cells[0]))


def fits_a_table(cells: Sequence[Sequence[str]]) -> bool:
    is_small = len(cells) <= TableBlock.rows_max and len(cells[0]) <= TableBlock.columns_max
    return is_small and size([table(cells).to_dict()]) <= TABLE_CHARACTERS


def modal(
    title: str, blocks: Sequence[Block], *, id: str = "", carries: str = "", submit: str = ""
) -> View:
    return View(
        type="modal",
        title=plain(title, 24),
        blocks=blocks,
        callback_id=id or None,
        private_metadata=carries or None,
        submit=plain(submit, 24) if submit else None,
        close=plain("Cancel" if submit else "Close"),
    )


def notification(text: str) -> str:
    """A message's fallback `text`, which Slack does parse, and shows in notifications."""
    words = " ".join(ADDRESS.sub("(link)", prose.inert(text[:1000])).split())
    return escape(clip(words, 300), quote=False).replace("@", "@\N{WORD JOINER}") or "…"


def size(blocks: Sequence[Json]) -> int:
    return len(json.dumps(blocks, ensure_ascii=False))
