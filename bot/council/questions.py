"""What seats ask the operator. A question stays open until something settles that very one."""

from collections.abc import Sequence

from bot.council import numbered
from bot.council.entry import Entry, Question
from bot.council.events import QuestionChanged
from bot.council.state import Council
from bot.council.view import Action, Field
from bot.council.wording import gist

GO_ON = Action(id="go_on", label="Go on without")  # With no `question`, without any of them.


def actions(council: Council, question: Question) -> tuple[Action, ...]:
    which = {"question": str(question.number)}
    asked = gist(council.entries[question.entry].text, 1_500)
    answer = Field(id="text", label=asked, kind="paragraph")
    return (
        Action(id="answer", label="Answer", args=which, fields=(answer,), style="primary"),
        GO_ON.but(args=which),
    )


def hear(council: Council, entry: Entry) -> None:
    """A reply answers the questions whose numbers it gives, if it starts with one of them."""
    if entry.kind not in ("reply", "correction") or not council.asked:
        return
    edited = {
        question.number
        for question in council.asked.values()
        if question.answer_entry and council.entries[question.answer_entry].key == entry.key
    }
    may = edited | {question.number for question in council.questions}
    answers = numbered.read(entry.text, (), may, may).answers
    if numbered.first(entry.text) not in answers:
        answers = {}
    for number, text in answers.items():
        council.record(QuestionChanged(number=number, to="answered", text=text, entry=entry.seq))
    for number in sorted(edited - answers.keys()):
        council.record(QuestionChanged(number=number, to="open"))


def to_mark(
    council: Council, label: str, numbers: Sequence[int]
) -> tuple[list[QuestionChanged], str]:
    """Close those of a seat's own questions that it says the operator has answered in passing.

    A wrong number costs the seat no move. It is passed over, and the second value says why.
    """
    changes = []
    remarks = []
    for number in dict.fromkeys(numbers):
        question = council.asked.get(number)
        if not question or council.entries[question.entry].author != label:
            remarks.append(f"You asked no question {number}, so `answered` is ignored for it.")
        elif question.state != "open":
            continue
        elif post := post_since(council, question):
            changes.append(
                QuestionChanged(number=number, to="answered", text=post.text, entry=post.seq)
            )
        else:
            remarks.append(f"The operator has said nothing since question {number}: it stays open.")
    return changes, " ".join(remarks)


def post_since(council: Council, question: Question) -> Entry | None:
    """The operator's latest post after it, of those that could hold an answer."""
    later = (council.entries[seq] for seq in sorted(council.operator_posts) if seq > question.entry)
    said = [e for e in later if e.kind != "withdrawn" and (e.text.strip() or e.kind == "file")]
    return said[-1] if said else None
