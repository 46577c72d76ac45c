"""The APIs that a seat can run on. An SDK takes seconds to import, so each loads on demand."""

from collections.abc import Mapping

from bot.config.file import Api
from bot.seats.exchange import Provider


def connect(
    api: Api,
    *,
    base_url: str | None,
    api_key: str | None,
    silence_seconds: float,
    headers: Mapping[str, str] | None = None,
) -> Provider:
    """Load what `api` needs, without touching the network. Keys never come from the environment."""
    if api == "local":
        from bot.seats.providers.local import Local

        return Local(silence_seconds)

    from bot.seats.providers.remote import Endpoint

    endpoint = Endpoint(base_url, api_key, headers or {}, silence_seconds)
    match api:
        case "anthropic":
            from bot.seats.providers.anthropic_messages import Messages

            return Messages(endpoint)
        case "openai":
            from bot.seats.providers.openai_responses import Responses

            return Responses(endpoint)
        case "openai-chat":
            from bot.seats.providers.openai_chat import Chat

            return Chat(endpoint)
