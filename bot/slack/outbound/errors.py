"""What a failed call to Slack means for a person, and what mends it."""

import logging

from slack_sdk.errors import SlackApiError

from bot.council.refusal import Refused
from bot.slack.outbound.client import CALL_ERRORS, code

logger = logging.getLogger(__name__)
INVITE = "Council is not in this channel. Type /invite @Council there."
ARCHIVED = "The channel is archived. Unarchive it."
TOKEN = (
    "Slack refused the bot's token. Reinstall the app, and set SLACK_BOT_TOKEN to its new token."
)
FORBIDDEN = "The workspace does not let Council do that here. Ask a Slack admin to allow it."
DELETED = "The message that this council hangs from was deleted. End it, and open a new one."
LASTING = {
    "channel_not_found": INVITE,
    "not_in_channel": INVITE,
    "is_archived": ARCHIVED,
    "is_inactive": ARCHIVED,
    "cannot_reply_to_message": DELETED,
    "thread_not_found": DELETED,
    "restricted_action_thread_locked": "The thread is locked. Unlock it.",
    **dict.fromkeys(
        ("invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive"), TOKEN
    ),
    **dict.fromkeys(
        (
            "restricted_action",
            "restricted_action_read_only_channel",
            "restricted_action_thread_only_channel",
            "restricted_action_non_threadable_channel",
            "posting_to_channel_denied",
            "ekm_access_denied",
        ),
        FORBIDDEN,
    ),
}
# Slack may have done the work before it answered with one of these.
PASSING = {"", "internal_error", "fatal_error", "service_unavailable", "request_timeout"}


def explain(error: Exception) -> str:
    """One line for the person. An error that nothing here foresees is logged too."""
    if isinstance(error, Refused):
        return str(error)
    if not isinstance(error, CALL_ERRORS):
        logger.error("a request from Slack failed", exc_info=error)
        return "Council ran into an error, which is in its log. Try again, or tell its admin."
    name = code(error)
    if isinstance(error, SlackApiError) and name == "missing_scope":
        scope = error.response.get("needed", "that this needs")
        return f"The app lacks the scope {scope}. Add it under OAuth & Permissions, and reinstall."
    if name in PASSING or name in ("ratelimited", "expired_trigger_id"):
        return "Slack did not answer in time. Try again in a moment."
    return LASTING.get(name, f"Slack refused it with the error {name}.")
