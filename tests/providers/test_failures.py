import asyncio
import traceback

import pytest

from bot.seats.exchange import ProviderError
from testkit.servers.models import Drop, Fail, ModelServer, Raw, Say, Use, Wait
from tests.providers.line import Line


@pytest.mark.parametrize("before", [[], [Say("So far")]], ids=["at once", "in mid-stream"])
@pytest.mark.parametrize(
    ("fail", "kind", "reason"),
    [
        (Fail(400), "final", "rejected"),
        (Fail(401), "final", "the key was refused"),
        (Fail(429), "retryable", "rate limited"),
        (Fail(500), "retryable", "the provider failed"),
        (Fail(529), "retryable", "the provider"),
        (Fail.no_credit(), "final", "out of credit"),
        (Fail.too_long(), "too_long", "too long"),
    ],
)
async def test_an_error_is_classified_and_not_retried(line, before, fail, kind, reason):
    error = await line.failure(*before, fail)

    assert error.kind == kind
    assert reason in str(error)
    # Only a request that was turned down unread is put again, and then in another shape.
    assert len({seen.sha256 for seen in line.server.seen}) == len(line.server.seen)
    assert len(line.server.seen) == 1 or error.blames == "request"


async def test_the_servers_delay_is_passed_on(line):
    assert (await line.failure(Fail(429, retry_after=7))).retry_after == 7
    assert (await line.failure(Fail(503))).retry_after is None


@pytest.mark.parametrize(
    "steps",
    [
        [Drop()],
        [Say("So far"), Drop()],
        [Use("post", text="Whole"), Drop(cleanly=True)],
        [Drop(cleanly=True)],
    ],
)
async def test_a_stream_without_its_end_is_no_response(line, steps):
    error = await line.failure(*steps)

    assert error.kind == "retryable"
    assert "silent" not in str(error)
    assert (await line.call(Say("Recovered."))).reply.text == "Recovered."


@pytest.mark.parametrize("api", ["openai", "openai-chat"])
@pytest.mark.parametrize("event", ["<html>", "[1]"])
async def test_an_event_from_no_known_api_is_a_provider_error(line, event):
    assert "does not follow this API" in str(await line.failure(Raw(event)))


@pytest.mark.parametrize("before", [[], [Say("So far")]], ids=["at once", "in mid-stream"])
async def test_silence_times_out(api, server, before):
    async with Line(api, server, silence_seconds=0.2) as line:
        error = await line.failure(*before, Wait(asyncio.Event()))

    assert (error.kind, str(error)) == ("retryable", "the provider was silent for 0.2 s")


async def test_a_long_response_that_keeps_arriving_does_not(server):
    async def slow_answer(api):
        async with Line(api, server, silence_seconds=2) as line:
            return (await line.call(Wait(3, drip=0.05), Say("At last."))).reply.text

    answers = await asyncio.gather(*map(slow_answer, ["anthropic", "openai", "openai-chat"]))

    assert answers == ["At last."] * 3


async def test_a_server_that_is_down_is_named(api):
    async with ModelServer() as server:
        line = Line(api, server)
    async with line:
        error = await line.failure()

    assert error.kind == "retryable"
    assert str(error).startswith("the connection to 127.0.0.1 failed")


async def test_a_wrong_path_is_not_taken_for_an_unknown_model(api, server):
    async with Line(api, server, base_url=f"{server.url}/elsewhere") as line:
        assert "check base_url" in str(await line.failure())


async def test_an_unknown_model_fails_for_good(line):
    error = await line.failure(model="unknown-9")

    assert error.kind == "final"
    assert str(error).startswith("unknown model unknown-9")


@pytest.mark.parametrize("before", [[], [Say("So far")]], ids=["at once", "in mid-stream"])
async def test_an_echoed_key_reaches_neither_the_reason_nor_a_traceback(api, server, before):
    server.key = "plain0secret0value"
    message = f"Bad header\n{server.key}; also sk-upstream0secret and plain0se****alue."
    async with Line(api, server) as line:
        error = await line.failure(*before, Fail(500, message=message))

    assert str(error).endswith("Bad header [key]; also [key] and [key]")
    assert "0secret" not in "".join(traceback.format_exception(error))


async def test_check_passes_without_a_model_call(line):
    await line.provider.check("model")

    assert (line.server.seen, line.server.rejected) == ([], [])


async def test_check_names_an_unknown_model(line):
    with pytest.raises(ProviderError, match="unknown model unknown/9"):
        await line.provider.check("unknown/9")


async def test_a_refused_key_fails_a_check_and_a_call(api, server):
    async with Line(api, server, api_key="sk-wrong") as line:
        with pytest.raises(ProviderError, match=r"^the key was refused$"):
            await line.provider.check("model")
        assert str(await line.failure()) == "the key was refused"


def test_a_mangled_key_is_refused_before_it_is_sent(api, server):
    with pytest.raises(ProviderError, match="copy it again"):
        Line(api, server, api_key="sk-abc…")
