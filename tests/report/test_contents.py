"""What both kinds of report say."""

from dataclasses import replace

import pytest

from bot import report
from bot.council.model import events as ev
from bot.council.model.commands import Post, Withdraw
from bot.report import timeline
from bot.report.clock import DAY
from bot.store import log
from testkit import scripts as s
from testkit import showcase
from testkit.harness import OPERATOR
from testkit.servers.models import Fail


async def both(bot, council):
    return [await bot.councils.export(council.id, format) for format in ("md", "html")]


@pytest.mark.parametrize("story", ["ROOM", "FORGE", "ELENCHUS"])
async def test_a_council_can_be_exported_at_any_moment(bot, models, story):
    stored = await getattr(showcase, story).play(bot, models)
    commits = [each.seq for each in stored if isinstance(each.event, ev.TurnStarted | ev.Told)]
    for format in ("md", "html"):
        for length in commits:
            assert "till open" in report.render(format, "k7f2", stored[:length])
        assert "till open" not in report.render(format, "k7f2", stored)


async def test_an_open_council_says_what_it_waits_for(bot, models):
    stored = await showcase.ROOM.play(bot, models, steps=1)
    for format in ("md", "html"):
        top = report.render(format, "k7f2", stored).partition("Objective")[0]
        assert "Waiting for you" in top
        assert "Question 1, from C (sonnet, accountant)" in top


async def test_a_withdrawn_reply_is_nowhere(bot, models):
    models.script = s.dutiful
    council = await bot.ask(protocol="elenchus")
    await bot.councils.submit(council.id, Post(OPERATOR, "m", "1. The figure is private."))
    assert all("is private" in text for text in await both(bot, council))
    await bot.councils.submit(council.id, Withdraw("m"))
    assert not any("is private" in text for text in await both(bot, council))


async def test_a_stance_is_not_credited_to_the_seat_that_took_over(bot, models):
    def script(seen):
        if s.label(seen) != "B" or s.is_blind(seen):
            objected = s.revision(seen) == 1 and "Too soon." in seen.text and s.label(seen) == "A"
            return [s.propose(seen, "Move in May.")] if objected else s.agreeable(seen)
        if s.revision(seen) == 1:
            return [s.stance(seen, "object", "Too soon.")]
        return [Fail(401)] if s.revision(seen) and "gpt" in seen.model else s.agreeable(seen)

    models.script = script
    council = await bot.act(await bot.ask("opus,gpt"), "replace", seat="B", **{"with": "haiku"})
    for text in await both(bot, council):
        assert "gpt, since replaced" in text
        assert "the key was refused" in text


async def test_a_council_that_needed_no_turn_has_no_timeline(bot):
    council = await bot.ask(protocol="forge", options={"impact": "low", "uncertainty": "low"})
    page = await bot.councils.export(council.id, "html")
    assert "No council is needed" in page
    assert "<svg" not in page


async def test_a_turn_lost_in_a_crash_does_not_last_until_the_restart(bot, models):
    models.script = s.agreeable
    council = await bot.ask()
    stored = await bot.councils.database.read(log.tail, council.id)
    started = next(each for each in stored if isinstance(each.event, ev.TurnStarted))
    lost = ev.TurnEnded(turn=started.seq, conversation=started.event.conversation, how="lost")
    restart = replace(started, seq=started.seq + 1, at=started.at + 3 * DAY, event=lost)
    scale = timeline.of(council, [*stored[: started.seq], restart]).scale
    assert (scale.worked, round(scale.folds[-1].seconds / DAY)) == (0, 3)


@pytest.mark.parametrize("protocol", ["chair", "fanout", "floor"])
async def test_other_kinds_of_council_need_nothing_of_their_own(bot, models, protocol):
    models.script = s.dutiful
    council = await bot.ask(protocol=protocol)
    markdown, page = await both(bot, council)
    assert council.outcome.headline in markdown
    assert all(f'id="e{seq}"' in page for seq in council.entries)
    assert all(f'data-label="{member.label}"' in page for member in council.seats)


async def test_a_passage_that_points_and_the_answer_rest_on_is_one_source(bot, models):
    cites = [{"source": "objective", "quote": "Which database"}]

    def script(seen):
        if s.is_blind(seen):
            points = [{"text": f"Claim {n}.", "cites": cites} for n in range(2)]
            return [s.finding("Move.", points=points)]
        return [s.stance(seen) if s.revision(seen) else s.propose(seen, "Move.", cites=cites)]

    models.script = script
    markdown, page = await both(bot, await bot.ask(question="Which database?"))
    assert page.count('<details class="source') == 1 and "in the discussion" not in markdown
