"""Answering by number, deciding, and finding a decision again."""

import yaml

from testkit import scripts
from testkit.servers.models import Use


async def test_a_reply_answers_the_question_that_it_numbers(council, models):
    def asking(seen):
        text = f"What does {scripts.label(seen)} need?"
        ask = Use("post", kind="question", text=text, notify=["operator"], done=True)
        return [ask] if scripts.is_blind(seen) else []

    models.script = asking
    id = (await council("ask", "When?", "--seats", "opus,gpt", "--yes", "--json")).json["id"]
    await council("reply", id, "brb")
    shown = (await council("reply", id, "2. Eight weeks", "--json")).json
    questions = [(each["number"], each["answer"], each["open"]) for each in shown["questions"]]
    assert questions == [(1, None, True), (2, "Eight weeks", False)]


async def test_a_decision_is_recorded_listed_reviewed_and_exported(council):
    question = 'Migrate the invoices: "now" or\n---\nlater?'
    id = (await council("ask", question, "--yes", "--json")).json["id"]
    refused = await council("decide", id, "adopted", "--review", "1/3/2999")
    assert "YYYY-MM-DD" in refused.one_line
    decided = await council("decide", id, "Adopted", "--note", "Go.", "--review", "2999-03-01")
    assert "Review on 1 March 2999. “Go.”" in decided.out

    listed = await council("list", "--search", "migrating invoice", "--decision=adopted", "--json")
    ((found, decision),) = [(item["id"], item["decision"]) for item in listed.json]
    assert (found, decision["note"], decision["review_on"]) == (id, "Go.", "2999-03-01")
    assert (await council("list", "--decision", "rejected", "--json")).json == []
    assert (await council("decide", id, "held", "--json")).json["decision"]["state"] == "held"

    _, front, page = (await council("export", id, "--format", "adr")).out.split("---\n", 2)
    assert yaml.safe_load(front)["status"] == "accepted"
    assert "## Context and Problem Statement" in page
    assert "Move to Postgres." in page.partition("## Decision Outcome")[2]
