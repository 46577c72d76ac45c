"""What seats are offered when there are choices, and what Forge makes of theirs."""

import json

import jsonschema

from bot.report import document
from testkit import scripts as s
from testkit.harness import OPERATOR, closing
from testkit.servers.models import Say
from tests.runtime.conftest import on_sqlite
from tests.runtime.protocols.test_forge import SCHEMA, advice, role

pytestmark = on_sqlite
CHOICES = ("ship", "hold")


def choice_in(seen, tool):
    spec = next(each for each in seen.body["tools"] if each["name"] == tool)
    return (spec.get("input_schema") or spec["parameters"])["properties"].get("choice")


async def test_the_argument_is_there_only_with_choices_and_peers_see_it(bot, models):
    models.script = s.choosing("hold", A="ship")
    council = await bot.ask(choices=CHOICES)
    offered = {json.dumps(choice_in(seen, t)) for seen in models.seen for t in ("post", "propose")}
    assert [json.loads(each)["enum"] for each in offered] == [["ship", "hold", "none"]]
    assert 'Move to Postgres.\nIts choice: "hold".' in models.seen[-1].text
    again = await bot.councils.open_follow_up(council.id, OPERATOR, {}, lock=True)
    assert (await bot.run(again)).outcome.choice == "hold"
    assert not (
        await bot.councils.open_follow_up(council.id, OPERATOR, {}, "work_order")
    ).charter.choices
    models.script = s.agreeable
    await bot.ask()
    assert choice_in(models.seen[-1], "post") is choice_in(models.seen[-1], "propose") is None


async def test_an_opening_in_plain_words_is_not_read_for_a_choice(bot, models):
    def script(seen):
        if s.label(seen) == "B" and s.is_blind(seen) and not seen.as_json:
            return [Say("choice: ship")]
        return s.choosing("hold")(seen)

    models.script = script
    council = await bot.ask("opus,gpt", choices=CHOICES)
    assert "Opened 2 to 0 for hold, and closed on hold" in closing(council)


def forge(seen):
    if s.asked_for(seen) == "recommendation":
        return [Say(advice(seen) | {"choice": "ship" if role(seen) == "Executor" else "hold"})]
    (step,) = s.dutiful(seen)
    return (
        [Say(json.loads(step.text) | {"choice": "hold"})]
        if "choice" in str(seen.schema)
        else [step]
    )


async def test_an_advisor_who_chose_otherwise_dissents_whatever_the_chairman_marks(bot, models):
    models.script = forge
    council = await bot.ask(protocol="forge", choices=CHOICES)
    written = document.of(council)
    assert written["outcome"]["choice"] == written["record"]["verdict"]["choice"] == "hold"
    assert [each["role"] for each in written["record"]["minority_report"]] == ["Executor"]
    assert "Opened 4 to 1 for hold, and closed on hold" in closing(council)
    jsonschema.validate(written["record"], json.loads(SCHEMA.read_text()))


async def test_one_second_opinion_is_no_verdict(bot, models):
    models.script = forge
    council = await bot.ask(protocol="forge", choices=CHOICES, options={"impact": "High"})
    written = document.of(council)
    assert (written["outcome"]["kind"], written["outcome"]["choice"]) == ("second_opinion", None)
    assert written["seats"][0]["opened_with"] == "hold"
