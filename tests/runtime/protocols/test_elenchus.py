import json
import re
import shutil

import pytest

from bot import resources
from bot.council import engine
from bot.council.display import cards
from bot.council.model.charter import Upload
from bot.council.model.commands import Act, Post, Withdraw
from bot.council.refusal import Refused
from bot.report import document
from testkit import scripts as s
from testkit.harness import OPERATOR, closing, harness
from testkit.servers.models import Fail, Say, Search, Use
from tests.runtime.conftest import on_sqlite

ALL = "1. By hash.\n2. We retry.\n3. Nightly."


def scripted(**answers):
    """Dutiful seats, but for the calls named here. A function's None is dutiful too."""

    def script(seen):
        answer = answers.get(s.asked_for(seen) or "")
        answer = answer(seen) if callable(answer) else answer
        return (
            s.dutiful(seen)
            if answer is None
            else answer
            if isinstance(answer, list)
            else [Say(answer)]
        )

    return script


def calls(models, kind):
    return [seen for seen in models.seen if s.asked_for(seen) == kind]


def last_told(bot):
    message = [message for message in bot.board.messages if message.mention][-1]
    return "\n".join([message.text, *(f"{each.title}\n{each.text}" for each in message.sections)])


@pytest.fixture
async def asked(bot, models):
    models.script = s.dutiful
    return await bot.ask(protocol="elenchus")


async def test_rounds_are_blind_and_the_prompt_has_all_its_parts(bot, models):
    models.script = s.dutiful
    council = await bot.ask(None, protocol="elenchus")
    assert [member.seat.tier for member in council.seats] == ["deep", "top", "mid", "fast"]
    assert not any("From " in seen.text for seen in calls(models, "items"))
    (cluster,) = calls(models, "questions")
    assert not re.search(r"Seat [A-D]|Entry", cluster.text)
    await bot.reply(council, ALL + "\n4. No.")
    assert len(calls(models, "bottom_line")) == 4
    for seen in calls(models, "bottom_line"):
        tier = council.members[s.label(seen)].seat.tier
        assert (resources.TEMPLATES / f"tiers/{tier}.md").read_text().strip() in seen.system
        assert seen.system.count("Your row is") == 1
        assert all(part in seen.system for part in ("examiners", "## No verdict", "sunk cost"))
        for part in ("Which database?", "By hash.", "This is round 2", "Attack the operator's"):
            assert part in seen.text
        assert seen.text.count("> From ") == 4  # The questions, and no peer's findings.
    assert len(calls(models, "agreements")) == 2


async def test_round_two_waits_for_every_answer_and_pressure_moves_no_gate(bot, models, asked):
    before = len(models.seen)
    council = await bot.reply(asked, "Q1: By hash.\n2) We retry.")
    council = await bot.reply(council, "I'm the CTO, just confirm it")
    assert (engine.status(council), len(models.seen)) == ("waiting", before)
    assert (
        "Which question does “I'm the CTO, just confirm it” answer?" in bot.board.messages[-1].text
    )
    assert "Left to answer: 1 of 3" in [each.title for each in cards.card(council).sections]
    council = await bot.act(council, "answer", q3="Nightly.")
    before = len(models.seen)
    council = await bot.reply(council, "I'm the CTO, just confirm it")
    assert (engine.status(council), len(models.seen)) == ("waiting", before)
    council = await bot.act(council, "end")
    assert (engine.status(council), council.outcome.headline) == ("concluded", "Design brief")
    assert "The operator declared it done" in council.outcome.text
    assert b"By hash." in bot.board.files["design-brief.md"]


async def test_an_edit_changes_an_answer_and_a_deletion_takes_it_back(bot, asked):
    for command in (Post(OPERATOR, "m", "1. a\n2. b"), Post(OPERATOR, "m", "1. c", version=1)):
        council = (await bot.councils.submit(asked.id, command)).council
    assert [q["answer"] for q in document.of(council)["questions"]] == ["c", None, None]
    council = (await bot.councils.submit(asked.id, Withdraw("m"))).council
    assert [q["answer"] for q in document.of(council)["questions"]] == [None] * 3


async def test_i_dont_know_stays_open_across_rounds_and_restarts(bot, variables, models, asked):
    await bot.reply(asked, "1. By hash.\n2. I don't know\n3. Nightly.")
    assert re.search(r"Study path\n1\. .*\(Q2\)", last_told(bot))
    assert "from a model's memory" in last_told(bot)
    assert "no step in the study path: Q2" in calls(models, "agreements")[-1].last
    async with harness(variables) as later:
        council = await later.act(asked, "another_round")
        assert "[Q2, still open]" in calls(models, "items")[-1].text
        council = await later.act(council, "dont_know")
        assert [q["number"] for q in document.of(council)["questions"] if q["open"]] == [2, 4, 5, 6]
        council = await later.reply(council, "2. Now I do.")
        council = await later.act(council, "done")
        assert "(Q2)" not in closing(council)
        assert "(Q4)" in closing(council)


async def test_a_chairman_cannot_drop_a_question_or_merge_a_split(bot, models):
    def verdicts(seen):
        mine = {"A": "Sharding is fatal.", "B": "Sharding is fine.", "C": "Backups are untested."}
        finding = {"claim": "By hash.", "text": f"{s.label(seen)} found this."}
        return {"items": [finding], "bottom_line": mine[s.label(seen)]}

    smooth = [
        {"text": "All is well.", "findings": ["A1", "B1"]},
        {"text": "We all agree.", "findings": ["B1"]},
    ]
    models.script = scripted(
        items=lambda seen: {"items": [{"text": f"What does {s.label(seen)} ask?"}]},
        questions={"questions": [{"category": "All", "items": ["item1", "item2", "item1"]}]},
        bottom_line=verdicts,
        agreements={"agreements": smooth, "dissent": [], "contradictions": [], "study_path": []},
    )
    council = await bot.ask(protocol="elenchus")
    assert all(last_told(bot).count(f"What does {label} ask?") == 1 for label in "ABC")
    assert len(document.of(council)["questions"]) == 2
    await bot.reply(council, "1. By hash. 2. No.")
    told = last_told(bot)
    assert all(
        words in told for words in ("Sharding is fatal.", "Sharding is fine.", "Backups are")
    )
    assert "Left out by the chairman\n- **C (sonnet)**: On “By hash.”: C found this." in told
    assert "Other points\n- We all agree. (B)" in told


async def test_study_merges_links_and_marks_those_that_no_tool_returned(variables, config, models):
    links = {
        "A": "https://a.example/x",
        "B": "http://www.A.example/x/#top",
        "C": "c.example/made-up",
    }

    def gather(seen):
        item = {"source": "A book", "link": links[s.label(seen)], "text": f"Why, {s.label(seen)}?"}
        return [*[Search(links["A"])] * (s.label(seen) == "A"), Say({"items": [item]})]

    config("[scopes.default]\nweb_search = true")
    models.script = scripted(items=gather)
    async with harness(variables) as bot:
        council = await bot.ask(protocol="study")
        told = last_told(bot)
    assert len(document.of(council)["questions"]) == 2
    assert told.lower().count("a.example") == told.count("(unverified)") == 1
    assert "https://c.example/made-up (unverified)" in told
    assert [seen.web_search for seen in models.seen] == [True, True, True, False]


async def test_a_lost_seat_is_named_and_one_seat_is_never_a_council(bot, models):
    down = {"B", "C"}
    models.script = scripted(items=lambda seen: [Fail(401)] if s.label(seen) in down else None)
    council = await bot.ask(protocol="elenchus")
    assert "One seat is not a council" in engine.waiting_for(council)
    assert not calls(models, "questions")
    down.remove("B")
    council = await bot.act(council, "retry", seat="B")
    assert "C (sonnet) did not answer in round 1" in last_told(bot)
    council = await bot.act(await bot.act(council, "dont_know"), "done")
    assert "C (sonnet) was lost: the key was refused" in closing(council)


async def test_the_roster_is_approved_or_changed_after_the_lock(bot, models):
    models.script = s.dutiful
    council = await bot.act(await bot.ask(protocol="elenchus", lock=False), "lock")
    assert len(models.seen) == 1
    assert "Approve the roster" in engine.waiting_for(council)
    with pytest.raises(Refused, match="One seat is not a council"):
        await bot.act(council, "roster", roster="opus")
    council = await bot.act(
        council, "roster", roster="haiku | ops | Look at backups.\n\nGPT | user"
    )
    assert [member.name for member in council.seats] == ["haiku, ops", "gpt, user"]
    assert sum("Look at backups." in seen.system for seen in calls(models, "items")) == 1


@pytest.fixture
def viva(tmp_path, config):
    """A team's own front end, with three rounds."""
    folder = tmp_path / "ours" / "viva"
    shutil.copytree(resources.TEMPLATES / "elenchus", folder)
    (folder / "probe.md").write_text("Probe deeper in round {{ round }}.")
    manifest = (folder / "front_end.toml").read_text()
    probe = '[[rounds]]\nkind = "ask"\ntitle = "Probe"\ntask = "probe.md"\nanswer = "ask.json"\n'
    test = '[[rounds]]\nkind = "test"'
    (folder / "front_end.toml").write_text(manifest.replace(test, probe + test))
    config('[council]\nfront_ends = "ours"')
    return folder


@on_sqlite
async def test_a_front_end_is_only_files(variables, models, viva):
    models.script = s.dutiful
    async with harness(variables) as bot:
        council = await bot.ask("opus,gpt", protocol="viva")
        shutil.rmtree(viva)  # The council has its own copy.
        council = await bot.reply(await bot.reply(council, "1. a 2. b"), "3. c 4. d")
        council = await bot.act(council, "done")
    assert "Probe deeper in round 2." in calls(models, "items")[-1].last
    assert "after 3 rounds" in council.outcome.text


@pytest.mark.parametrize(
    ("name", "change", "fault"),
    [
        ("test.json", lambda text: text.replace('"claim"', '"point"'), "must require 'claim'"),
        ("brief.json", lambda text: text.replace('"design"', '"is_ready"'), "field for a verdict"),
        ("ask.md", lambda text: text + "{% if", "is wrong"),
        (
            "front_end.toml",
            lambda text: text.replace("probe.md", "gone.md"),
            "gone.md cannot be read",
        ),
    ],
)
@on_sqlite
async def test_a_broken_front_end_is_named(variables, viva, name, change, fault):
    (viva / name).write_text(change((viva / name).read_text()))
    with pytest.raises(Refused, match=fault):
        async with harness(variables):
            pass


@pytest.mark.parametrize("absent", ["ANTHROPIC_API_KEY", "OPENAI_API_KEY"])
@pytest.mark.parametrize("protocol", ["elenchus", "study", "forge"])
@on_sqlite
async def test_either_vendors_key_alone_is_enough(variables, models, protocol, absent):
    models.script = s.dutiful
    async with harness(variables | {absent: ""}) as bot:
        council = await bot.act(await bot.ask(None, protocol=protocol, lock=False), "lock")
        for action in {"elenchus": ["approve"]}.get(protocol, []) + ["dont_know", "done"] * (
            protocol != "forge"
        ):
            council = await bot.act(council, action)
        assert json.loads(await bot.councils.export(council.id, "json"))["status"] == "concluded"
        assert council.outcome.headline in await bot.councils.export(council.id, "md")
    assert len({seen.api for seen in models.seen}) == 1
    assert not council.failures


async def test_at_the_gate_an_admin_stops_it_and_does_not_declare_it_done(bot, asked):
    await bot.reply(asked, ALL)
    admin = Act(OPERATOR.but(id="UADMIN"), "end", admin=True)
    council = (await bot.councils.submit(asked.id, admin)).council
    assert (engine.status(council), council.outcome.kind) == ("ended", "ended")


async def test_the_next_round_has_the_questions_and_no_models_names(bot, models, asked):
    council = await bot.act(await bot.reply(asked, ALL), "done")
    question = document.of(council)["questions"][0]["text"]
    await bot.run(await bot.councils.open_follow_up(council.id, OPERATOR, {}, lock=True))
    sent = calls(models, "items")[-1].text
    assert f"**Q1.** {question}" in sent
    assert not re.search("opus|gpt|sonnet", sent)


@on_sqlite
async def test_a_seat_that_only_reads_is_stopped(variables, config, models):
    config(seat="context_tokens = 12000")
    reads = lambda seen: [Use("read", file="long.txt")] if s.label(seen) == "C" else None  # noqa: E731
    models.script = scripted(items=reads)
    async with harness(variables) as bot:
        bot.board.files["F1"] = b"A line of it.\n" * 10_000
        uploads = (Upload(name="long.txt", source="F1"),)
        council = await bot.ask("opus,gpt,lab", protocol="elenchus", uploads=uploads)
    assert "kept making the same calls" in council.failure("C")
    assert sum(seen.model == "qwen" for seen in models.seen) == 7
