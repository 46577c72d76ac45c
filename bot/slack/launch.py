"""From a draft to a council: check everything, gather the evidence, and ready the place."""

import re
import secrets
import unicodedata

from slack_sdk.errors import SlackApiError

from bot.council.charter import Address, Quote, Upload
from bot.council.state import Council
from bot.council.value import Json, Refused
from bot.runtime.desk import Order
from bot.slack import blocks, builder, draft, joining, outsiders, reading
from bot.slack.client import Trouble, code, messages
from bot.slack.directory import is_shared
from bot.slack.draft import Draft, Launched
from bot.slack.notes import note
from bot.slack.place import label_of
from bot.slack.prose import Span
from bot.slack.trouble import ARCHIVED, INVITE, explain
from bot.slack.workspace import Workspace
from bot.store import channels, drafts

FILLER = re.compile(r"\b(a|about|an|are|do|for|is|of|our|should|the|this|to|we|what)\b")
TOPIC_WORDS = 5
UNREAD = "Council cannot read this conversation, so the seats get only this message."


async def warning(slack: Workspace, wish: Draft) -> str:
    """What the builder should warn of as it opens."""
    warnings = []
    try:
        address, scope = await _address(slack, wish), await draft.scope(slack, wish)
        if not wish.direct and is_shared(await _reach(slack, wish.channel)):
            warnings.append(outsiders.warning(slack, wish.channel, scope))
        await slack.database.read(slack.desk.committer.admit, address, scope, wish.opener)
        if wish.direct and wish.source and not await _read_thread(slack, wish):
            warnings.append(f"{UNREAD} Attach any files below.")
    except (Refused, *Trouble) as error:
        warnings.insert(0, explain(error))
    return " ".join(warnings)


async def launch(slack: Workspace, wish: Draft) -> None:
    if wish.id in slack.launching:  # A double click.
        return
    slack.launching.add(wish.id)
    try:
        council = await _launch(slack, await draft.load(slack, wish.id))
    except Launched:
        return
    except Exception as error:
        retry = blocks.button("Retry", "retry", wish.id, style="primary")
        change = blocks.button("Change", "reopen", wish.id)
        content = note(f"The council did not open. {explain(error)}", retry, change)
    else:
        await slack.database.write(drafts.remove, wish.id)
        if (place := council.charter.address.channel) == wish.channel:
            return
        text = f"Council {council.id} is open in "
        link = blocks.paragraph(text, Span(place, kind="channel"))
        content = {"text": f"{text}<#{place}>", "blocks": [link.to_dict()]}
    finally:
        slack.launching.discard(wish.id)
    await slack.notes.tell(wish.asker, content)


async def _launch(slack: Workspace, wish: Draft) -> Council:
    await outsiders.refuse(slack, wish.opener, outsiders.OPEN)
    place, scope = builder.place(wish), await draft.scope(slack, wish)
    others = wish.values.get("operators", "").split()
    operators = await joining.operators(slack, [wish.opener, *others])
    here: Json = {}
    if not wish.direct and (place != "new" or wish.source):
        here = await _reach(slack, wish.channel)
        if not here.get("is_member"):
            await slack.client.conversations_join(channel=wish.channel)
    quotes, uploads = await _evidence(slack, wish)
    order = Order(
        question=wish.values.get("question", ""),
        operators=tuple(operators),
        protocol=builder.protocol(slack, wish),
        seats=wish.seats,
        budget=wish.values.get("budget", "standard"),
        address=await _address(slack, wish),
        scope=scope,
        shared=place != "new" and is_shared(here),
        options=builder.options(slack, wish),
        quotes=quotes,
        uploads=uploads,
    )
    await slack.desk.check(order)
    if place == "new":
        await joining.check_outsiders_are_in(slack, wish.made, operators)
        if here.get("is_private"):
            # The evidence is a private channel's, and goes only to its members.
            await joining.check_members(slack, wish.channel, operators[1:])
        channel = wish.made or await _make_channel(slack, wish, scope)
        order = order.but(address=order.address.but(channel=channel))
    await joining.invite(slack, order.address, operators if place == "new" else operators[1:])
    return await slack.desk.open(order, wish.id)


async def _address(slack: Workspace, wish: Draft) -> Address:
    """A new channel has no id until it is made."""
    ours = await slack.database.read(channels.scope, wish.channel) is not None
    here = Address(kind="channel", channel=wish.channel, made_by_bot=ours)
    return {
        "card": here.but(kind="card"),
        "thread": here.but(kind="thread", thread=wish.thread),
        "channel": here,
        "new": here.but(channel=wish.made, made_by_bot=True),
    }[builder.place(wish)]


async def _reach(slack: Workspace, channel: str) -> Json:
    if not (info := await slack.directory.channel_lately(channel)):
        raise Refused(INVITE)
    if info.get("is_archived"):
        raise Refused(ARCHIVED)
    return info


async def _read_thread(slack: Workspace, wish: Draft) -> list[Json]:
    try:
        return await messages(slack.client, wish.channel, wish.thread)
    except SlackApiError as error:
        if wish.direct and code(error) in ("channel_not_found", "missing_scope", "not_in_channel"):
            return []
        if code(error) == "thread_not_found":
            raise Refused("That message was deleted. Start again with /council.") from None
        raise


async def _evidence(slack: Workspace, wish: Draft) -> tuple[tuple[Quote, ...], tuple[Upload, ...]]:
    quotes, uploads = [], list(wish.uploads)
    if wish.source:
        thread = await _read_thread(slack, wish) or [wish.source]
        for message in thread:
            is_source = message["ts"] == wish.source["ts"]
            said = await reading.read(message, slack.directory)
            if not is_source and not _is_evidence(slack, wish, message, said.text):
                continue
            # A mention's own words are the question.
            if said.text and not (is_source and wish.mentioned):
                where = "the message that the council is about" if is_source else "the thread"
                quotes.append(Quote(source=f"{said.author}, in {where}", text=said.text))
            quotes += said.quotes
            uploads += said.uploads
    return tuple(quotes), tuple({upload.source: upload for upload in uploads}.values())


def _is_evidence(slack: Workspace, wish: Draft, message: Json, text: str) -> bool:
    if wish.values.get("evidence") == builder.ALONE.value or reading.is_aside(text):
        return False
    is_a_notice = slack.directory.is_ours(message) and not label_of(message)
    return not is_a_notice and message.get("subtype") != "tombstone"


async def _make_channel(slack: Workspace, wish: Draft, scope: str) -> str:
    name = channel_name(wish.values["question"])
    try:
        made = await slack.client.conversations_create(name=name, is_private=True)
    except SlackApiError as error:
        if code(error) != "name_taken":
            raise
        name = f"{name}-{secrets.token_hex(2)}"
        made = await slack.client.conversations_create(name=name, is_private=True)
    id: str = made["channel"]["id"]
    await slack.database.write(channels.add, id, scope)
    await draft.change(slack, wish.id, wish.opener, lambda wish: wish.but(made=id))
    return id


def channel_name(question: str) -> str:
    letters = unicodedata.normalize("NFKD", question[:500]).encode("ascii", "ignore").decode()
    words = re.findall(r"[a-z0-9]+", FILLER.sub("", letters.lower().replace("'", "")))
    return "-".join(["council", *(words[:TOPIC_WORDS] or ["question"])])[:70].rstrip("-")
