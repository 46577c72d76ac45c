"""What all three remote providers do alike. The server rejects what the real APIs would."""

import asyncio
import json

import pytest

from bot.seats.exchange import Picture, Reply, Sent, ToolCall, ToolResult
from testkit.servers.models import Cut, Decline, Say, Think, Usage, Use, Wait
from tests.providers.line import request

FINDING = Use("post", kind="finding", text="Replication lag is 40 s at the nightly peak. ✓")


async def test_a_response_carries_its_text_calls_and_proof(line):
    response = await line.call(Think(), Say("Here is what I found, at some length."), FINDING)

    assert response.reply.text == "Here is what I found, at some length."
    assert [(call.name, call.arguments) for call in line.heard] == [("post", FINDING.arguments)]
    assert list(response.reply.calls) == line.heard
    assert (response.stop, response.request_sha256) == ("end", line.seen.sha256)
    assert response.id
    assert (line.seen.system, line.seen.tools) == ("Advise the team.", ["post"])


async def test_a_call_is_handed_over_while_the_stream_is_still_open(line):
    handed_over = asyncio.Event()

    async def on_call(call):
        handed_over.set()

    response = await line.call(FINDING, Wait(handed_over), Say("And more."), on_call=on_call)

    assert response.reply.text == "And more."


async def test_each_request_begins_with_the_one_before(line):
    await line.call(Think(), FINDING, Think(), Say("Also:"), FINDING, effort="high")
    await line.go_on(Say("That is all."), text="", effort="high")
    line.messages.append(Sent(text="An operator replied."))
    await line.call(effort="high")
    line.messages += [Sent(text="One."), Sent(text="Two.")]
    await line.call(Say("Done."), effort="high")

    for before, after in zip(line.server.seen, line.server.seen[1:], strict=False):
        assert after.messages[: len(before.messages)] == before.messages
        history = {"messages": None, "input": None}
        assert after.body | history == before.body | history
    assert line.seen.last == "One.\nTwo."


async def test_a_stored_conversation_gives_the_same_bytes(line):
    await line.call(Think(), FINDING)
    await line.go_on()
    line.messages = [m.model_validate_json(m.model_dump_json()) for m in line.messages[:-1]]

    await line.call()

    assert line.seen.sha256 == line.server.seen[-2].sha256


async def test_input_tokens_include_those_read_from_the_cache(line):
    first = await line.call(Say("Yes."))
    second = await line.go_on(Say("Still yes."), Usage(5000))

    assert (second.tokens.input, second.tokens.cache_read) == (5000, first.tokens.input)
    assert second.tokens.output > 0


async def test_absent_usage_is_not_zero(line):
    assert (await line.call(Say("Yes."), Usage(None))).tokens is None


async def test_a_cut_off_call_is_neither_run_nor_kept(line):
    response = await line.call(FINDING, Think(), Cut(Use("post", kind="finding", text="x" * 99)))

    assert response.stop == "cut"
    assert [call.arguments for call in line.heard] == [FINDING.arguments]
    assert list(response.reply.calls) == line.heard
    assert (await line.go_on(Say("Shorter."))).stop == "end"


async def test_a_call_cut_before_its_arguments_is_not_taken_for_one_without_any(line):
    response = await line.call(Cut(Use.verbatim("post", "")))

    assert (line.heard, response.reply.calls) == ([], ())


@pytest.mark.parametrize(
    "steps",
    [[], [Say("")], [Say(" \n")], [Think()], [Cut(Think())], [Cut(Say("Half of it"))], [Decline()]],
    ids=["nothing", "empty", "blank", "thinking", "cut thinking", "cut text", "declined"],
)
async def test_a_reply_with_little_in_it_can_be_sent_back(line, steps):
    await line.call(*steps)

    assert (await line.go_on(Say("Better."), text="")).reply.text == "Better."


async def test_a_refusal_is_a_response_with_a_cost(line):
    response = await line.call(Decline())

    assert response.stop == "declined"
    assert response.tokens.input > 0


@pytest.mark.parametrize("arguments", ['{"text": "unclosed', "[1]", '{"revision":  "1"}', "{}"])
async def test_arguments_pass_through_as_written_and_can_be_sent_back(line, arguments):
    response = await line.call(Use.verbatim("post", arguments), FINDING)

    assert sorted(call.arguments for call in line.heard) == sorted([arguments, FINDING.arguments])
    assert list(response.reply.calls) == line.heard
    assert (await line.go_on()).stop == "end"


async def test_a_reply_that_no_provider_wrote_is_translated(line):
    call = ToolCall(id="call_1", name="post", arguments=FINDING.arguments)
    refusal = ToolResult(call_id="call_1", text="", refused=True)
    line.messages += [Reply(text="Earlier.", calls=[call]), Sent(results=[refusal], text="Again.")]

    await line.call()

    assert "Earlier." in json.dumps(line.seen.messages)
    assert "Replication lag" in json.dumps(line.seen.messages)


async def test_pictures_and_scans_are_sent(line):
    chart = Picture(name="chart.png", media_type="image/png", sha256="a")
    scan = Picture(name="scan.pdf", media_type="application/pdf", sha256="b")
    line.messages = [Sent(text="See these.", pictures=[chart, scan]), Sent(pictures=[chart])]

    await line.call(pictures={"a": b"\x89PNG", "b": b"%PDF"})

    assert (line.seen.pictures, line.seen.text) == (3, "See these.")


async def test_half_a_surrogate_pair_does_not_spoil_the_request(line):
    await line.call(system="Broken \ud83d text", tools=[], cache_key="k" * 100)

    assert line.seen.system == "Broken ? text"


async def test_an_error_in_on_call_is_not_blamed_on_the_provider(line):
    async def on_call(call):
        raise KeyError("ours")

    with pytest.raises(KeyError, match="ours"):
        await line.call(FINDING, Wait(asyncio.Event()), on_call=on_call)


async def test_cancelling_a_call_hangs_up(line):
    started, hung_up = asyncio.Event(), asyncio.Event()

    async def script(seen):
        started.set()
        try:
            await asyncio.Event().wait()
        finally:
            hung_up.set()

    line.server.script = script
    call = asyncio.create_task(line.provider.call(request(*line.messages), line.on_call))
    await started.wait()
    call.cancel()

    await asyncio.wait_for(hung_up.wait(), 30)
    assert call.cancelled()


async def test_hundreds_of_streams_are_open_at_once(line):
    streams, all_open = 300, asyncio.Event()

    def script(seen):
        if len(line.server.seen) == streams:
            all_open.set()
        return [Say(seen.last), Wait(all_open)]

    line.server.script = script
    asked = [request(Sent(text=str(number))) for number in range(streams)]
    responses = await asyncio.gather(*(line.provider.call(one, line.on_call) for one in asked))

    assert [response.reply.text for response in responses] == [str(n) for n in range(streams)]
