"""The ways in, and what the builder's buttons do."""

from collections.abc import Callable

from slack_sdk.models.views import View

from bot.config.catalogue import Catalogue, Choice
from bot.council.charter import MAX_SEATS
from bot.council.value import Json, Refused
from bot.council.wording import gist
from bot.slack import blocks, builder, draft, forms, launch, outsiders, reading, subcommands
from bot.slack.client import Trouble, code
from bot.slack.draft import Draft, Launched
from bot.slack.notes import Asker, note
from bot.slack.place import QUIET
from bot.slack.trouble import explain
from bot.slack.workspace import Workspace


async def command(slack: Workspace, body: Json) -> None:
    asker, text = Asker.of(body), body.get("text", "")
    if match := subcommands.PATTERN.fullmatch(text.strip().lower()):
        return await subcommands.run(slack, asker, match)
    wish = Draft(
        id=draft.named(body["trigger_id"]),
        opener=asker.id,
        channel=asker.channel,
        direct=_is_direct(asker.channel, body.get("channel_name", "")),
        values={"question": await reading.as_seen(text.strip(), slack.directory)},
    )
    return await _start(slack, body, wish)


async def from_home(slack: Workspace, body: Json) -> None:
    """As from a direct message: it gets a new private channel, in the default scope."""
    id = draft.named(body["trigger_id"])
    await _start(slack, body, Draft(id=id, opener=body["user"]["id"], channel="", direct=True))


async def shortcut(slack: Workspace, body: Json) -> None:
    asker, message = Asker.of(body), await reading.read(body["message"], slack.directory)
    names = [*(quote.text for quote in message.quotes), *(file.name for file in message.uploads)]
    about = gist(message.text or next(iter(names), ""), 200)
    wish = Draft(
        id=draft.named(body["trigger_id"]),
        opener=asker.id,
        channel=asker.channel,
        direct=_is_direct(asker.channel, body["channel"].get("name", "")),
        source=body["message"],
        values={"question": f"What should we do about this?\n\n{about}".strip()},
    )
    await _start(slack, body, wish)


async def offer(slack: Workspace, channel: str, message: Json) -> None:
    """Answer a mention or a direct message. Only a button's press can open a modal."""
    text = (await reading.read(message, slack.directory)).text
    wish = Draft(
        id=draft.named(channel, message["ts"]),
        opener=message["user"],
        channel=channel,
        direct=_is_direct(channel),
        source=message,
        mentioned=True,
        values={"question": text},
    )
    if not await draft.add(slack, wish):
        return
    if await slack.directory.is_outsider(wish.opener):
        slack.later(slack.notes.tell(wish.asker, note(str(outsiders.refusal(outsiders.OPEN)))))
        return
    convene = blocks.button("Convene", "convene", wish.id, style="primary")
    content = note("Put this to a council? You choose its seats and budget next.", convene)
    if text.lower() == "help":
        content = subcommands.HELP
    thread = message.get("thread_ts") if wish.direct else wish.thread
    slack.later(
        slack.client.chat_postMessage(channel=channel, thread_ts=thread, **content, **QUIET)
    )


async def convene(slack: Workspace, body: Json) -> None:
    """Whoever presses it opens the council, from a draft of their own."""
    asker, offered = Asker.of(body), await draft.load(slack, body["actions"][0]["value"])
    if offered.channel != asker.channel:
        raise Refused("That button belongs to another conversation. Start with /council.")
    direct = _is_direct(asker.channel, body["channel"].get("name", ""))
    wish = offered.but(id=draft.named(offered.id, asker.id), opener=asker.id, direct=direct)
    await _start(slack, body, wish)


async def reopen(slack: Workspace, body: Json) -> None:
    id, asker = body["actions"][0]["value"], Asker.of(body)
    await _open(slack, body, await draft.change(slack, id, asker.id, lambda wish: wish))


async def retry(slack: Workspace, body: Json) -> None:
    id, asker = body["actions"][0]["value"], Asker.of(body)
    slack.notes.expect(asker)
    await launch.launch(slack, await draft.change(slack, id, asker.id, lambda wish: wish))


async def submit(slack: Workspace, body: Json) -> None:
    view = body["view"]
    try:
        wish = await _change(slack, body, lambda wish: builder.typed_into(wish, view))
    except Launched:
        return
    if not wish.values["question"].strip():
        raise Refused("The question is empty. Say what you want the council to decide.")
    slack.later(launch.launch(slack, wish))


async def adjust(slack: Workspace, body: Json) -> None:
    """Another kind was chosen, or a seat or the files were removed."""
    action = body["actions"][0]
    values = forms.filled(body["view"])
    wish = await _change(slack, body, lambda wish: wish.but(values=values))
    if action["action_id"] == "builder:files":
        wish = await _change(slack, body, lambda wish: wish.but(uploads=()))
    elif action["action_id"] == "builder:remove":
        wish = await _seat(slack, body, wish, int(action["value"]), [])
    await _redraw(slack, body["view"]["id"], wish)


async def pick_seat(slack: Workspace, body: Json) -> None:
    values = forms.filled(body["view"])
    wish = await _change(slack, body, lambda wish: wish.but(values=values))
    scope = await draft.scope(slack, wish)
    seats = builder.seats(slack, wish, scope)
    index = min(int(body["actions"][0]["value"]), len(seats), MAX_SEATS - 1)
    now = seats[index] if index < len(seats) else Choice(name=seats[0].name)
    modal = builder.seat_modal(Catalogue(slack.settings, scope), wish.id, index, now)
    await slack.client.views_push(trigger_id=body["trigger_id"], view=modal)


async def pick_model(slack: Workspace, body: Json) -> None:
    """Each model has its own efforts."""
    view = body["view"]
    id, _, index = view["private_metadata"].partition(":")
    catalogue = Catalogue(slack.settings, await draft.scope(slack, await draft.load(slack, id)))
    await _update(
        slack, view["id"], builder.seat_modal(catalogue, id, int(index), builder.seat_in(view))
    )


async def save_seat(slack: Workspace, body: Json) -> None:
    id, _, index = body["view"]["private_metadata"].partition(":")
    wish, choice = await draft.load(slack, id), builder.seat_in(body["view"])
    Catalogue(slack.settings, await draft.scope(slack, wish)).seat(choice)
    wish = await _seat(slack, body, wish, int(index), [choice])
    await _redraw(slack, body["view"]["root_view_id"], wish)


def _is_direct(channel: str, name: str = "") -> bool:
    return channel.startswith("D") or name.startswith("mpdm-")


async def _start(slack: Workspace, body: Json, wish: Draft) -> None:
    await outsiders.refuse_early(slack, wish.opener, outsiders.OPEN)
    await draft.check_not_launched(slack, wish.id)
    if not await draft.add(slack, wish):
        wish = await draft.load(slack, wish.id)
    await _open(slack, body, wish)


async def _open(slack: Workspace, body: Json, wish: Draft) -> None:
    """The modal first, while the trigger lasts, and then what it has to warn of."""
    asker = Asker.of(body)
    slack.notes.expect(asker)
    modal = await builder.council_modal(slack, wish)
    try:
        opened = await slack.client.views_open(trigger_id=body["trigger_id"], view=modal)
    except Trouble as error:
        if code(error) != "exchanged_trigger_id":  # Or else it is open, from the same request.
            again = blocks.button("Retry", "reopen", wish.id, style="primary")
            await slack.notes.tell(
                asker, note(f"The builder did not open. {explain(error)}", again)
            )
        return
    warning = await launch.warning(slack, wish)
    if warning != wish.warning:
        try:
            wish = await draft.change(slack, wish.id, asker.id, lambda w: w.but(warning=warning))
        except Launched:
            return
        await _redraw(slack, opened["view"]["id"], wish)


async def _change(slack: Workspace, body: Json, edit: Callable[[Draft], Draft]) -> Draft:
    id = body["view"]["private_metadata"].partition(":")[0]
    return await draft.change(slack, id, body["user"]["id"], edit)


async def _seat(slack: Workspace, body: Json, wish: Draft, index: int, put: list[Choice]) -> Draft:
    seats = list(builder.seats(slack, wish, await draft.scope(slack, wish)))
    seats[index : index + 1] = put
    return await _change(slack, body, lambda wish: wish.but(seats=tuple(seats)))


async def _redraw(slack: Workspace, view: str, wish: Draft) -> None:
    await _update(slack, view, await builder.council_modal(slack, wish))


async def _update(slack: Workspace, view: str, modal: View) -> None:
    try:
        await slack.client.views_update(view_id=view, view=modal)
    except Trouble as error:
        if code(error) != "not_found":  # It was closed meanwhile.
            raise
