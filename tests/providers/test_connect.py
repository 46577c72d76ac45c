import subprocess
import sys

import pytest

from testkit.servers.models import Say
from tests.providers.line import Line


def test_importing_the_package_loads_no_sdk():
    code = "import sys, bot.seats.providers, bot.seats.providers.hub; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()

    assert not {"anthropic", "openai", "mistralrs", "huggingface_hub"} & set(loaded)


@pytest.mark.parametrize("key", [None, "its-own"])
async def test_another_server_gets_nothing_meant_for_the_vendor(api, server, monkeypatch, key):
    for name in ("API_KEY", "ADMIN_KEY", "AUTH_TOKEN", "ORG_ID", "PROJECT_ID", "CUSTOM_HEADERS"):
        value = "authorization: ambient\nX-Team: ambient" if "HEADERS" in name else "ambient"
        monkeypatch.setenv(f"OPENAI_{name}", value)
        monkeypatch.setenv(f"ANTHROPIC_{name}", value)
    server.key = None

    async with Line(api, server, api_key=key) as line:
        await line.call()

    assert "ambient" not in str(line.seen.headers)
    assert line.seen.headers.get("authorization") == (key and f"Bearer {key}")


@pytest.mark.parametrize("api", ["anthropic", "openai"])
async def test_the_vendors_address_can_come_from_the_environment(api, server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")

    async with Line(api, server, base_url=None) as line:
        assert (await line.call(Say("Here."))).reply.text == "Here."
