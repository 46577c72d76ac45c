"""Opens a council in a channel for `council ask --channel`, after the builder's checks."""

import re
import secrets
from collections.abc import Sequence

from slack_sdk.errors import SlackApiError

from bot.council.model.charter import Address
from bot.council.model.state import Council
from bot.council.refusal import Refused
from bot.runtime.councils import Councils
from bot.runtime.opening import Order
from bot.slack.inbound import joining, launch, outsiders
from bot.slack.outbound.client import CALL_ERRORS, code
from bot.slack.outbound.directory import is_shared
from bot.slack.outbound.errors import explain
from bot.slack.workspace import Workspace, connect


async def open_in(
    councils: Councils, channel: str, ids: Sequence[str], order: Order, blobs: Sequence[bytes]
) -> Council:
    """The first of `ids` is its opener."""
    if not re.fullmatch(r"[CG][A-Z0-9]+", channel):
        raise Refused(
            f"{channel!r} is no channel's id. Copy it from the channel's details, as in C0123ABCD."
        )
    async with connect(councils) as slack:
        try:
            order = await _checked(slack, channel, ids, order)
        except CALL_ERRORS as error:
            raise Refused(explain(error)) from None
    return await councils.open(order, secrets.token_hex(), blobs)


async def _checked(slack: Workspace, channel: str, ids: Sequence[str], order: Order) -> Order:
    for id in ids:
        await _check_person(slack, id)
    await outsiders.refuse(slack, ids[0], outsiders.OPEN)
    operators = await joining.operators(slack, list(ids))
    info = await launch.join(slack, channel)
    kept = await slack.councils.storage.channel_scope(channel)
    order = order.but(
        operators=tuple(operators),
        address=Address(front="slack", kind="card", channel=channel, made_by_bot=kept is not None),
        scope=kept or slack.settings.scope_of(channel),
        shared=is_shared(info),
    )
    await slack.councils.check(order)
    # Unlike in the builder, nothing shows that the opener is there. Nor may a typo let them in.
    if info["is_private"]:
        await joining.check_members(slack, channel, operators[:1])
    await joining.invite(slack, order.address, operators)
    return order


async def _check_person(slack: Workspace, id: str) -> None:
    try:
        user = await slack.directory.look_up(id)
    except SlackApiError as error:
        if code(error) != "user_not_found":
            raise
        user = {}
    if not user or user.get("deleted"):
        raise Refused(
            f"Slack has no active person {id!r}. Use Copy member ID on their profile, "
            "as in U0123ABCD."
        )
