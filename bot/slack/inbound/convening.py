"""The ways in, and what the builder's buttons do."""

from collections.abc import Callable

from slack_sdk.models.views import View

from bot.config.catalogue import Catalogue, SeatChoice
from bot.council.model.charter import MAX_SEATS
from bot.council.model.value import Json
from bot.council.refusal import Refused
from bot.council.text.wording import gist
from bot.slack import parsing
from bot.slack.inbound import access, drafts, launch, subcommands
from bot.slack.inbound.drafts import Launched
from bot.slack.outbound.client import CALL_ERRORS, code, explain
from bot.slack.outbound.files import upload_of
from bot.slack.outbound.notes import Asker, note
from bot.slack.outbound.place import QUIET
from bot.slack.views import blocks, builder, forms
from bot.slack.views.builder import BuilderDraft
from bot.slack.workspace import Workspace


async def command(slack: Workspace, body: Json) -> None:
    asker, text = Asker.of(body), body.get("text", "")
    direct = _is_direct(asker.channel, body.get("channel_name", ""))
    if match := subcommands.PATTERN.fullmatch(text.strip().lower()):
        return await subcommands.run(slack, asker, match, body["trigger_id"], direct)
    draft = BuilderDraft(
        id=drafts.named(body["trigger_id"]),
        opener=asker.id,
        channel=asker.channel,
        direct=direct,
        values={"question": await parsing.as_seen(text.strip(), slack.directory)},
    )
    return await _start(slack, body, draft)


async def from_home(slack: Workspace, body: Json) -> None:
    """As from a direct message: it gets a new private channel, in the default scope."""
    id = drafts.named(body["trigger_id"])
    await _start(
        slack, body, BuilderDraft(id=id, opener=body["user"]["id"], channel="", direct=True)
    )


async def shortcut(slack: Workspace, body: Json) -> None:
    if parsing.is_aside(body["message"]):
        raise Refused(launch.IS_AN_ASIDE)
    asker, message = Asker.of(body), await parsing.parse(body["message"], slack.directory)
    names = [*(quote.text for quote in message.quotes), *(file.name for file in message.uploads)]
    about = gist(message.text or next(iter(names), ""), 200)
    draft = BuilderDraft(
        id=drafts.named(body["trigger_id"]),
        opener=asker.id,
        channel=asker.channel,
        direct=_is_direct(asker.channel, body["channel"].get("name", "")),
        source=body["message"],
        values={"question": f"What should we do about this?\n\n{about}".strip()},
    )
    await _start(slack, body, draft)


async def offer(slack: Workspace, channel: str, message: Json) -> None:
    """Answer a mention or a direct message. Only a button's press can open a modal."""
    if parsing.is_aside(message):
        return
    text = (await parsing.parse(message, slack.directory)).text
    draft = BuilderDraft(
        id=drafts.named(channel, message["ts"]),
        opener=message["user"],
        channel=channel,
        direct=_is_direct(channel),
        source=message,
        mentioned=True,
        values={"question": text},
    )
    if not await drafts.add(slack, draft):
        return
    if await slack.directory.is_outsider(draft.opener):
        slack.later(
            slack.notes.tell(drafts.opener(draft), note(str(access.outsider_refusal(access.OPEN))))
        )
        return
    convene = blocks.button("Convene", "convene", draft.id, style="primary")
    content = note("Put this to a council? You choose its seats and budget next.", convene)
    if text.lower() == "help":
        content = subcommands.HELP
    thread = message.get("thread_ts") if draft.direct else draft.thread
    slack.later(
        slack.client.chat_postMessage(channel=channel, thread_ts=thread, **content, **QUIET)
    )


async def convene(slack: Workspace, body: Json) -> None:
    """Whoever presses it opens the council, from a draft of their own."""
    asker, offered = Asker.of(body), await drafts.load(slack, body["actions"][0]["value"])
    if offered.channel != asker.channel:
        raise Refused("That button belongs to another conversation. Start with /council.")
    direct = _is_direct(asker.channel, body["channel"].get("name", ""))
    draft = offered.but(id=drafts.named(offered.id, asker.id), opener=asker.id, direct=direct)
    await _start(slack, body, draft)


async def reopen(slack: Workspace, body: Json) -> None:
    id, asker = body["actions"][0]["value"], Asker.of(body)
    await _open(slack, body, await drafts.change(slack, id, asker.id, lambda draft: draft))


async def retry(slack: Workspace, body: Json) -> None:
    id, asker = body["actions"][0]["value"], Asker.of(body)
    slack.notes.expect(asker)
    await launch.launch(slack, await drafts.change(slack, id, asker.id, lambda draft: draft))


async def submit(slack: Workspace, body: Json) -> None:
    view = body["view"]
    try:
        draft = await _change(slack, body, lambda draft: _typed_into(draft, view))
    except Launched:
        return
    if not draft.values["question"].strip():
        raise Refused("The question is empty. Say what you want the council to decide.")
    try:
        builder.chosen(slack.councils, draft)
    except Refused as refusal:
        raise forms.WrongField(builder.CHOICES.id, refusal) from None
    slack.later(launch.launch(slack, draft))


async def adjust(slack: Workspace, body: Json) -> None:
    """Another kind was chosen, or a seat or the files were removed."""
    action = body["actions"][0]
    values = forms.filled(body["view"])
    draft = await _change(slack, body, lambda draft: draft.but(values=values))
    if action["action_id"] == "builder:files":
        draft = await _change(slack, body, lambda draft: draft.but(uploads=()))
    elif action["action_id"] == "builder:remove":
        draft = await _seat(slack, body, draft, int(action["value"]), [])
    await _redraw(slack, body["view"]["id"], draft)


async def pick_seat(slack: Workspace, body: Json) -> None:
    values = forms.filled(body["view"])
    draft = await _change(slack, body, lambda draft: draft.but(values=values))
    scope = await drafts.scope(slack, draft)
    seats = builder.seats(slack.councils, draft, scope)
    index = min(int(body["actions"][0]["value"]), len(seats), MAX_SEATS - 1)
    now = seats[index] if index < len(seats) else SeatChoice(name=seats[0].name)
    modal = builder.seat_modal(Catalogue(slack.settings, scope), draft.id, index, now)
    await slack.client.views_push(trigger_id=body["trigger_id"], view=modal)


async def pick_model(slack: Workspace, body: Json) -> None:
    """Each model has its own efforts."""
    view = body["view"]
    id, _, index = view["private_metadata"].partition(":")
    catalogue = Catalogue(slack.settings, await drafts.scope(slack, await drafts.load(slack, id)))
    await _update(
        slack, view["id"], builder.seat_modal(catalogue, id, int(index), builder.seat_in(view))
    )


async def save_seat(slack: Workspace, body: Json) -> None:
    id, _, index = body["view"]["private_metadata"].partition(":")
    draft, choice = await drafts.load(slack, id), builder.seat_in(body["view"])
    Catalogue(slack.settings, await drafts.scope(slack, draft)).seat(choice)
    draft = await _seat(slack, body, draft, int(index), [choice])
    await _redraw(slack, body["view"]["root_view_id"], draft)


def _is_direct(channel: str, name: str = "") -> bool:
    return channel.startswith("D") or name.startswith("mpdm-")


async def _start(slack: Workspace, body: Json, draft: BuilderDraft) -> None:
    await access.refuse_known_outsider(slack, draft.opener, access.OPEN)
    await drafts.check_not_launched(slack, draft.id)
    draft = await drafts.with_last_lineup(slack, draft)
    if not await drafts.add(slack, draft):
        draft = await drafts.load(slack, draft.id)
    await _open(slack, body, draft)


async def _open(slack: Workspace, body: Json, draft: BuilderDraft) -> None:
    """The modal first, while the trigger lasts, and then what it has to warn of."""
    asker = Asker.of(body)
    slack.notes.expect(asker)
    modal = await _modal(slack, draft)
    try:
        opened = await slack.client.views_open(trigger_id=body["trigger_id"], view=modal)
    except CALL_ERRORS as error:
        if code(error) != "exchanged_trigger_id":  # Or else it is open, from the same request.
            again = blocks.button("Retry", "reopen", draft.id, style="primary")
            await slack.notes.tell(
                asker, note(f"The builder did not open. {explain(error)}", again)
            )
        return
    warning, shared = await launch.warning(slack, draft)
    if (warning, shared) != (draft.warning, draft.shared):
        try:
            draft = await drafts.change(
                slack, draft.id, asker.id, lambda draft: draft.but(warning=warning, shared=shared)
            )
        except Launched:
            return
        await _redraw(slack, opened["view"]["id"], draft)


async def _change(
    slack: Workspace, body: Json, edit: Callable[[BuilderDraft], BuilderDraft]
) -> BuilderDraft:
    id = body["view"]["private_metadata"].partition(":")[0]
    return await drafts.change(slack, id, body["user"]["id"], edit)


async def _seat(
    slack: Workspace, body: Json, draft: BuilderDraft, index: int, put: list[SeatChoice]
) -> BuilderDraft:
    seats = list(builder.seats(slack.councils, draft, await drafts.scope(slack, draft)))
    seats[index : index + 1] = put
    return await _change(slack, body, lambda draft: draft.but(seats=tuple(seats)))


def _typed_into(draft: BuilderDraft, view: Json) -> BuilderDraft:
    picked = view["state"]["values"].get("files", {}).get("value", {}).get("files") or []
    uploads = {upload.source: upload for upload in (*draft.uploads, *map(upload_of, picked))}
    return draft.but(values=forms.filled(view), uploads=tuple(uploads.values()))


async def _modal(slack: Workspace, draft: BuilderDraft) -> View:
    scope = await drafts.scope(slack, draft)
    cap = await slack.councils.left_this_month(scope)
    costs = await slack.councils.index.costs(builder.protocol(slack.councils, draft), scope)
    note = (await slack.councils.storage.context(draft.channel)).text
    return builder.council_modal(slack.councils, draft, scope, cap, costs, note)


async def _redraw(slack: Workspace, view: str, draft: BuilderDraft) -> None:
    await _update(slack, view, await _modal(slack, draft))


async def _update(slack: Workspace, view: str, modal: View) -> None:
    try:
        await slack.client.views_update(view_id=view, view=modal)
    except CALL_ERRORS as error:
        if code(error) != "not_found":  # It was closed meanwhile.
            raise
