"""Councils on Chat Completions servers as they really differ, and the settings for them."""

import json
import sqlite3
from contextlib import closing

import pytest
from PIL import Image

from bot import resources
from bot.config import settings
from bot.config.catalogue import Catalogue, SeatChoice
from bot.council import engine
from bot.council.model.charter import Upload
from bot.council.model.commands import Post
from bot.council.refusal import Refused
from testkit import scripts as s
from testkit.harness import OPERATOR, harness
from testkit.samples import saved
from testkit.servers.models import SERVERS, Fail, Quirks, Say, Think, Usage, Use


@pytest.fixture
def database_url(sqlite_url):
    return sqlite_url


def with_file(bot, name="costs.txt", data=b"Postgres costs 40 a month."):
    bot.board.files[name] = data
    return (Upload(name=name, source=name, size=len(data)),)


def reads_first(seen):
    if "read" in seen.tools and "page 1 of 1" not in seen.text:
        return [Use("read", file="costs.txt")]
    return s.dutiful(seen)


@pytest.mark.parametrize("protocol", ["room", "forge"])
@pytest.mark.parametrize("server", SERVERS)
async def test_every_server_holds_a_council(variables, config, models, server, protocol):
    config('[council]\nchairman = "lab"')
    models.like, models.script = SERVERS[server], reads_first
    async with harness(variables) as bot:
        council = await bot.ask("lab,lab", protocol=protocol, uploads=with_file(bot))

    assert (engine.status(council), council.failures) == ("concluded", {})
    assert {seen.model for seen in models.seen} == {"qwen"}
    assert any("page 1 of 1" in seen.text for seen in models.seen)
    said = "".join(entry.model_dump_json() for entry in council.entries.values())
    assert "private thought" not in said + "".join(seen.text for seen in models.seen)


@pytest.mark.parametrize("server", SERVERS)
async def test_an_answer_with_nothing_to_read_is_got_from_every_server(
    variables, config, models, server
):
    config('[council]\nchairman = "lab"')
    models.like, models.script = SERVERS[server], s.dutiful
    async with harness(variables) as bot:
        council = await bot.ask("lab,lab", protocol="forge")
    assert (council.outcome.kind, council.spending.usage.calls) == ("decision", 11)


@pytest.mark.parametrize("thinking", ["tags", "closing tag", "parts", "field"])
async def test_a_finding_in_plain_text_is_posted_without_its_thinking(bot, models, thinking):
    models.like = Quirks(thinking=thinking)
    models.script = lambda seen: [Say("Use `<think>` tags.")] if s.is_blind(seen) else []
    council = await bot.ask("lab,lab")
    assert {entry.text for entry in council.entries.values()} == {"Use `<think>` tags."}


async def test_the_shape_that_worked_is_remembered(bot, models):
    models.like, models.script = Quirks(tools="refused"), s.agreeable
    await bot.ask("lab,opus")
    await bot.ask("lab,opus")
    assert len(models.rejected) == 1


async def test_a_request_that_no_shape_mends_fails_and_teaches_nothing(bot, models):
    models.script = lambda seen: [Fail(400, message="Not today.")]
    council = await bot.ask("lab,lab")
    assert "Not today." in council.failure("A")
    models.script = s.agreeable
    await bot.act(council, "retry", seat="A")
    assert "tools" in models.seen[-1].body


async def test_a_model_that_moves_by_json_is_offered_legal_moves_and_shown_pictures(
    variables, config, models
):
    config(seat="images = true")
    models.like, models.script = Quirks(tools="refused"), s.agreeable
    async with harness(variables) as bot:
        chart = saved(Image.new("L", (80, 80)).save, format="PNG")
        council = await bot.ask("lab,lab", uploads=with_file(bot, "chart.png", chart))
    assert council.outcome.kind == "unanimous"
    assert models.seen[0].tools == ["post", "read", "calculate"]
    assert {seen.pictures for seen in models.seen} == {1}


async def test_a_broken_move_in_json_is_refused_and_not_posted(bot, models):
    models.like = Quirks(tools="refused")
    models.script = lambda seen: (
        s.agreeable(seen) if "Refused" in seen.text else [Say('{"tool": "post", "argu')]
    )
    council = await bot.ask("lab,lab")
    assert council.outcome.kind == "unanimous"
    assert not any("argu" in entry.text for entry in council.entries.values())


async def test_a_count_that_falls_because_the_layout_changed_is_no_cut(bot, models):
    def script(seen):
        models.like = Quirks(tools="refused")
        return [*s.agreeable(seen), *([] if seen.as_json else [Usage(9_000)])]

    models.script = lambda seen: script(seen) if seen.model == "qwen" else s.agreeable(seen)
    assert (await bot.ask("lab,opus")).outcome.kind == "unanimous"


@pytest.mark.parametrize("name", ["lab", "opus", "gpt"])
async def test_a_small_seat_gets_short_prompts_on_any_server(variables, config, models, name):
    config("[seats.opus]\nsmall = true\n[seats.gpt]\nsmall = true", seat="small = true")
    models.script = lambda seen: [Think(), *small_seat(seen)]

    def small_seat(seen):
        if "stance" in seen.tools:
            return [Use("stance", revision=1, position="agree", done=True)]
        if "propose" in seen.tools:
            return [Use("propose", base=0, text="Postgres.", agree=True, done=True)]
        return [s.finding(f"Opening {seen.sha256}")]

    async with harness(variables) as bot:
        council = await bot.ask(f"{name},{name}")
    assert (council.outcome.kind, models.rejected) == ("unanimous", [])
    assert max(len(seen.system) for seen in models.seen) < 1_000
    assert models.seen[0].tools == ["post"]


async def test_what_suits_the_server_can_be_mended_before_a_retry(variables, config, models):
    models.like, models.script = Quirks(window=1_000, cuts_prompts=True), s.agreeable
    async with harness(variables) as bot:
        council = await bot.ask("lab,lab")
    assert "cut the prompt" in council.failure("B")
    config(seat="small = true")
    models.script = lambda seen: [s.finding(seen.sha256)] if len(seen.messages) < 3 else []
    async with harness(variables) as bot:
        council = await bot.act(council, "retry", seat="B")
    assert "B" in council.rules.opened_seats and not council.failure("B")


@pytest.mark.parametrize("name", ["lab", "opus", "gpt"])
@pytest.mark.parametrize("ids", ["same", "none"])
async def test_two_calls_with_one_id_or_none_both_count(bot, models, name, ids):
    def script(seen):
        if not s.is_blind(seen):
            return s.agreeable(seen)
        return [s.finding(f"One of {s.label(seen)}.", done=False), s.finding("Two.")]

    models.like, models.script = Quirks(call_ids=ids), script
    council = await bot.ask(f"{name},{name}")
    assert (council.outcome.kind, models.rejected) == ("unanimous", [])
    own = [entry.text for entry in council.entries.values() if entry.author == "B"]
    assert own == ["One of B.", "Two."]


async def test_a_conversation_is_rebuilt_when_its_system_prompt_has_changed(
    bot, models, monkeypatch
):
    models.script = lambda seen: [Think(), s.finding(seen.sha256)] if s.is_blind(seen) else []
    council = await bot.ask("opus,sonnet")
    template = resources.templates().get_template("room/system.md")
    render = template.render
    monkeypatch.setattr(template, "render", lambda facts: f"{render(facts)} New advice.")
    models.script = lambda seen: [Think(), *s.agreeable(seen)]
    council = await bot.reply(council, "Go on.")
    assert (council.outcome.kind, models.rejected) == ("unanimous", [])


async def test_a_conversation_is_rebuilt_when_a_first_file_adds_read(bot, models):
    models.script = lambda seen: [Think(), *s.dutiful(seen)]
    council = await bot.ask("opus,sonnet", lock=False)
    await bot.councils.submit(council.id, Post(OPERATOR, "key", "Costs.", uploads=with_file(bot)))
    council = await bot.run(council)
    assert (council.failures, models.rejected) == ({}, [])
    assert (models.seen[0].tools, models.seen[-1].tools) == ([], ["read"])


@pytest.mark.parametrize("name", ["lab", "opus", "gpt"])
async def test_headers_and_extra_parameters_are_sent_and_never_stored(
    variables, config, models, tmp_path, name
):
    own = 'extra_body = { top_k = 20, options = { seed = "extra-value" } }'
    headers = 'headers_env = { "X-Team" = "LAB_TEAM" }'
    config(
        f"[seats.opus]\n{own}\n[seats.gpt]\n{own}\n"
        f"[providers.anthropic]\n{headers}\n[providers.openai]\n{headers}\n"
        f"[providers.lab.headers_env]\nX-Team = 'LAB_TEAM'",
        seat=own,
    )
    models.script, models.extra = s.agreeable, {"top_k", "options"}
    models.headers = {"x-team": "team-secret"}
    async with harness(variables | {"LAB_TEAM": "team-secret"}) as bot:
        assert (await bot.ask(f"{name},{name}")).outcome.kind == "unanimous"
    wanted = json.dumps({"options": {"seed": "extra-value"}, "top_k": 20})
    assert {json.dumps(seen.extra, sort_keys=True) for seen in models.seen} == {wanted}

    async with harness(variables | {"LAB_TEAM": "wrong-secret"}) as bot:
        assert "LAB_TEAM" in (await bot.ask(f"{name},{name}")).failure("A")
    with closing(sqlite3.connect(tmp_path / "council.db")) as db:
        stored = "\n".join(db.iterdump())
    assert "-secret" not in stored and "extra-value" not in stored

    async with harness(variables) as bot:
        with pytest.raises(Refused, match="LAB_TEAM is not set"):
            await bot.open(f"{name},{name}")


def test_extra_parameters_cannot_replace_what_is_sent(variables, config):
    config(seat='extra_body = { model = "other" }')
    with pytest.raises(Refused, match=r"seats\.lab\.extra_body sets model"):
        settings.load(variables)


@pytest.mark.parametrize(
    ("name", "toml", "efforts"),
    [
        ("opus", "", "low medium high xhigh max"),
        ("opus", 'model = "claude-opus-4-6"', "low medium high max"),
        ("gpt", 'model = "gpt-5-mini"', "minimal low medium high"),
        ("gpt", 'model = "gpt-5.1"', "none low medium high"),
        ("gpt", 'model = "gpt-4.1"', ""),
        ("local", "", ""),
        ("lab", "", ""),
        ("gpt", 'efforts = ["low", "max"]', "low max"),
    ],
)
def test_a_seat_takes_only_its_models_efforts(variables, config, name, toml, efforts):
    config(f"[seats.{name}]\n{toml}" if toml else "")
    catalogue = Catalogue(settings.load(variables))
    assert catalogue.efforts(name) == tuple(efforts.split())
    with pytest.raises(Refused, match="takes no effort"):
        catalogue.seat(SeatChoice(name=name, effort="none" if "minimal" in efforts else "minimal"))
