"""Whether Slack takes the tokens, and whether the app has the scopes of our manifest."""

import re

from slack_sdk.web.async_client import AsyncWebClient

from bot.cli.admin import manifest
from bot.cli.doctor.installation import ANSWER_SECONDS, Check
from bot.config.settings import Environment, Settings
from bot.council.refusal import Refused
from bot.council.text.wording import listed
from bot.slack.outbound.client import CALL_ERRORS, TRANSIENT, error_code
from bot.slack.workspace import required, sdk_logger

BOT, SCOPES, REQUESTS = "slack bot token", "slack scopes", "slack requests"
BOT_FIX = "Copy the Bot User OAuth Token, xoxb-…, from OAuth & Permissions."
APP_FIX = "Under Basic Information, make an app-level token, xapp-…, with connections:write."
# A token with a line break in it cannot be put in a header.
Failure = (*CALL_ERRORS, ValueError)


async def checks(settings: Settings) -> list[Check]:
    env = settings.env
    if not (env.slack_bot_token or env.slack_app_token or env.slack_signing_secret):
        detail = "No token is set, so councils meet in the terminal. Start with: council manifest"
        return [Check("slack", "skipped", detail)]
    client = AsyncWebClient(
        base_url=env.slack_api_url, timeout=ANSWER_SECONDS, retry_handlers=[], logger=sdk_logger
    )
    return [*await _bot(client, env), await _requests(client, env), *_admins(settings.admins)]


async def _bot(client: AsyncWebClient, env: Environment) -> list[Check]:
    try:
        token = required(env.slack_bot_token, "SLACK_BOT_TOKEN", "OAuth & Permissions")
        answer = await client.auth_test(token=token)
    except Refused as refusal:
        return [Check(BOT, "fault", str(refusal))]
    except Failure as error:
        return [_failed(BOT, "SLACK_BOT_TOKEN", error, BOT_FIX)]
    if not answer.get("bot_id"):
        return [Check(BOT, "fault", f"SLACK_BOT_TOKEN is not a bot's token. {BOT_FIX}")]
    who = f"@{answer.get('user')} in {answer.get('team') or answer.get('team_id')}"
    headers = {name.lower(): value for name, value in answer.headers.items()}
    return [Check(BOT, "ok", who), _scopes(headers.get("x-oauth-scopes"))]


def _scopes(header: str | None) -> Check:
    if header is None:
        return Check(SCOPES, "warning", "The answer did not list them. Does a proxy drop headers?")
    granted = set(header.replace(",", " ").split())
    needed = set(manifest()["oauth_config"]["scopes"]["bot"])
    if missing := sorted(needed - granted):
        fix = "Add that under OAuth & Permissions, and reinstall the app."
        return Check(SCOPES, "fault", f"The app lacks {listed(missing)}. {fix}")
    if spare := sorted(granted - needed):
        detail = f"Council never uses {listed(spare)}. Remove that under OAuth & Permissions."
        return Check(SCOPES, "warning", detail)
    return Check(SCOPES, "ok", f"All {len(needed)} of the manifest")


async def _requests(client: AsyncWebClient, env: Environment) -> Check:
    if env.slack_app_token:
        try:  # This only asks for an address. A running bot keeps its socket and its events.
            await client.apps_connections_open(app_token=env.slack_app_token.get_secret_value())
        except Failure as error:
            return _failed(REQUESTS, "SLACK_APP_TOKEN", error, APP_FIX)
        return Check(REQUESTS, "ok", "By Socket Mode: Slack takes SLACK_APP_TOKEN")
    if env.slack_signing_secret:
        detail = "By HTTP: SLACK_SIGNING_SECRET is set. Only a request from Slack can prove it"
        return Check(REQUESTS, "ok", detail)
    detail = "None can arrive. Set SLACK_APP_TOKEN, or SLACK_SIGNING_SECRET for `serve --http`."
    return Check(REQUESTS, "fault", detail)


def _failed(name: str, variable: str, error: Exception, fix: str) -> Check:
    if not isinstance(error, CALL_ERRORS):
        return Check(name, "fault", f"{variable} has a character that no token has. {fix}")
    if error_code(error) in {*TRANSIENT, "ratelimited"}:
        detail = "Slack did not answer. Try again, or check the network and SLACK_API_URL."
        return Check(name, "down", detail)
    return Check(name, "fault", f"Slack refused {variable} ({error_code(error)}). {fix}")


def _admins(admins: list[str]) -> list[Check]:
    wrong = [admin for admin in admins if not re.fullmatch("[UW][A-Z0-9]+", admin)]
    detail = f"COUNCIL_ADMINS has {listed(wrong)}. Use members' ids, like U0123ABCD."
    return [Check("slack admins", "fault", detail)] if wrong else []
