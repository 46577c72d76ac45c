"""The Home tab: what waits for a person, their councils, and a search of outcomes."""

from collections.abc import Sequence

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
from sqlalchemy import RowMapping

from bot.council.charter import Address
from bot.council.value import Json
from bot.council.wording import dollars, gist
from bot.runtime.place import Site
from bot.slack.inbound import visibility
from bot.slack.outbound.notes import Asker
from bot.slack.views import blocks, prose
from bot.slack.workspace import Workspace
from bot.store import councils

SHOWN, LOOKED_AT = 10, 200


async def opened(slack: Workspace, body: Json) -> None:
    if body["event"].get("tab") == "home":
        await _publish(slack, body["event"]["user"])


async def search(slack: Workspace, body: Json) -> None:
    await _publish(slack, body["user"]["id"], (body["actions"][0].get("value") or "").strip())


async def _publish(slack: Workspace, person: str, words: str = "") -> None:
    cap = await slack.councils.left_this_month("default")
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
        *await (_found(slack, person, words) if words else _mine(slack, person)),
    ]
    await slack.client.views_publish(user_id=person, view=View(type="home", blocks=drawn))


async def _mine(slack: Workspace, person: str) -> list[Block]:
    read = slack.database.read
    live = await read(councils.search, operator=person, over=False, limit=LOOKED_AT)
    recent = await read(councils.search, operator=person, over=True, limit=SHOWN)
    if not live and not recent:
        return [blocks.paragraph("You have no councils yet. Start one here, or with /council.")]
    return [
        *_part(slack, "Waiting for you", [row for row in live if row["waiting_for"]]),
        *_part(slack, "Working", [row for row in live if not row["waiting_for"]]),
        *_part(slack, "Recent", recent),
    ]


async def _found(slack: Workspace, person: str, words: str) -> list[Block]:
    rows = await slack.database.read(councils.search, words, over=True, limit=LOOKED_AT)
    found, partial = await visibility.among(slack, Asker(person), rows, SHOWN)
    back = blocks.rows([blocks.button("Back to my councils", "search:clear", " ")])
    if not found:
        return [blocks.paragraph("No outcome that you can see has all those words."), *back]
    more = [blocks.small("There may be more. Add a word to narrow it.")] * partial
    return [*_part(slack, "Outcomes", found), *more, *back]


def _part(slack: Workspace, title: str, rows: Sequence[RowMapping]) -> list[Block]:
    drawn: list[Block] = [HeaderBlock(text=title)] if rows else []
    for row in rows[:SHOWN]:
        address = Address(kind=row["place"], channel=row["channel"], thread=row["thread"])
        link = slack.place.link(Site(address, row["opened_at"], row["card"]))
        line = [
            Parts.Link(url=link, text=prose.inert(row["title"]), style={"bold": True}),
            Parts.Text(text=f"  {row['id']} · {row['protocol']} · "),
            Parts.Channel(channel_id=row["channel"]),
        ]
        drawn.append(RichTextBlock(elements=[RichTextSectionElement(elements=line)]))
        answer = row["answer"].partition("\n\n")[0].replace("\n", ": ").replace("**", "")
        if news := row["waiting_for"] or answer:
            drawn.append(blocks.small(gist(news, 240)))
    if len(rows) > SHOWN:
        drawn.append(blocks.small(f"And {len(rows) - SHOWN} more."))
    return drawn
