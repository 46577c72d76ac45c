"""What a new user sees before the first council: word of their Ollama, and the download."""

import asyncio
import hashlib
import signal
import sys
import textwrap

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Server

from bot.cli import first_run
from bot.config import settings
from bot.config.catalogue import Catalogue
from testkit.harness import until

pytestmark = pytest.mark.unmigrated

NO_KEYS = {"ANTHROPIC_API_KEY": "", "OPENAI_API_KEY": ""}
FALLBACK = "HuggingFaceTB/SmolLM2-1.7B-Instruct"


def model(name, size, family="llama"):
    return {"name": name, "details": {"family": family, "parameter_size": size}}


class Host:
    """An Ollama with `tags`, and a hub that has only the fallback, made of `files`."""

    def __init__(self):
        self.tags, self.files, self.asked = {"models": []}, {}, []
        self.flowing = asyncio.Event()
        self.flowing.set()

    async def answer(self, request):
        path, commit = request.path, "c" * 40
        self.asked.append(path)
        listed = [
            {"type": "file", "path": name, "size": len(data), "oid": hashlib.sha1(data).hexdigest()}
            for name, data in self.files.items()
        ]
        if path == "/api/tags":
            return web.json_response(self.tags)
        if FALLBACK not in path or not self.files:
            return web.Response(status=403)
        if "/tree/" in path:
            return web.json_response(listed)
        if path.startswith("/api/"):
            return web.json_response({"id": FALLBACK, "sha": commit})
        await self.flowing.wait()
        file = next(file for file in listed if path.endswith(file["path"]))
        headers = {"ETag": file["oid"], "X-Repo-Commit": commit}
        return web.Response(body=self.files[file["path"]], headers=headers)


@pytest.fixture
async def host(tmp_path):
    host, app = Host(), web.Application()
    app.router.add_get("/{path:.*}", host.answer)
    async with Server(app) as server:
        host.address = f"127.0.0.1:{server.port}"
        hub = {"HF_ENDPOINT": f"http://{host.address}", "HF_HOME": str(tmp_path / "hub")}
        host.variables = hub | {"OLLAMA_HOST": host.address}
        yield host


async def test_with_no_keys_it_says_how_to_use_ollama_before_any_download(council, host, tmp_path):
    host.tags = {"models": [model("all-minilm:latest", "23M", "bert"), model("tiny:1b", "1.2B")]}

    err = (await council("start", **NO_KEYS, **host.variables)).err

    assert host.asked[0] == "/api/tags"
    assert err.index("council doctor") < err.index("cannot sit")
    lines = [line for line in err.splitlines() if line.startswith("    ")]
    (tmp_path / "council.toml").write_text(textwrap.dedent("\n".join(lines)))
    pasted = settings.load({"COUNCIL_CONFIG": str(tmp_path / "council.toml")})
    assert Catalogue(pasted).lineup().seats == ["ollama", "ollama"]
    assert (pasted.file.seats["ollama"].model, pasted.file.seats["ollama"].small) == (
        "tiny:1b",
        True,
    )
    assert pasted.file.providers["ollama"].base_url == f"http://{host.address}/v1"


async def test_with_a_key_nobody_looks_for_ollama(council, host):
    ran = await council("start", ANTHROPIC_API_KEY="", **host.variables)

    assert (ran.status, host.asked) == (0, [])


async def test_the_largest_chat_model_is_named_and_is_small_only_if_it_is(host):
    sizes = {"a:360m": "361.82M", "b:8b": "8.0B", "big-embedding:9b": "9B", "unsized": ""}
    host.tags = {"models": [model(name, size) for name, size in sizes.items()]}

    advice = "\n".join(await first_run.ollama_advice(host.address))

    assert 'model = "b:8b"' in advice
    assert "small" not in advice


async def test_an_ollama_with_no_model_is_told_apart_from_another_server(host):
    (line,) = await first_run.ollama_advice(host.address)
    assert "ollama pull" in line

    host.tags = ["not", "ollama"]
    assert await first_run.ollama_advice(host.address) == []
    assert await first_run.ollama_advice("127.0.0.1:port") == []


@pytest.mark.parametrize(
    ("written", "url"),
    [
        ("", "http://localhost:11434"),
        ("0.0.0.0", "http://localhost:11434"),
        (":8080", "http://localhost:8080"),
        ("[::1]", "http://[::1]:11434"),
        ("https://models.example/ollama/", "https://models.example/ollama"),
    ],
)
def test_ollama_host_may_leave_out_any_part(written, url):
    assert first_run.ollama_address(written) == url


async def test_the_fallback_is_downloaded_with_a_few_lines_of_progress(host):
    shards = {f"model-{n}.safetensors": bytes([n]) * 100_000 for n in range(30)}
    host.files = {"config.json": b"{}", **shards}
    fetch = "from bot.seats.providers import hub; print(hub.fetch(hub.DEFAULT_MODEL, print))"

    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-c", fetch),
        env=host.variables,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
    )
    out, err = await process.communicate()

    assert err == b""
    _, start, *progress, chosen = out.decode().splitlines()
    assert (start, chosen) == (f"Downloading {FALLBACK} (3 MB), once.", FALLBACK)
    assert [line.split()[1] for line in progress] == [f"{n}0%" for n in range(1, 11)]


async def test_ctrl_c_does_not_wait_for_the_download(host, variables, tmp_path):
    host.files = {"config.json": b"{}", "model.safetensors": b"weights"}
    host.flowing.clear()
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "bot", "start"),
        cwd=tmp_path,
        env=variables | NO_KEYS | host.variables | {"HF_HUB_ETAG_TIMEOUT": "600"},
        # A job in the background inherits an ignored Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        await until(lambda: any("/resolve/" in path for path in host.asked))
        process.send_signal(signal.SIGINT)
        assert await asyncio.wait_for(process.wait(), 10) == -signal.SIGINT
    finally:
        host.flowing.set()
        await process.wait()
