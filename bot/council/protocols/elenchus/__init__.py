"""Elenchus: blind rounds of questions and of attacks on the answers. Only the operator ends it.

This engine knows rounds, and nothing about building or studying: that is a `FrontEnd`.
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
from bot.council.rules.protocol import Kind, Presentation, spoken
from bot.council.text.wording import bullets, count, gist, listed


class ElenchusPresentation(Presentation[Elenchus]):
    def stage(self, council: Council) -> str:
        return pages.stage(self.rules.inquiry)

    def doing(self, council: Council, member: Member) -> str:
        has = self.rules.inquiry.rounds and self.rules.inquiry.now.contributions.get(member.label)
        if not has:
            return "waiting"
        return f"brought {count(len(has.items), 'finding' if has.bottom_line else 'question')}"

    def sections(self, council: Council) -> list[Section]:
        questions = self.rules.inquiry.questions.values()
        left = [f"**Q{q.number}.** {gist(q.words, 100)}" for q in self.rules.inquiry.left]
        unknown = listed(f"Q{question.number}" for question in questions if question.is_unknown)
        title = f"Left to answer: {len(left)} of {len(questions)}"
        return [*view.sections({title: bullets(left), "Open, as you don't know yet": unknown})]

    def message(self, council: Council, entry: Entry) -> Message | None:
        return spoken(council, entry) if entry.author == CODE else None

    def document(self, council: Council) -> Json:
        inquiry = self.rules.inquiry
        gate = pages.gate(council, inquiry) if inquiry.phase == "gate" else ()
        return {
            "round": len(inquiry.rounds),
            "questions": [
                {
                    "number": q.number,
                    "text": pages.wordings(council, q),
                    "answer": q.answer,
                    "open": q.is_open,
                }
                for q in inquiry.questions.values()
            ],
            "gate": [section.model_dump() for section in gate],
        }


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
    options = {ELENCHUS.marker: front_end.model_dump(mode="json")}
    return replace(ELENCHUS, name=name, purpose=front_end.purpose, own_options=options)
