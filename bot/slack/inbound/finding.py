"""`/council search` and `/council decisions`, whose lists Home shows too."""

import asyncio

from slack_sdk.models.blocks import Block
from slack_sdk.models.views import View

from bot.council.model.value import Json
from bot.slack.inbound import visibility
from bot.slack.outbound.client import FORM_SECONDS
from bot.slack.outbound.notes import Asker
from bot.slack.views import forms, lists
from bot.slack.workspace import Workspace


async def open_search(slack: Workspace, asker: Asker, trigger: str) -> None:
    await slack.client.views_open(trigger_id=trigger, view=lists.search_modal())
    slack.later(slack.directory.public_channels())  # While they type.


async def submit_search(slack: Workspace, body: Json) -> View:
    words = forms.filled(body["view"])["words"].strip()
    async with asyncio.timeout(FORM_SECONDS):
        return lists.search_modal(await found(slack, Asker.of(body), words) if words else ())


async def found(slack: Workspace, asker: Asker, words: str) -> list[Block]:
    within = await visibility.channels(slack, asker)
    rows = await slack.councils.index.search(words, within=within, limit=lists.SHOWN + 1)
    return lists.found(rows, slack.place.link)


async def decisions(slack: Workspace, asker: Asker, skip: int) -> list[Block]:
    within = await visibility.channels(slack, asker)
    page = await slack.councils.index.decisions(within, lists.SHOWN, skip)
    return lists.decisions(page, slack.place.link)


async def decisions_note(slack: Workspace, asker: Asker, skip: int = 0) -> Json:
    drawn = await decisions(slack, asker, skip)
    return {"text": "Decisions", "blocks": [block.to_dict() for block in drawn]}
