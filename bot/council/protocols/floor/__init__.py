"""The floor: code runs one speaking queue, through five gates, to review and ratification."""

from bot.council.model.entries import Entry
from bot.council.model.state import Council, Member
from bot.council.model.view import Message, Section
from bot.council.protocols.floor.rules import Floor
from bot.council.rules import positions
from bot.council.rules.protocol import Kind, Presentation, spoken
from bot.council.text.wording import gist


class FloorPresentation(Presentation[Floor]):
    def stage(self, council: Council) -> str:
        return next((f"next: {gate.wants}" for gate in self.rules.gates(council)), "")

    def doing(self, council: Council, member: Member) -> str:
        label = member.label
        place = (
            f"number {self.rules.queue.index(label) + 1} in the queue"
            if label in self.rules.queue
            else ""
        )
        state = positions.standing(council, member) or (
            "ready" if label in self.rules.ready else "not ready"
        )
        return state if council.outcome or not place else f"{state}, {place}"

    def sections(self, council: Council) -> list[Section]:
        return [*self.rules.open_items(council)]

    def message(self, council: Council, entry: Entry) -> Message:
        if entry.kind == "proposal":
            return positions.proposal(council, entry)
        message = spoken(council, entry)
        if entry.kind == "review":
            return message.but(
                title=message.title + (": accepts" if entry.data["accept"] else ": wants changes")
            )
        about = gist(council.entries[entry.about].text, 200) if entry.about else ""
        return message.but(text=f"> {about}\n\n{entry.text}") if about else message


FLOOR = Kind(
    name="floor",
    purpose="Seats speak one at a time, settle every challenge, and ratify",
    flaw="one long turn holds everybody up",
    no_verdict="it is kept for comparison, and its seats ratify prose alone",
    rules=Floor,
    presentation=FloorPresentation,
)
