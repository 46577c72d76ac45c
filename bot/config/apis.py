"""The model APIs that a provider can speak, with everything that Council knows about each.

To add an API, write a class in `bot/seats/providers` that is built from an `Endpoint` and
implements `Provider`, and give it a row in `APIS`. No other code may ask for an API by its name:
whatever differs between APIs is a field of `Api`. No field has a default, so that mypy rejects a
row that lacks one.
"""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

_USUAL_EFFORTS = ("low", "medium", "high")


@dataclass(frozen=True, kw_only=True)
class Api:
    """The facts about one API. The last four are defaults, which council.toml can override."""

    provider_class: str  # As "module:Class", so that its SDK is imported only when it is used.
    vendor: str | None  # Who serves it. None: anyone may, so the provider's own name is shown.
    base_url_variable: str | None  # The environment variable that can give its address.
    needs_base_url: bool  # It has no usual address, so council.toml must give one.
    is_local: bool  # Its models are downloaded and run here: free of charge, and always small.
    has_listed_prices: bool  # genai-prices knows what its models cost.
    window_varies: bool  # Each server sets its own context window, so `council doctor` checks it.
    context_tokens: int
    sees_images: bool
    max_concurrent: int
    # By a pattern for a model's name, the efforts that it takes. The first match decides.
    efforts: dict[str, tuple[str, ...]]

    def efforts_of(self, model: str) -> tuple[str, ...]:
        """Return the reasoning efforts that a model is known to accept, which may be none."""
        matches = (taken for pattern, taken in self.efforts.items() if re.search(pattern, model))
        return next(matches, ())


# By the name that `api` has in council.toml.
APIS = {
    "anthropic": Api(
        provider_class="bot.seats.providers.anthropic_messages:Messages",
        vendor="Anthropic",
        base_url_variable="ANTHROPIC_BASE_URL",
        needs_base_url=False,
        is_local=False,
        has_listed_prices=True,
        window_varies=False,
        context_tokens=200_000,
        sees_images=True,
        max_concurrent=64,
        efforts={
            r"claude-[a-z]+-4-6": (*_USUAL_EFFORTS, "max"),
            r"": (*_USUAL_EFFORTS, "xhigh", "max"),
        },
    ),
    "openai": Api(
        provider_class="bot.seats.providers.openai_responses:Responses",
        vendor="OpenAI",
        base_url_variable="OPENAI_BASE_URL",
        needs_base_url=False,
        is_local=False,
        has_listed_prices=True,
        window_varies=False,
        context_tokens=200_000,
        sees_images=True,
        max_concurrent=64,
        efforts={
            r"gpt-[34]|-chat": (),
            r"-pro\b": ("high",),
            r"gpt-5(-|$)": ("minimal", *_USUAL_EFFORTS),
            r"-codex": _USUAL_EFFORTS,
            r"gpt-5\.1\b": ("none", *_USUAL_EFFORTS),
            r"gpt-5\.": ("none", *_USUAL_EFFORTS, "xhigh"),
            r"gpt-\d": (*_USUAL_EFFORTS, "xhigh"),
            r"": _USUAL_EFFORTS,
        },
    ),
    "openai-chat": Api(
        provider_class="bot.seats.providers.openai_chat:Chat",
        vendor=None,
        base_url_variable=None,
        needs_base_url=True,
        is_local=False,
        has_listed_prices=False,
        window_varies=True,
        context_tokens=32_000,
        sees_images=False,
        max_concurrent=64,
        efforts={},  # Ollama, for one, refuses every effort if a model does not think.
    ),
    "local": Api(
        provider_class="bot.seats.providers.local:Local",
        vendor=None,
        base_url_variable=None,
        needs_base_url=False,
        is_local=True,
        has_listed_prices=False,
        window_varies=False,
        context_tokens=8_000,
        sees_images=False,
        max_concurrent=1,
        efforts={},
    ),
}

if TYPE_CHECKING:  # Only pydantic can use a `Literal` that is computed.
    ApiName = str
else:
    ApiName = Literal[tuple(APIS)]
