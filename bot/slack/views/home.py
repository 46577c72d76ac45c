"""The Home tab: what waits for a person, their councils, and a search of outcomes."""

from collections.abc import Callable, Sequence

from slack_sdk.models.blocks import (
    Block,
    HeaderBlock,
    InputBlock,
    PlainTextInputElement,
    RichTextBlock,
    RichTextSectionElement,
)
from slack_sdk.models.blocks import RichTextElementParts as Parts
from slack_sdk.models.views import View

from bot.council.wording import dollars, gist
from bot.runtime.index import Summary
from bot.runtime.place import Site
from bot.runtime.spending import Cap
from bot.slack.views import blocks, prose

SHOWN = 10
Link = Callable[[Site], str]


def tab(cap: Cap, words: str, listed: Sequence[Block]) -> View:
    spend = (
        f"{dollars(cap.spent)} of {dollars(cap.usd)} spent this month. It resets on {cap.resets}."
    )
    box = PlainTextInputElement(
        action_id="search",
        initial_value=words or None,
        placeholder="Words, then Enter",
        max_length=200,
    )
    drawn: list[Block] = [
        *blocks.rows([blocks.button("New council", "new", "new", style="primary")]),
        blocks.small(spend),
        InputBlock(block_id="search", label="Search outcomes", element=box, dispatch_action=True),
        *listed,
    ]
    return View(type="home", blocks=drawn)


def mine(live: Sequence[Summary], recent: Sequence[Summary], link: Link) -> list[Block]:
    if not live and not recent:
        return [blocks.paragraph("You have no councils yet. Start one here, or with /council.")]
    return [
        *_part("Waiting for you", [row for row in live if row.waiting_for], link),
        *_part("Working", [row for row in live if not row.waiting_for], link),
        *_part("Recent", recent, link),
    ]


def found(rows: Sequence[Summary], partial: bool, link: Link) -> list[Block]:
    back = blocks.rows([blocks.button("Back to my councils", "search:clear", " ")])
    if not rows:
        return [blocks.paragraph("No outcome that you can see has all those words."), *back]
    more = [blocks.small("There may be more. Add a word to narrow it.")] if partial else []
    return [*_part("Outcomes", rows, link), *more, *back]


def _part(title: str, rows: Sequence[Summary], link: Link) -> list[Block]:
    drawn: list[Block] = [HeaderBlock(text=title)] if rows else []
    for row in rows[:SHOWN]:
        url = link(Site(row.address, row.opened_at, row.card))
        line = [
            Parts.Link(url=url, text=prose.inert(row.title), style={"bold": True}),
            Parts.Text(text=f"  {row.id} · {row.protocol} · "),
            Parts.Channel(channel_id=row.channel),
        ]
        drawn.append(RichTextBlock(elements=[RichTextSectionElement(elements=line)]))
        answer = row.answer.partition("\n\n")[0].replace("\n", ": ").replace("**", "")
        if news := row.waiting_for or answer:
            drawn.append(blocks.small(gist(news, 240)))
    if len(rows) > SHOWN:
        drawn.append(blocks.small(f"And {len(rows) - SHOWN} more."))
    return drawn
