"""Publishes a person's Home tab when they open it, search in it, or page through its decisions."""

from collections.abc import Sequence

from slack_sdk.models.blocks import Block

from bot.council.model.value import Json
from bot.council.refusal import Refused
from bot.slack.inbound import finding, visibility
from bot.slack.outbound.client import CALL_ERRORS
from bot.slack.outbound.errors import explain
from bot.slack.outbound.notes import Asker
from bot.slack.views import blocks, home, lists
from bot.slack.workspace import Workspace

LOOKED_AT = 200


async def opened(slack: Workspace, body: Json) -> None:
    if body["event"].get("tab") == "home":
        await _show(slack, Asker(body["event"]["user"]))


async def search(slack: Workspace, body: Json) -> None:
    await _show(slack, Asker.of(body), (body["actions"][0].get("value") or "").strip())


async def decisions(slack: Workspace, body: Json) -> None:
    """A page of them, in Home or in place of the private note whose button it is."""
    asker, skip = Asker.of(body), int(body["actions"][0]["value"])
    if "view" in body:
        page = await finding.decisions(slack, asker, skip)
        await _publish(slack, asker, "", [*page, *home.BACK])
    else:
        await slack.notes.amend(asker, await finding.decisions_note(slack, asker, skip))


async def _show(slack: Workspace, asker: Asker, words: str = "") -> None:
    try:
        if words:
            listed = [*await finding.found(slack, asker, words), *home.BACK]
        else:
            listed = await _mine(slack, asker)
    except (Refused, *CALL_ERRORS) as error:  # Or Home would go on showing what it last did.
        listed = [blocks.warning(explain(error))]
    await _publish(slack, asker, words, listed)


async def _mine(slack: Workspace, asker: Asker) -> list[Block]:
    index, within = slack.councils.index, await visibility.channels(slack, asker)
    live = await index.search(operator=asker.id, over=False, limit=LOOKED_AT, within=within)
    recent = await index.search(operator=asker.id, over=True, limit=lists.SHOWN, within=within)
    decided = await index.decisions(within, home.DECISIONS)
    return home.mine(live, recent, decided, slack.place.link)


async def _publish(slack: Workspace, asker: Asker, words: str, listed: Sequence[Block]) -> None:
    cap = await slack.councils.left_this_month("default")
    await slack.client.views_publish(user_id=asker.id, view=home.tab(cap, words, listed))
