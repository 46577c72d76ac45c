"""Calculations, citations and figures, by seats that know only what they are sent."""

import asyncio
import json
import re
from datetime import UTC, datetime

import pytest
import sqlalchemy as sa

from bot.council.model.charter import Quote, Upload, pages_in
from bot.council.model.commands import Act, Post, Withdraw
from bot.council.text.wording import quote as quoted
from bot.evidence import repository, sandbox
from bot.seats import prompt
from testkit import scripts as s
from testkit.harness import OPERATOR, closing, harness, until
from testkit.servers.models import Say, Use, Wait
from tests.runtime.conftest import on_sqlite

COSTS = b"vendor,usd\nAcme,1200\nAcme,3394\nBorealis,5200\n"
TERMS = b"Terms\nEither party may leave on ninety days' notice.\nSupport costs $750 a month.\n"
TOTAL = 'print("total", sum(int(r[1]) for r in rows("costs.csv")[1:] if r[0] == "Acme"))'
UPLOADS = (Upload(name="costs.csv", source="F1"), Upload(name="terms.txt", source="F2"))
NOTICE = {"source": "terms.txt", "quote": "ninety days’ notice"}


@pytest.fixture(autouse=True)
def files(bot):
    bot.board.files |= {"F1": COSTS, "F2": TERMS}


def kept(seen):
    return re.findall(r"Kept as entry (\d+)", seen.text)


def first(*steps, then=s.agreeable):
    """Seat A's first responses, and then an agreeable room."""
    left = list(steps)

    def script(seen):
        if left and not s.is_facilitator(seen) and "You are Seat A" in seen.system:
            step = left.pop(0)
            return [step(seen) if callable(step) else step]
        return then(seen)

    return script


def proposing(text, **more):
    def script(seen):
        steps = s.agreeable(seen)
        is_proposal = steps and getattr(steps[0], "tool", "") == "propose"
        return [s.propose(seen, text, **more)] if is_proposal else steps

    return script


def told(models, label):
    return [seen for seen in models.seen if f"You are Seat {label}" in seen.system][-1].text


async def shown(bot, council):
    assert await bot.councils.verify(council.id) == []
    return json.loads(await bot.councils.export(council.id, "json"))


async def test_a_calculation_is_an_entry_that_is_neither_posted_nor_pushed(bot, models):
    models.script = first(Use("calculate", code="1/0"), Use("calculate", code=TOTAL))
    council = await bot.ask(uploads=UPLOADS)
    (entry,) = [e for e in (await shown(bot, council))["entries"] if e["kind"] == "calculation"]
    assert (entry["author"], entry["text"], entry["input"]) == ("opus", "total 4594", TOTAL)
    assert "ZeroDivisionError" in told(models, "A") and "> total 4594" in told(models, "A")
    assert "4594" not in told(models, "B") + repr(bot.board.messages)
    assert "1 calculation that nobody cited" in closing(council)


async def test_a_blind_seat_cannot_reach_a_peers_work_and_an_open_one_can(bot, models):
    def script(seen):
        if s.label(seen) == "A" and not kept(seen):
            return [Use("calculate", code=TOTAL)]
        if s.label(seen) != "B" or "total 4594" in seen.text:
            return s.agreeable(seen)
        if len(seen.messages) == 1:
            return [Wait(a_opened), Use("read", file="costs.csv")]
        entry = kept(next(each for each in models.seen if kept(each)))[0]
        if not s.is_blind(seen):
            return [Use("read", entry=entry)]
        cites = [{"source": f"entry {entry}", "quote": "total"}]
        tries = [Use("read", entry=entry), Use("read", entry=1, through=999)]
        tries += [Use("calculate", code=f"file('entry {entry}')")]
        return [s.finding("A says so.", cites=cites)] if "Refused" in seen.text else tries

    models.script, a_opened = script, asyncio.Event()
    running = asyncio.create_task(bot.ask(uploads=UPLOADS))
    await until(lambda: any(m.text == "Opening of A." for m in bot.board.messages))
    a_opened.set()
    assert (await running).outcome
    blind = [seen for seen in models.seen if s.label(seen) == "B" and s.is_blind(seen)][-1]
    assert blind.text.count("that you can read") == 1 and "4594" not in blind.text
    assert "is marked so. There is no entry" in told(models, "B")
    assert "> total 4594" in told(models, "B") and "That is the result of" in told(models, "B")


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("while True: pass", "time limit"),
        ("x = 'a' * 10**10", "memory limit"),
        ("a = [0] * 1000\nb = [a] * 1000\n[b] * 1000", "limit"),
        ("print('a' * 300_000)", "Print less"),
        ("open('costs.csv').read()", "PermissionError"),
        ("import socket", "No module named"),
        ("import datetime\ndatetime.date.today()", "not supported"),
        ("file('nothing.txt')", 'The files are: "costs.csv" and "terms.txt"'),
        ("file()", "ValueError"),
        ("nothing(1)", "NameError"),
        ("x = 1", "no result"),
        ("1 +", "SyntaxError"),
    ],
)
@on_sqlite
async def test_a_failure_goes_back_to_the_seat_and_is_no_entry(
    bot, models, monkeypatch, code, words
):
    monkeypatch.setattr(sandbox, "SECONDS", 1 if "limit" in words and "x" not in code else 10)
    models.script = first(Use("calculate", code=code))
    council = await bot.ask("opus,gpt", uploads=UPLOADS)
    assert council.outcome and not council.work
    assert words in told(models, "A").partition("Refused.")[2]


@on_sqlite
async def test_an_endless_loop_delays_no_other_council(bot, models, monkeypatch):
    monkeypatch.setattr(sandbox, "SECONDS", 600)
    models.script = first(Use("calculate", code="while True: pass"), Use("calculate", code=TOTAL))
    stuck = await bot.open("opus,gpt")
    running = asyncio.create_task(bot.run(stuck))
    await until(lambda: any("You are Seat A" in seen.system for seen in models.seen))
    other = await bot.ask("opus,gpt", uploads=UPLOADS)
    assert other.outcome and other.work and not running.done()
    await bot.councils.submit(stuck.id, Act(OPERATOR, "end", {}))
    assert (await running).outcome


def citing(*pairs):
    return [{"source": source, "quote": quote} for source, quote in pairs]


async def test_a_citation_that_is_not_found_is_marked_and_refuses_nothing(bot, models):
    wrong = {"source": "terms.txt", "quote": "may leave on thirty days' notice"}
    models.script = first(
        s.finding("It is so.", done=False, cites=[wrong, *citing(("COSTS.csv", "Borealis,5200"))]),
        then=proposing("Pick Acme.", cites=[NOTICE, {"source": "terms.txt", "quote": "$75"}]),
    )
    council = await bot.ask("opus,gpt", uploads=UPLOADS)
    document = await shown(bot, council)
    assert "Refused" not in told(models, "A")
    assert "The nearest passage:\n> Terms\n> Either party may leave on ninety" in told(models, "A")
    sources = document["outcome"]["sources"]
    assert [(each["quote"], each["where"], each["in_answer"]) for each in sources] == [
        ("ninety days' notice", "line 2", True),
        ("Borealis,5200", "line 4", False),
    ]
    assert [e["unfound"] for e in document["entries"] if e["text"] == "It is so."] == [[wrong]]
    assert document["outcome"]["unfound"] == citing(("terms.txt", "$75"))
    assert "Treat 1 quotation of the answer as unsupported" in closing(council)
    assert "- terms.txt: line 2\n- costs.csv: line 4 (in the discussion)" in closing(council)
    assert 'It cites "terms.txt", "line 2"' in told(models, "B")
    assert "did NOT FIND there:\n> $75" in told(models, "B")


@on_sqlite
async def test_a_seats_words_are_marked_as_such_with_no_warning(bot, models):
    def script(seen):
        peer = re.search(r"Entry (\d+)\] Seat B", seen.text)
        cites = citing(
            (f"Entry {peer and peer[1]}", "Opening of B"), ("Seat B", "Go."), ("mine.txt", "Yes")
        )
        return proposing("Pick Acme.", cites=cites)(seen)

    models.script = first(Use("attach", name="mine.txt", text="Yes"), then=script)
    council = await bot.ask("opus,gpt")
    outcome = (await shown(bot, council))["outcome"]
    assert (outcome["kind"], outcome["sources"], outcome["unfound"]) == ("unanimous", [], [])
    assert told(models, "B").count("a seat's own words and no source") == 3


@on_sqlite
@pytest.mark.parametrize(
    ("source", "quote", "title", "passage"),
    [
        ("terms.txt, line 2", "ninety days", "terms.txt", "ninety days"),
        ('File "terms.txt" (page 1)', "party … notice", "terms.txt", TERMS[13:51].decode()),
        ("src/app.py:1", "drop(a) drop(b)", "change.diff", "+drop(a)\n+drop(b)"),
        ("app.py", "check()", "change.diff", "-check()"),
        ("the question", "which database", "the question", "Which database"),
    ],
)
async def test_a_source_is_found_as_seats_name_it_and_shown_in_its_own_words(
    bot, models, source, quote, title, passage
):
    diff = b"--- a/src/app.py\n+++ b/src/app.py\n@@ -1 +1,2 @@\n-check()\n+drop(a)\n+drop(b)\n"
    bot.board.files["F3"] = diff
    models.script = proposing("Hold.", cites=citing((source, quote)))
    council = await bot.ask("opus,gpt", uploads=(*UPLOADS, Upload(name="change.diff", source="F3")))
    (found,) = (await shown(bot, council))["outcome"]["sources"]
    assert (found["source"], found["quote"]) == (title, passage)
    assert f"where code found:\n{quoted(passage)}" in told(models, "B")


@on_sqlite
@pytest.mark.parametrize(("cites", "left"), [([], 1), ([NOTICE], 0)])
async def test_edits_carry_on_what_was_not_found_until_it_is_corrected(bot, models, cites, left):
    def script(seen):
        if s.label(seen) == "B" and s.revision(seen) == 1:
            edits = [{"old": "Acme", "new": "Borealis"}]
            return [Use("propose", base=1, edits=edits, cites=cites, agree=True, done=True)]
        return proposing("Pick Acme.", cites=citing(("terms.txt", "thirty days' notice")))(seen)

    models.script = script
    outcome = (await shown(bot, await bot.ask("opus,gpt", uploads=UPLOADS)))["outcome"]
    assert (outcome["revision"], len(outcome["unfound"])) == (2, left)


@on_sqlite
@pytest.mark.parametrize(
    ("code", "result", "is_a_source"),
    [
        ('arr = 4.6; print(f"ARR at risk: ${arr}M")', "ARR at risk: $4.6M", False),
        ('file("terms.txt"); arr = 4.6; print(f"At risk: ${arr}M")', "At risk: $4.6M", False),
        ('print(f"At risk: ${2.3 * 2:.1f}M")', "At risk: $4.6M", False),
        ('print(f"${750 * 37:,}")', "$27,750", False),
        ('print(f"${100 * 12:,} a year")', "$1,200 a year", None),
        ('print(f"${750 * 12:,} a year")', "$9,000 a year", True),
        ('print(f"${750 * 36:,}")', "$27,000", True),
        ('print(f"${750 * 12 * 3 * 1.18:,.0f}")', "$31,860", True),
    ],
)
async def test_arithmetic_is_a_source_for_no_more_than_its_inputs_were(
    bot, models, code, result, is_a_source
):
    def script(seen):
        cites = citing((f"calculation {[*kept(seen), 0][0]}", result))
        return proposing(f"{result}.", cites=cites)(seen)

    models.script = first(Use("calculate", code=code), then=script)
    council = await bot.ask("opus,gpt", "For three years, with 18% tax?", uploads=UPLOADS)
    outcome = (await shown(bot, council))["outcome"]
    assert result in told(models, "A") and bool(outcome["sources"]) == bool(is_a_source)
    assert ("no source has 37." in told(models, "A")) == ("37" in code)
    # The workbook happens to have 1200, though the sum is no source for it.
    assert bool(outcome["unsourced"]) == (is_a_source is False)


async def test_figures_with_no_source_are_shown_before_a_stance_and_in_the_outcome(bot, models):
    answer = (
        "Acme costs $4.6k, with support at $750, for 350 staff and 125 shops from 2027. "
        "It saves $9,100, or 18%."
    )
    models.script = first(
        Use("calculate", code=TOTAL), Use("calculate", code="9_100 + 0"), then=proposing(answer)
    )
    quotes = (Quote(source="the thread", text="We have 125 shops."),)
    council = await bot.ask("opus,gpt", "Who, for 350 staff?", uploads=UPLOADS, quotes=quotes)
    assert (await shown(bot, council))["outcome"]["unsourced"] == ["$9,100", "18%"]
    assert "$9,100; 18%. Treat these as estimates" in closing(council)
    assert told(models, "B").count("No source has these figures of revision 1: $9,100 and 18%") == 1

    models.script = proposing("Support is $750, of $4.6k, and it saves $9,100.")
    second = await bot.run(await bot.councils.open_follow_up(council.id, OPERATOR, {}, lock=True))
    assert second.outcome.unsourced == ("$9,100",)


def test_pages_end_with_a_line_and_lose_nothing():
    text = "+    a line of code\n" * 2_000 + "x" * 20_000
    pages = [prompt.page(text, number + 1) for number in range(pages_in(len(text)))]
    assert "".join(pages) == text and all(page.startswith("+ ") for page in pages[:4])


async def test_a_folder_file_is_a_source_once_read_and_verify_needs_no_folder(
    variables, models, config, tmp_path
):
    (tmp_path / "docs").mkdir()
    for name, data in [("terms.txt", TERMS), ("costs.csv", COSTS), ("unread.txt", b"$8,800")]:
        (tmp_path / "docs" / name).write_bytes(data)
    config('[scopes.default]\nfolder = "docs"')
    models.script = first(
        Use("read", file="terms.txt"),
        Use("calculate", code=TOTAL),
        then=proposing("$750, $4,594 and $8,800.", cites=[NOTICE]),
    )
    async with harness(variables) as bot:
        council = await bot.ask("opus,gpt")
        for path in (tmp_path / "docs").iterdir():
            path.unlink()
        outcome = (await shown(bot, council))["outcome"]
    assert outcome["unsourced"] == ["$8,800"] and outcome["sources"][0]["where"] == "line 2"


@on_sqlite
async def test_a_figure_with_no_source_does_not_have_the_folder_listed_again_and_again(
    variables, models, config, tmp_path, monkeypatch
):
    (tmp_path / "docs").mkdir()
    for number in range(10):
        (tmp_path / "docs" / f"{number}.txt").write_text("Nothing.")
    config('[scopes.default]\nfolder = "docs"')
    listings = []
    monkeypatch.setattr(repository, "listing", listings.append)

    def script(seen):
        if s.label(seen) == "A" and len(seen.messages) == 1:
            return [Use("read", file=f"{number}.txt") for number in range(10)]
        return proposing("It saves $9,100.")(seen)

    models.script = script
    async with harness(variables) as bot:
        assert (await bot.ask()).outcome.unsourced == ("$9,100",)
    assert len(listings) <= 3 + 10 + 1  # Each seat's check, the reads, and one search.


async def test_what_rests_on_a_withdrawn_file_goes_with_it(bot, models):
    def with_cites(seen):
        cites = [NOTICE, {"source": kept(seen)[0], "quote": "total 4594"}]
        return s.finding("It adds up.", cites=cites)

    def never_proposing(seen):
        return s.agreeable(seen) if s.is_blind(seen) else []

    models.script = first(Use("calculate", code=TOTAL), with_cites, then=never_proposing)
    council = await bot.open("opus,gpt")
    await bot.councils.submit(council.id, Post(OPERATOR, "m", "See.", uploads=UPLOADS))
    (work,) = (await bot.run(council)).work
    assert "total 4594" in told(models, "B")
    await bot.councils.submit(council.id, Withdraw("m"))
    models.seen.clear()
    models.script = first(Use("read", entry=work), then=proposing("It is $4,594, and $750."))
    council = await bot.run(council)
    later = "".join(seen.text for seen in models.seen) + json.dumps(await shown(bot, council))
    assert "total 4594" not in later and "ninety" not in later
    assert council.outcome.unsourced == ("$4,594", "$750")


@pytest.mark.parametrize("protocol", ["forge", "fanout", "chair"])
async def test_a_single_answer_is_offered_the_tools_first(bot, models, protocol):
    def script(seen):
        if not kept(seen):
            return [Use("calculate", code=TOTAL)]
        answer = json.loads(s.dutiful(seen)[0].text) | {"cites": [NOTICE]}
        final = {"decision", "summary"} & answer.keys() or {"text"} & answer.keys()
        return [Say(answer | dict.fromkeys(final, "Acme: $4,594 and $750, saving $9,100."))]

    models.script = script
    council = await bot.ask("opus,gpt", protocol=protocol, uploads=UPLOADS)
    outcome = (await shown(bot, council))["outcome"]
    assert outcome["unsourced"] == ["$9,100"] and outcome["sources"][0]["in_answer"]


async def test_verify_runs_each_calculation_again_and_looks_for_each_quotation(bot, models):
    models.script = first(Use("calculate", code=TOTAL), then=proposing("Acme.", cites=[NOTICE]))
    council = await bot.ask("opus,gpt", uploads=UPLOADS)
    forge = (
        "UPDATE events SET body = replace(replace(body, 'total 4594', 'total 1'), 'ninety', 'two')"
    )
    await bot.councils.database.write(lambda db: db.execute(sa.text(forge)))
    bot.councils.committer.forget(council.id)
    calculation, citation = await bot.councils.verify(council.id)
    assert "now gives “total 4594”, not “total 1”" in calculation and "is not in it" in citation


async def test_seats_get_the_date_and_after_opening_the_operators_own_words(bot, models):
    models.script, before = s.agreeable, datetime.now(UTC)
    council = await bot.ask("opus,gpt", "We lean to Postgres; the freeze is in May.", lock=False)
    assert models.seen[0].tools == []
    await bot.act(council, "lock")
    days = {f"Today is {day:%A %Y-%m-%d}." for day in (before, datetime.now(UTC))}
    assert all(any(day in seen.text for day in days) for seen in models.seen)
    for seen in models.seen[1:]:
        assert seen.text.count("the freeze is in May") == (not s.is_blind(seen))
