"""Publishes a person's Home tab when they open it, or search in it."""

from bot.council.value import Json
from bot.slack.inbound import visibility
from bot.slack.outbound.notes import Asker
from bot.slack.views import home
from bot.slack.workspace import Workspace

LOOKED_AT = 200


async def opened(slack: Workspace, body: Json) -> None:
    if body["event"].get("tab") == "home":
        await _publish(slack, body["event"]["user"])


async def search(slack: Workspace, body: Json) -> None:
    await _publish(slack, body["user"]["id"], (body["actions"][0].get("value") or "").strip())


async def _publish(slack: Workspace, person: str, words: str = "") -> None:
    index = slack.councils.index
    if words:
        rows = await index.search(words, over=True, limit=LOOKED_AT)
        found, partial = await visibility.among(slack, Asker(person), rows, home.SHOWN)
        listed = home.found(found, partial, slack.place.link)
    else:
        live = await index.search(operator=person, over=False, limit=LOOKED_AT)
        recent = await index.search(operator=person, over=True, limit=home.SHOWN)
        listed = home.mine(live, recent, slack.place.link)
    cap = await slack.councils.left_this_month("default")
    await slack.client.views_publish(user_id=person, view=home.tab(cap, words, listed))
