"""The doctor fails a server on which a council would fail, and passes one where it would work."""

import pytest

from bot.cli.doctor import seats
from bot.config import settings
from testkit import scripts
from testkit.servers.models import SERVERS, Fail, Quirks, Say, Usage
from testkit.servers.models.quirks import llama_cpp


@pytest.fixture
def examined(models, tmp_path):
    """`status: detail` by name, for one seat with these settings on a server like this."""
    models.script, models.key = scripts.dutiful, None

    async def run(like=None, seat="", may_call=True):
        models.like = like or Quirks()
        (tmp_path / "council.toml").write_text(
            f'[providers.lab]\napi = "openai-chat"\nbase_url = "{models.url}/v1"\n'
            '[seats.own]\nprovider = "lab"\nmodel = "qwen"\n'
            f"usd_per_million = {{ input = 1, output = 1 }}\n{seat}"
        )
        loaded = settings.load({"COUNCIL_CONFIG": str(tmp_path / "council.toml")})
        found = (await seats.checks(loaded, may_call)).checks
        return {c.name: f"{c.status}: {c.detail}" for c in found if c.status != "skipped"}

    return run


def statuses(said):
    return {line.partition(":")[0] for line in said.values()}


@pytest.mark.parametrize("server", SERVERS)
async def test_a_server_that_holds_a_council_passes(examined, server):
    assert statuses(await examined(SERVERS[server])) == {"ok"}


@pytest.mark.parametrize("may_call", [True, False])
async def test_llama_cpp_answers_to_any_name(examined, may_call):
    said = await examined(Quirks(describes=llama_cpp(True)), may_call=may_call)
    assert statuses(said) == {"ok"}
    assert "32,768 tokens" in said["seat own window"]


@pytest.mark.parametrize(
    "like",
    [
        Quirks(window=4096, cuts_prompts=True),
        Quirks(describes=llama_cpp(True, n_ctx=4096)),
        Quirks(
            describes={"/api/ps": {"models": [{"name": "qwen:latest", "context_length": 4096}]}}
        ),
    ],
    ids=["cuts in silence", "llama.cpp says", "Ollama says"],
)
async def test_a_small_window_is_found_and_the_fix_works(examined, like):
    said = (await examined(like))["seat own window"]
    assert said.startswith("fault: The server takes only 4,096 tokens")
    assert "OLLAMA_CONTEXT_LENGTH=32000" in said
    assert "seats.own.context_tokens = 4096 and seats.own.small = true" in said
    assert statuses(await examined(like, "context_tokens = 4096\nsmall = true")) == {"ok"}


@pytest.mark.parametrize(
    ("like", "status"),
    [
        (Quirks(window=16_384, cuts_prompts=True), "fault"),
        (Quirks(window=16_384), "fault"),
        (Quirks(window=32_000, cuts_prompts=True), "ok"),
    ],
)
async def test_a_window_that_is_not_stated_is_measured(examined, like, status):
    assert (await examined(like))["seat own window"].startswith(status)


async def test_a_window_that_cannot_be_measured_is_not_called_sound(examined, models):
    models.script = lambda seen: [*scripts.dutiful(seen), Usage(None)]
    assert (await examined())["seat own window"].startswith("warning: It could not be checked")


async def test_a_context_that_the_prompts_fill_is_a_fault(examined):
    said = await examined(seat="context_tokens = 2000")
    assert said["seat own context"].startswith("fault: The prompts fill all")


def fails_to(what):
    def script(seen):
        match what:
            case "call tools" if not seen.schema:
                return [Say("I see no tools.")]
            case "write JSON" if seen.schema:
                return [Say("Tea, I think.")]
            case "take its own reply back" if len(seen.messages) > 2:
                return [Fail(400, message="Bad history.")]
        return scripts.dutiful(seen)

    return script


@pytest.mark.parametrize(
    ("what", "words"),
    [
        ("call tools", "seats.own.small = true"),
        ("write JSON", "JSON that fits a schema"),
        ("take its own reply back", "Bad history"),
    ],
)
async def test_a_server_that_would_fail_a_council_is_a_fault(examined, models, what, words):
    models.script = fails_to(what)
    said = (await examined())["seat own"]
    assert said.startswith("fault") and words in said
