import asyncio
import json

import pytest

from bot.council import engine
from bot.council.model import events as ev
from bot.store import log
from testkit import scripts as s
from testkit.harness import closing, harness, until
from testkit.servers.models import Cut, Decline, Drop, Fail, Say, Think, Usage, Use, Wait
from tests.runtime.conftest import on_sqlite

ALL_APIS = "opus,gpt,lab"


def first_call(label, *steps):
    """Agreeable seats, but for this seat's first call."""
    used = []

    def script(seen):
        if s.label(seen) == label and not used:
            used.append(True)
            return list(steps)
        return s.agreeable(seen)

    return script


def texts(council):
    return [entry.text for entry in council.entries.values()]


def last_sent(models, label):
    return [seen for seen in models.seen if s.label(seen) == label][-1].text


@pytest.mark.parametrize("label", "ABC")
async def test_a_post_is_shown_while_its_response_still_streams(bot, models, label):
    shown = asyncio.Event()
    early = [s.finding("Early.", done=False), s.finding("Next.", done=False)]
    models.script = first_call(label, *early, Wait(shown), s.finding("Late."))
    running = asyncio.create_task(bot.ask(ALL_APIS))
    await until(lambda: any(message.text == "Early." for message in bot.board.messages))
    assert not running.done()
    shown.set()
    assert (await running).outcome


async def test_each_call_records_what_it_carried_and_an_idle_council_makes_none(bot, models):
    models.script = lambda seen: s.agreeable(seen) if s.is_blind(seen) else []
    council = await bot.ask(ALL_APIS)
    assert engine.status(council) == "waiting"
    stored = await bot.councils.database.read(log.tail, council.id)
    calls = [each.event.call for each in stored if isinstance(each.event, ev.CallMade)]
    assert len({call.request_sha256 for call in calls}) == len(calls) == len(models.seen)
    assert all(call.response_id and call.input_tokens for call in calls)
    assert sorted(seq for call in calls for seq in call.carried) == sorted([*council.entries] * 2)
    await bot.run(council)
    assert len(models.seen) == len(calls)


async def test_plain_text_is_a_finding_and_a_refusal_comes_back(bot, models):
    models.script = first_call("B", Use.verbatim("stance", "{not json"), Use("vote"))
    await bot.ask()
    assert "must be one JSON object" in last_sent(models, "B")
    assert "no tool called 'vote'" in last_sent(models, "B")
    models.script = first_call("B", Say("Just words."))
    council = await bot.ask()
    assert [e.kind for e in council.entries.values() if e.text == "Just words."] == ["finding"]


async def test_after_twelve_calls_a_seat_goes_on_in_a_new_turn(bot, models):
    def script(seen):
        if s.label(seen) == "A" and seen.text.count("Posted as") < 13:
            return [s.finding(f"Point {len(seen.messages)}.", done=False)]
        return s.agreeable(seen)

    models.script = script
    council = await bot.ask()
    stored = await bot.councils.database.read(log.tail, council.id)
    endings = [each.event for each in stored if isinstance(each.event, ev.TurnEnded)]
    assert [end.conversation for end in endings if end.how == "unfinished"] == ["A"]
    assert council.outcome


@pytest.mark.parametrize("label", "ABC")
@pytest.mark.parametrize("fault", [Fail(529), Drop()], ids=["error", "drop"])
@on_sqlite
async def test_a_stream_that_breaks_is_tried_again_and_nothing_is_said_twice(
    bot, models, label, fault
):
    opening = s.finding(f"Opening of {label}.", done=False)
    calls = iter(
        [[Think("Hm."), opening, Use("read", entry=1), fault], [s.finding(f"Opening of {label}.")]]
    )
    models.script = lambda seen: (s.label(seen) == label and next(calls, None)) or s.agreeable(seen)
    council = await bot.ask(ALL_APIS)
    assert council.outcome.kind == "unanimous"
    assert texts(council).count(f"Opening of {label}.") == 1
    assert "(your seat; already posted)" in last_sent(models, label)
    assert not models.rejected


async def test_overload_is_retried_and_the_card_says_so(bot, models):
    models.script = first_call("B", Fail(429, retry_after=0.1))
    assert (await bot.ask()).outcome
    assert any("trying again" in row.doing for card in bot.board.cards for row in card.rows)


@on_sqlite
async def test_silence_is_a_fault_and_slowness_is_not(variables, config, models):
    config("[providers.anthropic]\nsilence_seconds = 0.5")
    silent, slow = iter([[Wait(asyncio.Event())]]), [Wait(1.5, drip=0.05), s.finding("Slowly.")]
    # A busy machine can make a slow try silent too, so it is slow until it has opened.
    models.script = lambda seen: (
        next(silent, slow) if s.label(seen) == "A" and s.is_blind(seen) else s.agreeable(seen)
    )
    async with harness(variables) as bot:
        assert "Slowly." in texts(await bot.ask("opus,gpt"))


@pytest.mark.parametrize(
    ("step", "reason"), [(Fail(401), "the key was refused"), (Decline(), "declined")]
)
async def test_a_final_fault_fails_the_seat_at_once_and_retry_wakes_it(bot, models, step, reason):
    models.script = first_call("B", step)
    council = await bot.ask()
    assert reason in engine.waiting_for(council)
    assert sum(s.label(seen) == "B" for seen in models.seen) == 1
    assert (await bot.act(council, "retry", seat="gpt")).outcome.kind == "unanimous"


@pytest.mark.parametrize("label", "ABC")
@on_sqlite
async def test_a_cut_off_call_is_never_run(bot, models, label):
    models.script = first_call(label, Cut(during=s.finding("Half of this.")))
    council = await bot.ask(ALL_APIS)
    assert not any(text.startswith("Ha") for text in texts(council))
    assert "was cut off" in last_sent(models, label)
    assert council.outcome


@pytest.mark.parametrize("counts", [[50], [4_096, 4_096]], ids=["too few", "not growing"])
async def test_an_agreement_from_a_silently_cut_prompt_does_not_count(bot, models, counts):
    def script(seen):
        steps = s.agreeable(seen)
        lies = s.label(seen) == "B" and (len(counts) == 2 or not s.is_blind(seen))
        return [*steps, Usage(input=counts[0])] if lies else steps

    models.script = script
    council = await bot.ask("opus,lab")
    assert "cut the prompt short" in council.failure("B")
    assert not council.outcome
    assert council.stance("B") is None


async def test_with_no_usage_delivery_is_unconfirmed_and_the_price_unknown(bot, models):
    models.script = lambda seen: [*s.agreeable(seen), *[Usage(None)] * (seen.model == "qwen")]
    council = await bot.ask("lab,lab")
    assert "Delivery is unconfirmed" in closing(council)
    assert "price unknown" in closing(council)
    assert json.loads(await bot.councils.export(council.id, "json"))["usage"]["usd"] is None


def talkative(rounds):
    def script(seen):
        if s.label(seen) == "A" and not s.is_blind(seen) and (left := next(rounds, None)):
            return [s.finding(f"Point {left}. " + "word " * 400, notify=["B"])]
        if s.label(seen) == "B" and "Point" in seen.last and "Point 1." not in seen.last:
            return [s.finding(f"Go on, {seen.sha256[:8]}.", notify=["A"])]
        return s.agreeable(seen)

    return script


@pytest.mark.parametrize("seats", ["opus,gpt", "lab,lab"])
async def test_each_request_starts_with_the_last_so_that_it_can_be_cached(
    variables, config, models, seats
):
    config(seat="context_tokens = 200000")  # A record that is long for the window brings `read`.
    models.script = talkative(iter(range(8, 0, -1)))
    async with harness(variables) as bot:
        assert (await bot.ask(seats, budget="deep")).outcome
    for label in "AB":
        requests = [seen for seen in models.seen if s.label(seen) == label]
        assert len(requests) > 8
        for earlier, later in zip(requests, requests[1:], strict=False):  # noqa: RUF007
            assert (earlier.system, earlier.body["tools"]) == (later.system, later.body["tools"])
            assert later.messages[: len(earlier.messages)] == earlier.messages


async def test_near_its_limit_a_conversation_is_rebuilt_with_what_matters(
    variables, config, models
):
    config(seat="context_tokens = 8000")
    models.script = talkative(iter(range(16, 0, -1)))
    async with harness(variables) as bot:
        council = await bot.reply(
            await bot.open("opus,lab", budget="deep"), "Friday at the latest."
        )
    assert council.outcome
    requests = [seen for seen in models.seen if s.label(seen) == "B"]
    rebuilt = [seen.text for seen in requests if "no room for" in seen.last]
    assert rebuilt
    for text in rebuilt:
        assert all(part in text for part in ("Which database?", "Friday", "Opening of A."))
    assert max(len(seen.system + seen.text) for seen in requests) < 8_000 * 3


async def test_a_provider_that_says_too_long_gets_a_shorter_conversation(bot, models):
    calls = iter([None, [Fail.too_long()]])
    models.script = lambda seen: (s.label(seen) == "B" and next(calls, None)) or s.agreeable(seen)
    assert (await bot.ask("opus,gpt")).outcome
    assert [seen.text == seen.last for seen in models.seen if s.label(seen) == "B"][:3] == [
        True,
        False,
        True,
    ]


async def test_max_concurrent_holds(variables, config, models):
    config("[providers.anthropic]\nmax_concurrent = 1")
    inside = []

    async def script(seen):
        inside.append(seen)
        await asyncio.sleep(0.02)
        assert inside == [seen]
        inside.clear()
        return s.agreeable(seen)

    models.script = script
    async with harness(variables) as bot:
        assert (await bot.ask("opus,sonnet,haiku")).outcome


async def test_no_key_reaches_a_prompt_or_the_database(bot, models):
    models.script = first_call("B", Fail(401))
    council = await bot.ask()
    stored = await bot.councils.database.read(log.tail, council.id)
    assert models.key not in repr(stored) + repr([seen.body for seen in models.seen])
