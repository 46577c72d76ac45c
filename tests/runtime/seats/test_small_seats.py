"""What a seat with `small = true` is sent, and that it cannot go round in circles."""

import pytest

from bot.council import engine
from bot.council.model import schema
from bot.council.refusal import Refused
from testkit import scripts as s
from testkit.harness import harness
from testkit.servers.models import Say
from tests.runtime.conftest import on_sqlite

SMALL_SEATS = """
[providers.lab]
api = "openai-chat"
base_url = "{url}/v1"
api_key_env = "OPENAI_API_KEY"

[seats]
one = {{ provider = "lab", model = "one", small = true }}
two = {{ provider = "lab", model = "two", small = true }}
"""


@pytest.fixture
async def bot(variables, models, tmp_path):
    (tmp_path / "council.toml").write_text(SMALL_SEATS.format(url=models.url))
    async with harness(variables) as running:
        yield running


@on_sqlite
async def test_the_task_comes_last_and_every_legal_move_is_offered(bot, models):
    models.script = s.agreeable

    council = await bot.ask("one,two")

    assert council.outcome.kind == "unanimous"
    last = [seen for seen in models.seen if s.label(seen) == "B"][-1]
    assert last.tools == ["stance", "propose", "post"]
    assert 'use the tool "stance"' in last.last.splitlines()[-1]
    assert last.body["messages"][2] == {"role": "assistant", "content": "Opening of B."}


@on_sqlite
async def test_a_seat_that_only_repeats_itself_is_heard_once_and_soon_stops(bot, models):
    def script(seen):
        same = "What should we do?"
        return [s.finding(same) if "post" in seen.tools else Say(same)]

    models.script = script

    council = await bot.ask("one,two")

    assert [entry.author for entry in council.entries.values()] in (["A", "B"], ["B", "A"])
    assert council.spending.usage.calls < 2 * council.spending.usage.turns <= 12
    assert bot.board.messages[-1].title == "No agreement"


@on_sqlite
async def test_a_small_facilitator_cannot_make_up_a_hard_limit(variables, models, tmp_path):
    seats = SMALL_SEATS.format(url=models.url)
    (tmp_path / "council.toml").write_text(f'{seats}[council]\nfacilitator = "one"')
    async with harness(variables) as bot:
        council = await bot.open("one,two", lock=False)

    wanted = engine.brief(council, "facilitator").schema
    schema.check(s.OBJECTIVE, wanted)
    with pytest.raises(Refused, match="limits"):
        schema.check(s.OBJECTIVE | {"limits": ["No resources"]}, wanted)
