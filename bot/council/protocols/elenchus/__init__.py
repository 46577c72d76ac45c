"""Elenchus: blind rounds of questions, and of attacks on the answers. Only the operator ends it.

In an *ask* round each seat writes questions, the chairman groups them, and the operator answers. In
a *test* round each seat attacks those answers, and the chairman sums up the findings. After each
cycle of rounds comes the *gate*, where the operator takes another or declares it done. No seat sees
another's work in a round, and the council never gives a verdict.

The code knows rounds, and nothing of what they are for, such as building or studying: that is a
`FrontEnd`. `inquiry` holds the state, `rules` moves from phase to phase, and `steering` takes the
operator's part. `briefs` is what models are given, `pages` is what the operator reads, and `lenses`
is the roster.
"""

from dataclasses import replace

from bot.council.model import view
from bot.council.model.entries import CODE, Entry
from bot.council.model.state import Council, Member
from bot.council.model.value import Json
from bot.council.model.view import Message, Section
from bot.council.protocols.elenchus import pages
from bot.council.protocols.elenchus.front_end import FrontEnd
from bot.council.protocols.elenchus.rules import Elenchus
from bot.council.protocols.elenchus.steering import ElenchusSteering
from bot.council.rules.protocol import Kind, Presentation, as_message
from bot.council.text.wording import bullets, count, gist, listed


class ElenchusPresentation(Presentation[Elenchus]):
    def stage(self, council: Council) -> str:
        """Name the present round, or the roster or the closing, for the card."""
        return pages.stage(self.rules.inquiry)

    def doing(self, council: Council, member: Member) -> str:
        """Say on the card how many questions or findings a seat has brought to this round.

        Only a test round, whose items are findings, has a `bottom_line`.
        """
        rounds = self.rules.inquiry.rounds
        brought = rounds[-1].contributions.get(member.label) if rounds else None
        if not brought:
            return "waiting"
        noun = "finding" if brought.bottom_line else "question"
        return f"brought {count(len(brought.items), noun)}"

    def sections(self, council: Council) -> list[Section]:
        """List on the card the questions left to answer, and those answered "I don't know"."""
        questions = self.rules.inquiry.questions.values()
        left = [f"**Q{q.number}.** {gist(q.words, 100)}" for q in self.rules.inquiry.left]
        unknown = listed(f"Q{question.number}" for question in questions if question.is_unknown)
        title = f"Left to answer: {len(left)} of {len(questions)}"
        return [*view.sections({title: bullets(left), "Open, as you don't know yet": unknown})]

    def message(self, council: Council, entry: Entry) -> Message | None:
        """Post only the bot's own notes. The seats' items reach the operator grouped, by round."""
        return as_message(council, entry) if entry.author == CODE else None

    def document(self, council: Council) -> Json:
        """Add the round, the questions with their answers, and the gate's page to the JSON.

        The gate is the pause after a cycle of rounds, at which the operator takes another or is
        done.
        """
        inquiry = self.rules.inquiry
        gate = pages.gate(council, inquiry) if inquiry.phase == "gate" else ()
        questions = [
            {
                "number": q.number,
                "text": pages.wordings(council, q),
                "answer": q.answer,
                "open": q.is_open,
            }
            for q in inquiry.questions.values()
        ]
        sections = [section.model_dump() for section in gate]
        return {"round": len(inquiry.rounds), "questions": questions, "gate": sections}


ELENCHUS = Kind(
    name="elenchus",
    marker="front_end",
    no_verdict="it asks you questions, and never gives a verdict",
    caps_turns=False,
    needs_every_seat=False,
    one_seat_a_tier=True,
    rules=Elenchus,
    steering=ElenchusSteering,
    presentation=ElenchusPresentation,
)


def with_front_end(name: str, front_end: FrontEnd) -> Kind:
    """Return Elenchus as the kind that one front end offers.

    The whole front end goes into the charter's options, so that a replay needs no settings.
    """
    options = {ELENCHUS.marker: front_end.model_dump(mode="json")}
    return replace(ELENCHUS, name=name, purpose=front_end.purpose, own_options=options)
