"""The one Slack workspace that a process serves, and all that a listener works with."""

import asyncio
import logging
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager, suppress
from typing import Any

import aiohttp
from pydantic import SecretStr
from slack_sdk.http_retry.builtin_async_handlers import AsyncRateLimitErrorRetryHandler

from bot.council.value import Refused
from bot.runtime.desk import Desk
from bot.slack.client import PacedClient, Paces, Trouble, code
from bot.slack.directory import Directory
from bot.slack.notes import Notes
from bot.slack.place import SlackPlace
from bot.slack.trouble import explain

logger = logging.getLogger(__name__)
# Below this level the SDKs log whole requests, with what people wrote.
sdk_logger = logging.getLogger("bot.slack.sdk")
sdk_logger.setLevel(logging.ERROR)
ANSWER_SECONDS = 30
FINISH_SECONDS = 3


class Workspace:
    def __init__(
        self, desk: Desk, client: PacedClient, place: SlackPlace, identity: dict[str, str]
    ) -> None:
        self.desk, self.database, self.settings = desk, desk.database, desk.settings
        self.client, self.place, self.identity = client, place, identity
        self.directory = Directory(client, identity)
        self.notes = Notes(client)
        self.launching: set[str] = set()
        self._errands: set[asyncio.Task[None]] = set()

    def later(self, errand: Coroutine[Any, Any, object]) -> None:
        """Do it without holding up the caller: Slack allows three seconds to acknowledge."""
        task = asyncio.create_task(_logged(errand))
        self._errands.add(task)
        task.add_done_callback(self._errands.discard)

    async def finish(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(FINISH_SECONDS):
                while self._errands:
                    await asyncio.wait(self._errands)
        for task in self._errands:
            task.cancel()
        await asyncio.gather(*self._errands, return_exceptions=True)


@asynccontextmanager
async def connect(desk: Desk) -> AsyncIterator[Workspace]:
    env = desk.settings.env
    token = required(env.slack_bot_token, "SLACK_BOT_TOKEN", "OAuth & Permissions")
    paces = Paces(on=desk.settings.slack_pacing)
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(ANSWER_SECONDS)) as session:
        options = {"token": token, "base_url": env.slack_api_url, "logger": sdk_logger}
        # A throttled call was not carried out, so only that is safe to send again unseen.
        when_throttled = [AsyncRateLimitErrorRetryHandler(max_retry_count=3)]
        patient = PacedClient(paces, session=session, retry_handlers=when_throttled, **options)
        once = PacedClient(paces, session=session, retry_handlers=[], **options)
        try:
            answer = await patient.auth_test()
        except Trouble as error:
            unreached = (
                "Slack cannot be reached. Check the network, and SLACK_API_URL if it is set."
            )
            raise Refused(explain(error) if code(error) else unreached) from None
        identity = {
            name: answer[name] for name in ("team_id", "user_id", "bot_id", "enterprise_id")
        }
        place = SlackPlace(once, session, desk.database, answer["url"])
        workspace = Workspace(desk, patient, place, identity)
        try:
            yield workspace
        finally:
            await workspace.finish()


def required(secret: SecretStr | None, variable: str, page: str) -> str:
    if secret is None:
        raise Refused(f"{variable} is not set. Copy it from the Slack app's page, under {page}.")
    return secret.get_secret_value()


async def _logged(errand: Coroutine[Any, Any, object]) -> None:
    try:
        await errand
    except Trouble as error:
        logger.warning("a call to Slack failed: %s", code(error) or type(error).__name__)
    except Exception:
        logger.exception("a request from Slack could not be finished")
