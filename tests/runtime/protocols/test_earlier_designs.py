import re

import pytest

from bot.council import engine
from testkit import scripts as s
from testkit.harness import closing
from testkit.servers.models import Say


@pytest.mark.parametrize("protocol", ["chair", "floor"])
async def test_they_run_to_their_end_on_every_api(bot, models, protocol):
    models.script = s.dutiful
    council = await bot.ask("opus,gpt,lab", protocol=protocol)
    assert (council.outcome.kind, council.outcome.text) == ("unanimous", "Move to Postgres.")
    assert not models.rejected


async def test_no_fan_out_seat_is_sent_a_peers_result_and_it_never_says_agreement(bot, models):
    summaries = iter(["The seats all agree on Postgres.", "Postgres, says B."])

    def script(seen):
        wanted = seen.schema["properties"]
        if "rounds" in wanted:
            return [Say({"rounds": [{k: f"Task {n}{k}." for k in "ABC"} for n in (1, 2)]})]
        if "result" in wanted:
            return [Say({"result": f"Result of {s.label(seen)}."})]
        return [Say({"summary": next(summaries), "conflicts": ["A and C differ."]})]

    models.script = script
    council = await bot.ask(protocol="fanout")
    seats = [seen for seen in models.seen if "result" in seen.schema["properties"]]
    assert [re.search(r"Task (\d)", seen.last)[1] for seen in seats] == list("111222")
    for seen in seats:
        assert set(re.findall(r"(?:Result of |Task \d)(\w)", repr(seen.body))) == {s.label(seen)}
    assert models.seen[-1].text.count("Result of") == 6
    assert (engine.status(council), council.outcome.kind) == ("concluded", "summary")
    assert not re.search("agree|consensus|unanim", closing(council), re.I)
