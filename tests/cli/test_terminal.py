import pytest

from testkit import scripts as s
from testkit.servers.models import Fail, Use

TWO = ("--seats", "gpt,gpt-mini")


@pytest.mark.unmigrated
async def test_ask_list_show_and_export(council):
    ran = await council("ask", "Which database?", "--yes", "--json")
    shown = ran.json
    assert (ran.status, shown["status"], shown["waiting_for"]) == (0, "concluded", None)
    assert [seat["name"] for seat in shown["seats"]] == ["opus", "gpt", "sonnet"]
    assert shown["revisions"][0]["stances"] == {"opus": "agree", "gpt": "agree", "sonnet": "agree"}
    assert shown["outcome"].items() >= {"kind": "unanimous", "text": "Move to Postgres."}.items()
    assert shown["usage"]["usd"] > 0
    assert "Opening of B." in ran.err

    id = shown["id"]
    assert [
        item["id"] for item in (await council("list", "--search", "POSTGRES", "--json")).json
    ] == [id]
    assert (await council("list", "--search", "oracle", "--json")).json == []
    assert (await council("show", id.upper(), "--json")).json == shown
    assert "All 3 seats agreed" in (await council("show", id)).out
    assert "## All 3 seats agreed\n\nMove to Postgres." in (await council("export", id)).out
    assert "is over" in (await council("reply", id, "One more thing.")).one_line


async def test_a_council_waits_for_its_operator_between_commands(council, models):
    def script(seen):
        if not s.is_facilitator(seen) and s.label(seen) == "B" and "40 GB" not in seen.text:
            ask = Use("post", kind="question", text="How big?", notify=["operator"], done=True)
            return [ask] if s.is_blind(seen) else []
        return s.agreeable(seen)

    models.script = script
    ran = await council("ask", "We lean towards Postgres. Right?", *TWO, "--json")
    id = ran.json["id"]
    assert (ran.status, ran.json["status"]) == (3, "framing")
    ran = await council("act", id, "lock")
    assert ran.status == 3
    assert "How big?" in ran.out
    assert f"council act {id} go_on" in ran.out
    ran = await council("reply", id, "40 GB", "--json")
    assert (ran.status, ran.json["status"]) == (0, "concluded")
    assert not any("lean towards" in seen.text for seen in models.seen[1:] if s.is_blind(seen))


async def test_the_turn_cap_pauses_and_end_is_honest(council):
    ran = await council("ask", "Which?", *TWO, "--yes", "--max-turns", "2", "--json")
    id = ran.json["id"]
    assert (ran.status, ran.json["status"], ran.json["usage"]["turns"]) == (3, "paused", 2)
    ran = await council("resume", id, "--add-turns", "1", "--json")
    assert (ran.status, ran.json["usage"]["turns"]) == (3, 3)
    ran = await council("end", id, "--json")
    assert (ran.status, ran.json["outcome"]["kind"]) == (0, "no_agreement")


async def test_a_refused_key_gets_one_line_and_the_seat_can_be_excused(council, models):
    models.script = lambda seen: [Fail(401)] if s.label(seen) == "B" else s.agreeable(seen)
    ran = await council("ask", "Which?", "--yes", "--json")
    assert ran.status == 3
    assert ran.json["waiting_for"] == "B (gpt) failed: the key was refused. Check OPENAI_API_KEY."
    ran = await council("resume", ran.json["id"], "--excuse", "b", "--json")
    assert (ran.status, ran.json["outcome"]["kind"]) == (0, "agreed_with_excused")


async def test_a_seat_cannot_steer_the_terminal(council, models):
    hostile = "\x1b]0;title\x07\x1b[2J&#27;[2J [bold]<b>kept</b>"
    models.script = lambda seen: [s.finding(hostile)] if s.is_blind(seen) else s.agreeable(seen)
    out = (await council("ask", "Which?", *TWO, "--yes")).out
    assert "\x1b" not in out
    assert "[bold]<b>kept</b>" in out


@pytest.mark.parametrize(
    ("arguments", "changes", "line"),
    [
        (["ask", "  "], {}, "The question is empty"),
        (["ask", "Q?", "--seats", "opus"], {}, "One seat is not a council"),
        (["ask", "Q?", "--seats", "opus,sonet"], {}, "Did you mean sonnet?"),
        (["ask", "Q?", *TWO], {"OPENAI_API_KEY": ""}, "OPENAI_API_KEY is not set"),
        (["ask", "x" * 40_001], {}, "the limit is 40,000"),
        (["ask", "Q?", "--file", "missing.txt"], {}, "missing.txt cannot be opened"),
        (["serve"], {}, "SLACK_BOT_TOKEN"),
        (["list"], {"COUNCIL_MONTHLY_USDD": "5"}, "Did you mean COUNCIL_MONTHLY_USD?"),
        (["list"], {"DATABASE_URL": "mysql://x"}, "DATABASE_URL must be"),
        (["ask", "Q?", "--scope", "defualt"], {}, "Did you mean default?"),
        (["show", b"z\xff"], {}, "There is no council 'z?'"),
        (["show", "zzzz"], {}, "There is no council 'zzzz'"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
async def test_bad_input_gets_one_clear_line(council, arguments, changes, line):
    assert line in (await council(*arguments, **changes)).one_line


async def test_start_with_nobody_to_ask_still_comes_to_an_honest_end(council, models):
    ask = Use("post", kind="question", text="How big?", notify=["operator"], done=True)
    models.script = lambda seen: [ask] if s.is_blind(seen) else []
    ran = await council("start", ANTHROPIC_API_KEY="")
    assert ran.status == 0
    assert "SLACK_BOT_TOKEN" in ran.err
    assert "Ended without agreement" in ran.out


async def test_each_agreement_is_shown_once_after_its_revision(council, models):
    def script(seen):
        if s.revision(seen):
            return [s.stance(seen, reason="It can be rolled back.")]
        return s.agreeable(seen)

    models.script = script
    out = (await council("ask", "Which?", *TWO, "--yes")).out
    order = ["Proposal r1", "A gpt · Agrees with r1", "B gpt-mini · Agrees with r1", "rolled back"]
    places = [out.index(words) for words in [*order, "Both seats agreed"]]
    assert (places, out.count("Agrees with")) == (sorted(places), 2)
