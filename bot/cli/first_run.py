"""`council start` before Slack is set up: one council, seen through to its end.

If there is no key either, it looks for an Ollama that is already running, and says how to seat its
model.
"""

import json
from urllib.parse import urlsplit

import httpx2
from pydantic import BaseModel

from bot.cli import asking, steering
from bot.cli.drawing import Terminal
from bot.cli.running import DONE, say
from bot.runtime.councils import Councils

EXAMPLE = "Should a team of five engineers split its monolith into services this year?"
OLLAMA_PORT = 11434
WAIT_SECONDS = 2
SMALL = 4e9  # Parameters.


async def start(councils: Councils, question: str) -> int:
    say(
        "SLACK_BOT_TOKEN and SLACK_APP_TOKEN are not set, so this council meets here. "
        "To get them, see docs/slack.md."
    )
    if set(councils.default_seats("room", "default")) == {"local"}:
        for line in await ollama_advice(councils.settings.variables.get("OLLAMA_HOST", "")):
            say(line)
    alone = not Terminal(as_json=False).can_prompt
    order = asking.order(question.strip() or EXAMPLE, budget="quick", unattended=alone)
    council = await asking.convene(councils, asking.AskOptions(order))
    await steering.run_on(councils, council, as_json=False)
    return DONE


class _Details(BaseModel):
    family: str = ""
    parameter_size: str = ""


class _Model(BaseModel):
    name: str
    details: _Details = _Details()

    @property
    def parameters(self) -> float:
        """From a size such as "7.6B". 0 if it is not given."""
        size = self.details.parameter_size
        try:
            return float(size[:-1]) * {"K": 1e3, "M": 1e6, "B": 1e9, "T": 1e12}[size[-1]]
        except (ValueError, LookupError):
            return 0

    @property
    def can_chat(self) -> bool:
        return "bert" not in self.details.family and "embed" not in self.name


class _Tags(BaseModel):
    models: list[_Model]


def ollama_address(host: str) -> str:
    """OLLAMA_HOST as Ollama reads it: the scheme, the host and the port may each be left out."""
    parts = urlsplit(host if "://" in host else f"http://{host}")
    # A server that listens on every address is reached on this machine's.
    name = "localhost" if parts.hostname in (None, "0.0.0.0", "::") else parts.hostname or ""
    port = parts.port or (None if "://" in host else OLLAMA_PORT)
    place = f"[{name}]" if ":" in name else name
    return f"{parts.scheme}://{place}{f':{port}' if port else ''}{parts.path.rstrip('/')}"


async def ollama_advice(host: str) -> list[str]:
    """The lines to show, or none if no Ollama answers."""
    try:
        url = ollama_address(host)
        async with httpx2.AsyncClient(timeout=WAIT_SECONDS, trust_env=False) as client:
            answer = await client.get(f"{url}/api/tags")
        models = _Tags.model_validate_json(answer.content).models
    except (httpx2.HTTPError, httpx2.InvalidURL, ValueError):
        return []
    model = max((m for m in models if m.can_chat), key=lambda m: m.parameters, default=None)
    if model is None:
        return [
            f"Ollama is running at {url}, with no chat model. "
            "Get one with `ollama pull`, and run this again to see how to use it."
        ]
    return [
        f"Ollama is running at {url}. To hold councils on it, put this in council.toml:",
        "",
        "    [providers.ollama]",
        '    api = "openai-chat"',
        f"    base_url = {_string(f'{url}/v1')}",
        "",
        "    [seats.ollama]",
        '    provider = "ollama"',
        f"    model = {_string(model.name)}",
        *(["    small = true"] if 0 < model.parameters < SMALL else []),
        "",
        "Then check it with `council doctor` (in a checkout, `.venv/bin/council doctor`).",
        "Until then, councils run on Council's own local model.",
    ]


def _string(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)  # TOML reads it too.
