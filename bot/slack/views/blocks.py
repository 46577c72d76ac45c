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
URL = re.compile(r"\b(?:\w+://|www\.)\S+|\b[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}[/?]\S*")


def clip(text: str, most: int) -> str:
    """Return a text cut to `most` characters, ending in an ellipsis if any was lost."""
    return text if len(text) <= most else text[: most - 1].rstrip() + "…"


def plain(text: str, most: int = 3000) -> PlainTextObject:
    """Return text that Slack will not parse, cut to `most` characters.

    An empty text becomes an ellipsis, since Slack refuses one.
    """
    return PlainTextObject(text=clip(prose.inert(text).strip(), most) or "…", emoji=False)


def small(text: str) -> ContextBlock:
    """Return a line of small grey print."""
    return ContextBlock(elements=[plain(text)])


def paragraph(*spans: prose.Span | str) -> Block:
    """Return one paragraph of rich text. A string in it is shown as written, and never parsed."""
    line = tuple(prose.Span(span) if isinstance(span, str) else span for span in spans)
    return prose.draw([prose.Line(line)])


def heading(text: str) -> Block:
    """Return a line of bold text, to head a part of a modal."""
    return paragraph(prose.bold(text))


def warning(text: str) -> Block:
    """Return a line of bold text after a warning sign."""
    return paragraph("\N{WARNING SIGN} ", prose.bold(text))


def button(
    label: str, action_id: str, value: str, *, style: str | None = None, confirm: str = ""
) -> ButtonElement:
    """Return a button. With `confirm`, Slack asks that question before it sends the press."""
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
    """Return buttons in as many rows as Slack's limit on a row needs, and no row for no buttons."""
    starts = range(0, len(buttons), BUTTONS_IN_A_ROW)
    return [ActionsBlock(elements=buttons[start : start + BUTTONS_IN_A_ROW]) for start in starts]


def table(cells: Sequence[Sequence[str]]) -> Block:
    """Return a table block. An empty cell gets a no-break space, since Slack refuses one."""
    drawn = [
        [{"type": "raw_text", "text": prose.inert(cell) or "\N{NO-BREAK SPACE}"} for cell in row]
        for row in cells
    ]
    return TableBlock(rows=drawn, column_settings=[{"is_wrapped": True}] * len(cells[0]))


def fits_a_table(cells: Sequence[Sequence[str]]) -> bool:
    """Whether Slack's table block can hold these cells and leave the message room for more."""
    is_small = len(cells) <= TableBlock.rows_max and len(cells[0]) <= TableBlock.columns_max
    return is_small and size([table(cells).to_dict()]) <= TABLE_CHARACTERS


def modal(
    title: str, blocks: Sequence[Block], *, id: str = "", carries: str = "", submit: str = ""
) -> View:
    """Return a modal.

    Without a `submit` label it can only be read and closed. `id` chooses the listener that gets its
    submission, and `carries` comes back with that.
    """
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
    """Return a message's fallback `text`, which is what a notification shows.

    Slack does parse this text, so URLs are taken out and mentions are broken.
    """
    words = " ".join(URL.sub("(link)", prose.inert(text[:1000])).split())
    return escape(clip(words, 300), quote=False).replace("@", "@\N{WORD JOINER}") or "…"


def size(blocks: Sequence[Json]) -> int:
    """Return the length of blocks as JSON, which is about what Slack's limit on size counts."""
    return len(json.dumps(blocks, ensure_ascii=False))
