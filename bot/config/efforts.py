"""Which efforts a vendor's model takes. The first row that fits its name decides."""

import re

from bot.config.file import Api

_USUAL = ("low", "medium", "high")
_TAKES: dict[Api, list[tuple[str, tuple[str, ...]]]] = {
    "anthropic": [
        (r"claude-[a-z]+-4-6", (*_USUAL, "max")),
        (r"", (*_USUAL, "xhigh", "max")),
    ],
    "openai": [
        (r"gpt-[34]|-chat", ()),
        (r"-pro\b", ("high",)),
        (r"gpt-5(-|$)", ("minimal", *_USUAL)),
        (r"-codex", _USUAL),
        (r"gpt-5\.1\b", ("none", *_USUAL)),
        (r"gpt-5\.", ("none", *_USUAL, "xhigh")),
        (r"gpt-\d", (*_USUAL, "xhigh")),
        (r"", _USUAL),
    ],
}


def taken_by(api: Api, model: str) -> tuple[str, ...]:
    """None on any other server: Ollama, for one, refuses them all if a model does not think."""
    rows = _TAKES.get(api, [])
    return next((efforts for pattern, efforts in rows if re.search(pattern, model)), ())
