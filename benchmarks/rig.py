"""What the benchmarks share: seats on a loopback server, and a place that shows nothing."""

import tempfile
from contextlib import asynccontextmanager
from pathlib import Path

from testkit.harness import harness, variables_for
from testkit.servers.models import ModelServer, Wait


def seats_toml(server, delays):
    """Seats s0, s1 and so on, alternately on Messages and Responses."""
    lines = [
        f'[providers.anthropic]\nbase_url = "{server.url}"\nmax_concurrent = 2000',
        f'[providers.openai]\nbase_url = "{server.url}/v1"\nmax_concurrent = 2000',
    ]
    for n in range(len(delays)):
        provider = ("anthropic", "openai")[n % 2]
        lines.append(f'[seats.s{n}]\nprovider = "{provider}"\nmodel = "scripted-{n}"')
    return "\n".join(lines)


def slowed(script, delays):
    """Each of a seat's calls takes its delay."""
    return lambda seen: [Wait(delays[int(seen.model.rpartition("-")[2])]), *script(seen)]


@asynccontextmanager
async def scripted(script, delays, more_toml=""):
    """The bot with its SDKs loaded, as in a running server, and the model server."""
    async with ModelServer(slowed(script, delays)) as server:
        with tempfile.TemporaryDirectory() as folder:
            config = Path(folder, "council.toml")
            config.write_text(f"{seats_toml(server, delays)}\n{more_toml}")  # noqa: ASYNC240
            async with harness(variables_for(server, folder)) as bot:
                for provider in ("anthropic", "openai"):
                    await bot.councils.models.connection(provider)
                yield bot, server
