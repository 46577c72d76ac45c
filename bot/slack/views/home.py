"""The Home tab: what waits for a person, their councils, the decisions, and a search."""

from collections.abc import Sequence

from slack_sdk.models.blocks import Block, InputBlock, PlainTextInputElement
from slack_sdk.models.views import View

from bot.council.text.wording import dollars
from bot.runtime.index import DecisionPage, Summary
from bot.runtime.spending import Cap
from bot.slack.views import blocks, lists

DECISIONS = 5
BACK = blocks.rows([blocks.button("Back to my councils", "search:clear", " ")])


def tab(cap: Cap, words: str, listed: Sequence[Block]) -> View:
    spend = (
        f"{dollars(cap.spent)} of {dollars(cap.usd)} spent this month. It resets on {cap.resets}."
    )
    box = PlainTextInputElement(
        action_id="search",
        initial_value=words or None,
        placeholder="Words, then Enter",
        max_length=lists.LONGEST_SEARCH,
    )
    drawn: list[Block] = [
        *blocks.rows([blocks.button("New council", "new", "new", style="primary")]),
        blocks.small(spend),
        InputBlock(block_id="search", label="Search councils", element=box, dispatch_action=True),
        *listed,
    ]
    return View(type="home", blocks=drawn)


def mine(
    live: Sequence[Summary], recent: Sequence[Summary], decided: DecisionPage, link: lists.Link
) -> list[Block]:
    none = blocks.paragraph("You have no councils yet. Start one here, or with /council.")
    listed = {row.id for row, _ in decided.page}
    return [
        *([] if live or recent else [none]),
        *_part("Waiting for you", [row for row in live if row.waiting_for], link),
        *_part("Working", [row for row in live if not row.waiting_for], link),
        *(lists.decisions(decided, link) if decided.total else []),
        *_part("Recent", [row for row in recent if row.id not in listed], link),
    ]


def _part(title: str, rows: Sequence[Summary], link: lists.Link) -> list[Block]:
    more = len(rows[lists.SHOWN :])
    return [
        *lists.councils(title, rows, link),
        *([blocks.small(f"And {more} more.")] if more else []),
    ]
