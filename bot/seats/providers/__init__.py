"""The APIs that a seat can run on. An SDK takes seconds to import, so each loads on demand."""

from typing import Literal

from bot.seats.exchange import Provider

Api = Literal["anthropic", "openai", "openai-chat", "local"]


def connect(
    api: Api, *, base_url: str | None, api_key: str | None, silence_seconds: float
) -> Provider:
    """Load what `api` needs, without touching the network. Keys never come from the environment."""
    match api:
        case "anthropic":
            from bot.seats.providers.anthropic_messages import Messages

            return Messages(base_url, api_key, silence_seconds)
        case "openai":
            from bot.seats.providers.openai_responses import Responses

            return Responses(base_url, api_key, silence_seconds)
        case "openai-chat":
            from bot.seats.providers.openai_chat import Chat

            return Chat(base_url, api_key, silence_seconds)
        case "local":
            from bot.seats.providers.local import Local

            return Local(silence_seconds)
