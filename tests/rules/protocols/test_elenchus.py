"""An Elenchus, where it repeats the operator's words."""

from bot.council import engine
from bot.council.display import messages
from bot.council.model.commands import Withdraw
from tests.rules.table import Table


def at_the_answers():
    table = Table("elenchus", seats=2)
    for label in "AB":
        table.play(f"{label}/1", "answer", items=[{"text": f"Why, asks {label}?"}])
    table.play("chairman/1", "answer", questions=[])
    return table


def test_a_note_that_quotes_a_reply_is_withdrawn_with_it():
    table = at_the_answers()
    table.say("The password is hunter2.", key="m")
    assert "hunter2" in table.messages[-1].text
    table.do(Withdraw("m"))
    assert "hunter2" not in str(messages.transcript(table.council))


def test_a_withdrawn_answer_leaves_its_question_open_and_reaches_no_seat():
    table = at_the_answers()
    table.say("1. It is hunter2.", key="m")
    table.say("2. Nobody.")
    assert "hunter2" in str(engine.brief(table.council, "A/2"))
    table.do(Withdraw("m"))
    assert "hunter2" not in str(engine.brief(table.council, "A/2"))
    assert [question.number for question in table.council.rules.inquiry.left] == [1]
