"""Keeps drafts between one request and the next."""

import hashlib
from collections.abc import Callable

from bot.council.refusal import Refused
from bot.slack.draft import BuilderDraft
from bot.slack.outbound.notes import Asker
from bot.slack.workspace import Workspace


class Launched(Refused):
    def __init__(self, council: str) -> None:
        super().__init__(f"Council {council} was opened from this. Start another with /council.")


def opener(draft: BuilderDraft) -> Asker:
    """With the place in which to answer them."""
    in_thread = draft.source and (draft.mentioned or draft.thread != draft.source["ts"])
    thread = draft.thread if in_thread and not draft.direct else ""
    return Asker(draft.opener, draft.channel, thread)


def named(*request: str) -> str:
    """An id that is the same when Slack sends the request again."""
    return hashlib.sha256("/".join(request).encode()).hexdigest()[:24]


async def add(slack: Workspace, draft: BuilderDraft) -> bool:
    return await slack.councils.storage.add_draft(draft.id, draft.model_dump_json())


async def load(slack: Workspace, id: str) -> BuilderDraft:
    await check_not_launched(slack, id)
    return BuilderDraft.model_validate_json(await slack.councils.storage.draft(id))


async def change(
    slack: Workspace, id: str, by: str, edit: Callable[[BuilderDraft], BuilderDraft]
) -> BuilderDraft:
    def edited(body: str) -> str:
        draft = BuilderDraft.model_validate_json(body)
        if draft.opener != by:
            raise Refused("That draft is someone else's. Start your own with /council.")
        return edit(draft).model_dump_json()

    try:
        return BuilderDraft.model_validate_json(
            await slack.councils.storage.change_draft(id, edited)
        )
    except Refused:
        await check_not_launched(slack, id)
        raise


async def remove(slack: Workspace, id: str) -> None:
    await slack.councils.storage.remove_draft(id)


async def check_not_launched(slack: Workspace, id: str) -> None:
    if row := await slack.councils.index.opened_by(id):
        raise Launched(row.id)


async def scope(slack: Workspace, draft: BuilderDraft) -> str:
    kept = await slack.councils.storage.channel_scope(draft.channel)
    return kept or ("default" if draft.direct else slack.settings.scope_of(draft.channel))
