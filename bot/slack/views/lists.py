"""Councils and decisions as rows: the question, a sentence, and a small line that says when."""

from collections.abc import Callable, Sequence
from datetime import date
from html import escape

from slack_sdk.models.blocks import (
    Block,
    ContextBlock,
    HeaderBlock,
    InputBlock,
    MarkdownTextObject,
    PlainTextInputElement,
    RichTextBlock,
    RichTextElement,
    RichTextSectionElement,
)
from slack_sdk.models.blocks import RichTextElementParts as Parts
from slack_sdk.models.views import View

from bot.council.text.wording import count, gist
from bot.runtime.decisions import Decided
from bot.runtime.index import DecisionPage, Summary
from bot.runtime.place import Site
from bot.slack.views import blocks, prose

SHOWN = 10
LONGEST_SEARCH = 200
STATES = {"held": "Held up", "failed": "Did not hold up"}
Link = Callable[[Site], str]


def councils(title: str, rows: Sequence[Summary], link: Link) -> list[Block]:
    drawn: list[Block] = [HeaderBlock(text=title)] if rows else []
    for row in rows[:SHOWN]:
        state = row.answer.partition("\n")[0] or row.status.capitalize()
        drawn += _row(row, link, _day(date.fromtimestamp(row.opened_at)), gist(state, 60))
    return drawn


def found(rows: Sequence[Summary], link: Link) -> list[Block]:
    if not rows:
        return [blocks.paragraph("No council that you can see has all those words. Try fewer.")]
    more = [blocks.small("There are more. Add a word to narrow it.")] if rows[SHOWN:] else []
    return [*councils("Best matches", rows, link), *more]


def search_modal(results: Sequence[Block] = ()) -> View:
    box = PlainTextInputElement(action_id="value", max_length=LONGEST_SEARCH, focus_on_load=True)
    hint = None if results else "From its question or its outcome, in any form."
    words = InputBlock(block_id="words", label="Words", element=box, hint=hint)
    return blocks.modal("Search councils", [words, *results], id="search", submit="Search")


def decisions(decided: DecisionPage, link: Link) -> list[Block]:
    if not decided.total:
        text = "There are no decisions that you can see. Press Adopt or Reject on an outcome."
        return [blocks.paragraph(text)]
    tally = f"{decided.held:,} of {decided.reviewed:,} reviewed held up."
    tally = f"{count(decided.total, 'decision')}. {tally if decided.reviewed else 'None reviewed.'}"
    drawn = [HeaderBlock(text="Decisions"), blocks.small(tally)]
    for row, its in decided.page:
        drawn += _row(row, link, _day(date.fromtimestamp(its.decided_at)), _state(its))
    turns, end = [], decided.skipped + len(decided.page)
    if decided.skipped:
        newer = str(max(0, decided.skipped - SHOWN))
        turns.append(blocks.button("Newer decisions", "decisions:newer", newer))
    if end < decided.total:
        turns.append(blocks.button("Older decisions", "decisions:older", str(end)))
    return [*drawn, *blocks.rows(turns)]


def _state(decided: Decided) -> str:
    state = STATES.get(decided.state, decided.state.capitalize())
    if decided.reviewed in STATES and decided.reviewed != decided.state:
        return f"{state}, {STATES[decided.reviewed].lower()}"
    if decided.state == "adopted" and decided.review_on:
        return f"{state}, review on {_day(date.fromisoformat(decided.review_on))}"
    return state


def _day(day: date) -> str:
    return f"{day.day} {day:%b %Y}"


def _row(row: Summary, link: Link, day: str, state: str) -> list[Block]:
    url, title = link(Site(row.address, row.opened_at, row.card)), prose.inert(row.title)
    lines: list[RichTextElement] = [Parts.Link(url=url, text=title, style={"bold": True})]
    if news := prose.inert(gist(row.waiting_for or row.sentence, 200)):
        lines.append(Parts.Text(text=f"\n{news}"))
    about = f"{day} · {escape(prose.inert(state), quote=False)} · <#{row.channel}> · {row.id}"
    return [
        RichTextBlock(elements=[RichTextSectionElement(elements=lines)]),
        ContextBlock(elements=[MarkdownTextObject(text=about, verbatim=True)]),
    ]
