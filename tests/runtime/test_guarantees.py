"""What holds in every council, whatever its seats and servers do."""

import asyncio
import itertools
import re

import pytest

from bot.council import engine
from bot.council.display import cards
from bot.council.model.charter import Quote, Upload
from bot.council.model.commands import Act, Post, Withdraw
from bot.council.refusal import Refused
from bot.runtime import opening
from bot.seats import turn
from bot.seats.exchange import OutputCounter
from testkit import scripts as s
from testkit.harness import OPERATOR, closing, harness, until
from testkit.servers.models import Cut, Drop, Endless, Fail, Halves, Say, Usage, Use, Wait

SEATS = ["opus", "gpt", "lab"]


@pytest.fixture
def database_url(sqlite_url):
    return sqlite_url


def sent_to(models, label):
    return [seen for seen in models.seen if f"You are Seat {label}" in seen.system]


# A response is one command.


@pytest.mark.parametrize(
    "then",
    [
        Use("stance", revision=1, position="object", reason="No rollback.", done=True),
        Use("propose", base=1, text="Stay on MySQL.", done=True),
        Use("stance", revision=1, position="object"),
        Use.verbatim("stance", '{"revision": 1, "position": "obj'),
        Cut(Use("stance", revision=1, position="object", reason="No rollback.")),
    ],
    ids=["objects", "proposes", "objects with no reason", "objects in broken JSON", "is cut off"],
)
async def test_an_agreement_that_its_own_response_takes_back_closes_nothing(bot, models, then):
    breath = [[Use("stance", revision=1, position="agree"), then]]

    def script(seen):
        if not s.revision(seen):
            return s.agreeable(seen)
        return breath.pop() if breath and s.label(seen) == "B" else []

    models.script = script
    council = await bot.ask("opus,gpt")
    assert (council.outcome, breath) == (None, [])
    assert getattr(council.stance("B"), "position", None) != "agree"


async def test_an_objection_and_then_an_agreement_closes(bot, models):
    models.script = lambda seen: (
        [s.stance(seen, "object", "Hm."), s.stance(seen)] if s.revision(seen) else s.agreeable(seen)
    )
    assert (await bot.ask("opus,gpt")).outcome.kind == "unanimous"


# Caps.

DEAR = "usd_per_million = { input = 100, output = 0 }"  # About $0.30 a call.


def chatters(*more):
    return lambda seen: [s.finding(seen.sha256, done=False), *more]


@pytest.mark.parametrize(
    "more", [[], [Usage(None)], [Drop()]], ids=["whole calls", "no usage", "broken calls"]
)
@pytest.mark.parametrize("cap", ["council", "scope", "month"])
async def test_a_cap_is_checked_before_every_call(
    variables, config, models, monkeypatch, cap, more
):
    monkeypatch.setattr(turn, "BACK_OFF_SECONDS", [0] * 5)
    config("[scopes.default]\nmonthly_usd = 2" if cap == "scope" else "", seat=DEAR)
    models.script = chatters(*more)
    month = {"COUNCIL_MONTHLY_USD": "2"} if cap == "month" else {}
    async with harness(variables | month) as bot:
        council = await bot.ask("lab,lab,lab", budget="quick" if cap == "council" else "deep")
        spent = (await bot.councils.left_this_month("default")).spent
    assert engine.status(council) == "paused"
    assert re.search(r"next call needs at least \$0\.\d\d", engine.waiting_for(council))
    assert 1 < council.spending.usage.usd <= 2 and len(models.seen) <= 9
    assert (spent, council.spending.usage.calls) == (
        pytest.approx(council.spending.usage.usd),
        len(models.seen),
    )
    assert ("estimated" in cards.card(council).status) == bool(more)


async def test_budget_that_is_added_lets_the_call_start(variables, config, models):
    config(seat="usd_per_million = { input = 1000, output = 0 }")
    models.script = s.agreeable
    async with harness(variables) as bot:
        council = await bot.ask("lab,lab", budget="quick")
        assert (engine.status(council), models.seen) == ("paused", [])
        assert (await bot.act(council, "add_budget", usd="30")).outcome.kind == "unanimous"


async def test_a_request_that_was_turned_away_costs_nothing(variables, config, models):
    config(seat=DEAR)
    models.script = lambda seen: [Fail(401)]
    async with harness(variables) as bot:
        council = await bot.ask("lab,lab")
        assert (await bot.councils.left_this_month("default")).spent == pytest.approx(0)
    assert (council.spending.usage.usd, council.spending.usage.calls) == (0, 2)


# No work without end.


@pytest.mark.parametrize("name", SEATS)
async def test_keep_alives_hold_a_call_for_six_times_the_silence(
    variables, config, models, monkeypatch, name
):
    # On a busy machine any try can meet the silence instead, so they go on until one has not.
    monkeypatch.setattr(turn, "BACK_OFF_SECONDS", [0.3] * 100)
    quick = "silence_seconds = 0.2"
    config(f"[providers.anthropic]\n{quick}\n[providers.openai]\n{quick}", provider=quick)

    def was_held():
        notes = (row.doing for card in bot.board.cards for row in card.rows)
        return any("only keep-alives for 1.2 s" in note for note in notes)

    models.script = lambda seen: (
        [Endless(every=0.02)] if s.label(seen) == "A" and not was_held() else s.agreeable(seen)
    )
    async with harness(variables) as bot:
        assert (await bot.ask(f"{name},{name}")).outcome.kind == "unanimous"
    assert was_held()


@pytest.mark.parametrize("name", SEATS)
@pytest.mark.parametrize("what", ["posts", "words"])
async def test_a_response_without_end_is_cut(bot, models, name, what):
    posts = (s.finding(f"Point {n}.", done=False) for n in itertools.count())
    endless = Endless(posts if what == "posts" else itertools.repeat(Say("word " * 2_000)))
    calls = iter([[endless]])
    models.script = lambda seen: (s.label(seen) == "A" and next(calls, None)) or s.agreeable(seen)
    council = await bot.ask(f"{name},{name}")
    assert (council.outcome.kind, models.rejected) == ("unanimous", [])
    assert "was cut off" in sent_to(models, "A")[1].text
    points = sum(entry.text.startswith("Point") for entry in council.entries.values())
    assert points == (20 if what == "posts" else 0)


async def test_stop_fails_a_working_seat_and_what_it_wrote_is_charged(
    variables, config, models, monkeypatch
):
    tokens_so_far = []
    add = OutputCounter.add

    def add_and_record(output, piece):
        add(output, piece)
        tokens_so_far.append(output.tokens)

    monkeypatch.setattr(OutputCounter, "add", add_and_record)
    config(seat="usd_per_million = { input = 0, output = 1000 }")
    calls = iter([[Say("word " * 400), Wait(asyncio.Event(), drip=0.01)]])
    models.script = lambda seen: (s.label(seen) == "A" and next(calls, None)) or s.agreeable(seen)
    async with harness(variables) as bot:
        council = await bot.open("lab,opus")
        running = asyncio.create_task(bot.run(council))
        await until(lambda: any(message.text == "Opening of B." for message in bot.board.messages))
        await until(lambda: max(tokens_so_far) > 500)
        await until(lambda: bot.board.cards and bot.board.cards[-1].rows[0].actions)
        assert [action.label for action in bot.board.cards[-1].rows[0].actions] == ["Stop"]
        await bot.councils.submit(council.id, Act(OPERATOR, "stop", {"seat": "lab"}))
        council = await running
        assert "operator stopped it" in engine.waiting_for(council)
        assert council.spending.usage.usd > 0.5
        assert (await bot.act(council, "retry", seat="A")).outcome.kind == "unanimous"


# Length.

THREAD = tuple(Quote(source="the thread", text=f"Message {n}. " + "word " * 60) for n in range(350))


@pytest.mark.parametrize("protocol", ["room", "forge", "fanout", "chair", "floor"])
@pytest.mark.parametrize("small", ["false", "true"])
async def test_a_long_thread_fails_no_seat(variables, config, models, protocol, small):
    config('[council]\nchairman = "lab"', seat=f"small = {small}")
    models.script = s.dutiful if small == "false" else lambda seen: [Fail(401)]
    async with harness(variables) as bot:
        council = await bot.ask("lab,lab", protocol=protocol, quotes=THREAD)
    assert max(len(seen.system + seen.text) for seen in models.seen) < 32_000 * 3
    assert "Message 0." in models.seen[0].text and "Message 349." in models.seen[0].text
    if small == "false":
        assert (engine.status(council), council.failures) == ("concluded", {})
        assert re.search(r"A did not read all of \d+ entries", closing(council))
        assert "read" in models.seen[0].tools


async def test_what_was_left_out_can_be_read_a_page_at_a_time(bot, models):
    def script(seen):
        listed = re.search(r"from (\d+) through (\d+)", seen.text)
        if s.label(seen) == "A" and "That is a page" not in seen.text and s.is_blind(seen):
            return [Use("read", entry=listed[1], through=listed[2])]
        return s.agreeable(seen)

    models.script = script
    await bot.ask("lab,opus", quotes=THREAD)
    first, second = sent_to(models, "A")[:2]
    assert "Message 1." not in first.text
    assert all(f"Message {n}." in second.last for n in range(1, 25))


@pytest.mark.parametrize("reads", [False, True])
async def test_a_long_opening_fails_no_seat_and_the_outcome_says_who_read_it(bot, models, reads):
    pages = list(range(8, 0, -1)) if reads else []

    def script(seen):
        if s.label(seen) == "A" and s.is_blind(seen):
            return [s.finding("Start. " + "word " * 17_000)]
        if (part := re.search(r"`read` entry (\d+) for", seen.text)) and pages:
            return [Use("read", entry=part[1], page=pages.pop())]
        return s.agreeable(seen)

    models.script = script
    council = await bot.ask("opus,lab")
    assert council.outcome.kind == "unanimous"
    assert any("Start. word" in seen.text for seen in sent_to(models, "B"))
    assert ("B did not read all of entry" in closing(council)) != reads


async def test_a_long_question_fails_no_seat(variables, config, models):
    config('[council]\nfacilitator = "lab"', seat="context_tokens = 8000")
    models.script, question = s.agreeable, "Which? " + "word " * 7_900
    async with harness(variables) as bot:
        assert not (await bot.ask("lab,lab", question, lock=False)).failures
        council = await bot.ask("lab,lab", question)
    assert "did not read all of its objective" in closing(council)


# What a seat may be sent.


@pytest.mark.parametrize("protocol", ["room", "forge", "fanout", "chair", "floor", "study"])
async def test_what_is_withdrawn_is_never_sent_again(bot, models, protocol):
    bot.board.files["F1"] = b"A withdrawn file."
    council = await bot.open(protocol=protocol, lock=False)
    uploads = (Upload(name="a.txt", source="F1"),)
    await bot.councils.submit(council.id, Post(OPERATOR, "m", "Withdrawn words.", uploads=uploads))
    await bot.councils.submit(council.id, Act(OPERATOR, "lock"))
    gone = asyncio.Event()

    def script(seen):
        wanted = "read" in seen.tools and "page 1" not in seen.text and not gone.is_set()
        return [Wait(gone), *([Use("read", file="a.txt")] if wanted else s.dutiful(seen))]

    models.script = script
    running = asyncio.create_task(bot.run(council))
    await until(lambda: len(models.seen) == len(bot.councils.committer.latest(council).running) > 0)
    await bot.councils.submit(council.id, Withdraw("m"))
    before = len(models.seen)
    gone.set()
    assert not (await running).failures
    assert "Withdrawn words." in models.seen[0].text
    assert len(models.seen) > before
    later = str([seen.body for seen in models.seen[before:]])
    assert "Withdrawn words" not in later and "A withdrawn file" not in later


async def test_a_seat_taken_out_of_its_scope_is_sent_nothing_more(variables, config, models):
    config('[scopes.payments]\nseats = ["lab", "opus", "gpt"]')
    models.script = lambda seen: s.agreeable(seen) if s.is_blind(seen) else []
    async with harness(variables) as bot:
        council = await bot.ask("lab,opus,gpt", scope="payments")
    config('[scopes.payments]\nseats = ["lab", "gpt"]\n[seats.gpt]\nmodel = "gpt-newer"')
    models.seen.clear()
    models.script = s.agreeable
    async with harness(variables) as bot:
        council = await bot.act(await bot.reply(council, "A secret."), "retry", seat="B")
        assert "opus is no longer allowed in the scope payments" in engine.waiting_for(council)
        assert (await bot.act(council, "excuse", seat="B")).outcome.kind == "agreed_with_excused"
    assert {s.label(seen) for seen in models.seen} == {"A", "C"}


@pytest.mark.parametrize("who", ["a small seat", "a seat with nothing to read"])
async def test_a_tool_that_was_not_offered_does_not_run(variables, config, models, who):
    config("[seats.opus]\nsmall = true" if who == "a small seat" else "")

    def script(seen):
        assert "read" not in seen.tools
        return [Fail(401)] if "Refused" in seen.last else [Use("read", entry=2)]

    models.script = script
    evidence = (Quote(source="a", text="b"),)
    protocol, quotes = ("room", evidence) if who == "a small seat" else ("forge", ())
    async with harness(variables) as bot:
        await bot.ask("opus,opus", protocol=protocol, quotes=quotes)
    assert "There is no tool called 'read'" in models.seen[-1].last


@pytest.mark.parametrize("name", SEATS)
@pytest.mark.parametrize(
    "step", [Say, lambda text: Use.verbatim("post", text)], ids=["text", "call"]
)
async def test_a_character_split_between_two_deltas_arrives_whole(bot, models, name, step):
    words = "Go 🚀 now."
    written = words if step is Say else f'{{"kind": "finding", "text": "{words}", "done": true}}'
    models.script = lambda seen: [Halves(step(written))] if s.is_blind(seen) else s.agreeable(seen)
    council = await bot.ask(f"{name},{name}")
    assert council.outcome.kind == "unanimous"
    assert [entry.text for entry in council.entries.values()][:2] == [words, words]


async def test_an_aside_from_a_terminal_or_an_agent_is_refused(bot):
    council = await bot.open()
    for text in ("aside: x", "aside：x", "ａｓｉｄｅ　：x", "**Aside** : x", "@ana aside: x"):
        with pytest.raises(Refused, match="That is an aside"):
            await bot.councils.submit(council.id, opening.local_post(council, text))
    assert (await bot.councils.council(council.id)).seq == council.seq
