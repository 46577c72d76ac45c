"""Who is who, and who can see what."""

import asyncio
import time

from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient

from bot.council.model.charter import Person
from bot.council.model.value import Json
from bot.slack.outbound.client import CALL_ERRORS, PAGE_OF_CHANNELS, TRANSIENT, code, paged

REMEMBER_SECONDS = 3600
CHANNEL_SECONDS = 60
NAME_SECONDS = 1.5  # A name is looked up before Slack is acknowledged, and is not worth a miss.


def is_shared(channel: Json | None) -> bool:
    """With another organisation. One that is only invited will get the history too."""
    return any((channel or {}).get(flag) for flag in ("is_ext_shared", "is_pending_ext_shared"))


class Directory:
    def __init__(self, client: AsyncWebClient, identity: dict[str, str]) -> None:
        self.bot = identity["user_id"]  # The bot's own user.
        self._client, self._identity = client, identity
        self._users: dict[str, tuple[float, Json]] = {}
        self._channels: dict[str, tuple[float, Json]] = {}
        self._public: tuple[float, asyncio.Task[set[str]]] | None = None

    async def person(self, id: str) -> Person:
        user = await self._user(id)
        profile = user.get("profile", {})
        name = profile.get("display_name") or profile.get("real_name") or user.get("name") or id
        return Person(id=id, name=" ".join(name.split()))

    async def people(self, ids: list[str]) -> list[Person]:
        return await asyncio.gather(*map(self.person, dict.fromkeys(ids)))

    async def is_bot(self, id: str) -> bool:
        return bool((await self._user(id)).get("is_bot")) or id == "USLACKBOT"

    async def is_outsider(self, id: str) -> bool:
        """Of another organisation. `is_stranger` marks only those in no channel with the bot."""
        user, ours = await self._user(id), self._identity
        grid = (user.get("enterprise_user") or {}).get("enterprise_id") or user.get("enterprise_id")
        if not user or (grid and grid == ours.get("enterprise_id")):
            return False
        return bool(user.get("is_stranger")) or user.get("team_id") != ours["team_id"]

    def is_ours(self, message: Json) -> bool:
        """One that is posted under a seat's name has no `user`."""
        return message.get("bot_id") == self._identity["bot_id"] or message.get("user") == self.bot

    async def sender(self, message: Json) -> str:
        """The person who sent it, by hand or through an app. Nothing if it is an app's own."""
        user: str = message.get("user") or ""
        if not user or self.is_ours(message) or ("bot_id" in message and await self.is_bot(user)):
            return ""
        return user

    async def channel(self, id: str) -> Json | None:
        """Nothing for a private channel that the bot is not in."""
        try:
            info: Json = (await self._client.conversations_info(channel=id))["channel"]
        except SlackApiError as error:
            if code(error) != "channel_not_found":
                raise
            return None
        if info.get("is_member") and not info.get("is_archived"):
            self._channels[id] = time.monotonic(), info
        return info

    async def channel_lately(self, id: str) -> Json | None:
        """The same, but a channel that was just found in order is not asked about again."""
        fetched, info = self._channels.get(id, (0, {}))
        fresh = info and time.monotonic() - fetched < CHANNEL_SECONDS
        return info if fresh else await self.channel(id)

    async def members(self, channel: str) -> set[str]:
        return {
            id async for id in paged(self._client.conversations_members, "members", channel=channel)
        }

    async def can_see(self, person: str, channel: str) -> bool:
        if not (info := await self.channel(channel)):
            return False
        if not info["is_private"] and await self.is_full_member(person):
            return True
        return person in await self.members(channel)

    async def open_to(self, person: str) -> set[str]:
        """Every channel that `can_see` allows, in one call and not in one for each."""
        joined = await self.joined(person)
        return (
            joined | await self.public_channels() if await self.is_full_member(person) else joined
        )

    async def joined(self, person: str) -> set[str]:
        """Of their private channels, Slack names only those that the bot is in too."""
        ask = {"user": person, "types": "public_channel,private_channel"}
        found = paged(self._client.users_conversations, "channels", PAGE_OF_CHANNELS, **ask)
        try:
            return {channel["id"] async for channel in found}
        except SlackApiError as error:
            user = await self._user(person)
            if not user or self._is_in_workspace(user) or code(error) in TRANSIENT:
                raise
            return set()  # Slack need not answer for another workspace's people.

    async def public_channels(self) -> set[str]:
        """As of the last minute. All who ask share one listing, which none of them can cancel."""
        began, task = self._public or (0, None)
        is_stale = time.monotonic() - began > CHANNEL_SECONDS
        if not task or (task.done() and (is_stale or task.cancelled() or task.exception())):
            task = asyncio.create_task(self._list_public())
            self._public = time.monotonic(), task
        return await asyncio.shield(task)

    async def _list_public(self) -> set[str]:
        found = paged(self._client.conversations_list, "channels", PAGE_OF_CHANNELS)
        return {channel["id"] async for channel in found}

    async def is_full_member(self, person: str) -> bool:
        """Return whether this workspace's public channels are open to a person without joining."""
        user = await self._user(person)
        if user.get("is_restricted") or await self.is_outsider(person):
            return False
        return self._is_in_workspace(user)

    def _is_in_workspace(self, user: Json) -> bool:
        """Return whether a user belongs to this workspace, and not merely to its organisation.

        In an Enterprise Grid `teams` lists their workspaces, of which `team_id` is at most one.
        """
        teams = (user.get("enterprise_user") or {}).get("teams", user.get("teams"))
        if teams is None:
            teams = [user.get("team_id")]
        return self._identity["team_id"] in teams

    async def look_up(self, id: str) -> Json:
        fetched, user = self._users.get(id, (0, {}))
        if not user or time.monotonic() - fetched > REMEMBER_SECONDS:
            user = (await self._client.users_info(user=id))["user"]
            self._users[id] = time.monotonic(), user
        return user

    async def _user(self, id: str) -> Json:
        """What was last known of them, perhaps nothing, if Slack does not answer at once."""
        try:
            async with asyncio.timeout(NAME_SECONDS):
                return await self.look_up(id)
        except CALL_ERRORS:
            return self._users.get(id, (0, {}))[1]
