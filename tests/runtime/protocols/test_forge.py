import asyncio
import json
import re
from pathlib import Path

import jsonschema
import pytest

from bot.council import engine
from bot.council.display import cards
from bot.council.model.commands import Move, Post
from bot.council.protocols.forge import record
from bot.council.protocols.forge.panel import ROLES, scrubbed
from bot.council.refusal import Refused
from bot.report import document
from testkit import scripts as s
from testkit.harness import OPERATOR, closing, until
from testkit.servers.models import Fail, Say, Wait
from tests.rules.table import Table, seat
from tests.runtime.conftest import on_sqlite
from tests.runtime.protocols.test_elenchus import calls, scripted

SCHEMA = Path(__file__).parents[3] / "docs" / "forge-record.schema.json"


def role(seen):
    return next(name for name in ROLES if name in seen.system)


def advice(seen):
    boast = f"As the {role(seen)}, I, {seen.model} (Claude, or GPT-6 from OpenAI), advise it."
    plan = f"Take plan {ROLES.index(role(seen))}."
    return {
        "recommendation": plan,
        "reasons": [boast],
        "risks": [],
        "what_would_change_my_mind": "",
    }


def reviewer_of(seen):
    """The one whose plan is missing."""
    return next(name for n, name in enumerate(ROLES) if f"Take plan {n}." not in seen.text)


async def test_advice_is_blind_review_is_anonymous_and_the_record_adds_up(bot, models):
    models.script = scripted(recommendation=advice)
    council = await bot.ask(protocol="forge")
    assert len(models.seen) == 11
    assert sorted(map(role, calls(models, "recommendation"))) == sorted(ROLES)
    assert not any("Take plan" in seen.text for seen in calls(models, "recommendation"))
    reviews = calls(models, "ranking")
    assert sorted(map(reviewer_of, reviews)) == sorted(ROLES)
    names = "|".join(
        [*ROLES, "claude", "gpt", "opus", "sonnet", "openai", "anthropic", "Seat [A-E]"]
    )
    for seen in reviews:
        assert len(seen.messages) == 1
        assert len(s.letters(seen)) == 4
        assert not re.search(names, seen.system + seen.text, re.I)
    written = document.of(council)["record"]
    jsonschema.validate(written, json.loads(SCHEMA.read_text()))
    assert json.loads(bot.board.files[f"record-{council.id}.json"]) == written
    assert (written["status"], written["neutralised"]) == ("COMPLETE", False)
    points = {each["label"]: each["borda"] for each in written["responses"]}
    assert points == {"A": 12, "B": 9, "C": 6, "D": 3, "E": 0}
    assert "Not neutralised" in closing(council)
    assert council.outcome.sections[0].title == "Minority report"


def test_the_documented_schema_is_the_real_one():
    assert json.loads(SCHEMA.read_text()) == record.Record.model_json_schema()


async def test_a_review_starts_while_its_own_advice_is_still_being_written(bot, models):
    release = asyncio.Event()
    slow = lambda seen: [*[Wait(release)] * (role(seen) == "Executor"), Say(advice(seen))]  # noqa: E731
    models.script = scripted(recommendation=slow)
    opened = await bot.open(protocol="forge")
    running = asyncio.create_task(bot.run(opened))
    await until(lambda: calls(models, "ranking"))
    await bot.councils.submit(opened.id, Post(OPERATOR, "m", "Prefer plan 3!"))
    assert list(map(reviewer_of, calls(models, "ranking"))) == ["Executor"]
    release.set()
    council = await running
    assert not any("Prefer plan" in seen.text for seen in models.seen)
    note = next(message for message in bot.board.messages if "not used" in message.text)
    assert note.actions[0].label == "Continue"
    await bot.run(await bot.councils.open_follow_up(council.id, OPERATOR, {}, lock=True))
    assert "Prefer plan 3!" in calls(models, "recommendation")[-1].text


async def test_a_chairman_cannot_leave_out_a_dissenter(bot, models):
    def decision(seen):
        plans = dict(re.findall(r"\[Advice (\w)\]:\n> Take plan (\d)", seen.text))
        letter = {int(plan): letter for letter, plan in plans.items()}
        sides = {0: "with", 1: "with", 2: "against", 3: "against"}
        return {
            "decision": "Take plan 0.",
            "reasons": [],
            "advisors": [{"advice": letter[n], "side": side} for n, side in sides.items()],
            "minority_report": [{"advice": letter[2], "dissent": "Wider.", "reason": "Upside."}],
            "tests_to_run": ["Measure it."],
        }

    models.script = scripted(recommendation=advice, decision=decision)
    council = await bot.ask(protocol="forge")
    minority = council.outcome.sections[0].text
    assert "**Expansionist**: Wider." in minority
    assert "**Outsider**: Take plan 3." in minority
    assert "**Executor**: Take plan 4." in minority
    assert "Take plan 1." in closing(council)  # Marked as with it, and still there to be checked.


@pytest.mark.parametrize("second_try", ["good", "bad"])
@pytest.mark.parametrize("fault", ["repeat", "gap", "own"])
@on_sqlite
async def test_a_bad_ranking_is_asked_for_once_more_and_never_guessed(
    bot, models, fault, second_try
):
    def review(seen):
        if reviewer_of(seen) != "Outsider" or (second_try == "good" and "refused" in seen.last):
            return None
        legal = s.letters(seen)
        (own,) = set("ABCDE") - set(legal)
        ranking = legal[:3] + {"repeat": legal[:1], "gap": [], "own": [own]}[fault]
        return {"criticisms": dict.fromkeys(legal, "Weak."), "ranking": ranking}

    models.script = scripted(recommendation=advice, ranking=review)
    written = document.of(await bot.ask(protocol="forge"))["record"]
    assert len(calls(models, "ranking")) == 6
    expected = {"good": ("COMPLETE", 30), "bad": ("INCOMPLETE", 24)}[second_try]
    assert (written["status"], sum(each["borda"] for each in written["responses"])) == expected


async def test_a_lost_advisor_is_incomplete_and_fewer_than_three_wait(bot, models):
    down = set(ROLES[2:])
    models.script = scripted(
        recommendation=lambda seen: [Fail(401)] if role(seen) in down else None
    )
    council = await bot.ask(protocol="forge")
    assert "needs three advisors" in engine.waiting_for(council)
    down.clear()
    council = await bot.act(council, "retry", seat="C")
    written = document.of(council)["record"]
    assert (written["status"], len(written["responses"])) == ("INCOMPLETE", 3)
    assert "INCOMPLETE" in council.outcome.headline
    assert "Outsider) gave no advice" in closing(council)


async def test_a_failed_chairman_waits_for_the_operator(bot, models):
    models.script = scripted(decision=[Fail(401)])
    council = await bot.ask(protocol="forge")
    assert (engine.status(council), document.of(council)["record"]) == ("waiting", None)
    models.script = s.dutiful
    council = await bot.act(council, "replace", seat="chairman", **{"with": "gpt"})
    assert document.of(council)["record"]["participants"][-1]["runtime"].startswith("openai/")
    assert "chairman (opus) was replaced by gpt" in closing(council)


@pytest.mark.parametrize(
    ("impact", "uncertainty", "kind", "made"),
    [("high", "high", "decision", 11), ("high", "low", "second_opinion", 1),
     (None, "high", "second_opinion", 1), ("low", "low", "no_council_needed", 0)],
)  # fmt: skip
@on_sqlite
async def test_the_trigger(bot, models, impact, uncertainty, kind, made):
    models.script = s.dutiful
    council = await bot.ask(
        protocol="forge", options={"impact": impact, "uncertainty": uncertainty}
    )
    assert (council.outcome.kind, len(models.seen)) == (kind, made)
    if kind != "decision":
        assert cards.card(council).actions[0].label == "Convene anyway"
        full = await bot.run(await bot.councils.open_follow_up(council.id, OPERATOR, {}, lock=True))
        assert (full.outcome.kind, full.charter.question) == ("decision", "Which database?")


def at_the_decision():
    table = Table("forge")
    for label in "ABCDE":
        answer = {
            "recommendation": label,
            "reasons": [],
            "risks": [],
            "what_would_change_my_mind": "",
        }
        table.play(f"{label}/advice", "answer", **answer)
    for label in "ABCDE":
        table.fail(f"{label}/review")
    return table


DECISION = {
    "decision": "Go.",
    "reasons": [],
    "advisors": [],
    "minority_report": [],
    "tests_to_run": [],
}


def test_an_invalid_record_is_not_written():
    table = at_the_decision()
    with pytest.raises(Refused, match="was not written"):
        table.move("chairman/decision", "answer", **DECISION)  # No call is stored for it.
    table.act("end")
    assert document.of(table.council)["record"] is None
    table = at_the_decision()
    with pytest.raises(Refused, match=r"invalid, and was not written\. verdict\.decision"):
        table.play("chairman/decision", "answer", **DECISION | {"decision": " "})


def test_a_record_is_never_overwritten_or_padded():
    table = at_the_decision()
    turn = table.turn("chairman/decision")
    table.hearing = False
    table.play("chairman/decision", "answer", **DECISION)
    written, panel = document.of(table.council)["record"], table.council.rules.panel
    again = Move(turn, "answer", DECISION | {"decision": "Stop."})
    assert table.try_(again).refusal
    assert (table.due, document.of(table.council)["record"]) == ([], written)
    forged = [
        written["participants"][0] | {"response_ref": "made-up"},
        *written["participants"][1:],
    ]
    for change, fault in [
        ({"status": "COMPLETE"}, "status"),
        ({"participants": forged}, "stored call"),
    ]:
        with pytest.raises(Refused, match=fault):
            record.validated(written | change, panel.calls(table.council))


def test_scrubbing_leaves_advice_that_can_still_be_told_apart():
    seats = [
        seat("opus", model="claude-opus-5-5", vendor="Anthropic"),
        seat("gpt", vendor="OpenAI"),
    ]
    text = "As Claude, I would use GPT-6 or Gemini on our Spark executors, not Claude."
    for_review = scrubbed(text, seats, "Which model?", for_review=True)
    assert re.sub(r"\[name \d\]", "X", for_review) == (
        "As X, I would use X or Gemini on our Spark executors, not X."
    )
    assert len(set(re.findall(r"name \d", for_review))) == 2
    assert scrubbed(text, seats, "Which model?", for_review=False).endswith(
        text.removeprefix("As Claude")
    )
