"""The floor: code runs one speaking queue, through five gates, to review and ratification.

One seat speaks at a time. A question, a challenge or a request to another seat opens an *item*, and
puts that seat in the queue. A *gate* is a condition that must hold before the council goes on, such
as that every item is closed. When the queue runs dry, code calls once on the seats that can open
the next gate, and then tells the operator.

`gates` holds the conditions, and `rules` the queue and the moves. This file says how it all looks.
"""

from bot.council.model.entries import Entry
from bot.council.model.state import Council, Member
from bot.council.model.view import Message, Section
from bot.council.protocols.floor.rules import Floor
from bot.council.rules import positions
from bot.council.rules.protocol import Kind, Presentation, as_message
from bot.council.text.wording import gist


class FloorPresentation(Presentation[Floor]):
    def stage(self, council: Council) -> str:
        """Say on the card what the next shut gate waits for."""
        return next((f"next: {gate.wants}" for gate in self.rules.gates(council)), "")

    def doing(self, council: Council, member: Member) -> str:
        """Give a seat's stance or readiness for the card, and its place in the queue.

        A seat is ready once it has said that a proposal can be drafted.
        """
        readiness = "ready" if member.label in self.rules.ready else "not ready"
        state = positions.describe_stance(council, member) or readiness
        if council.outcome or member.label not in self.rules.queue:
            return state
        return f"{state}, number {self.rules.queue.index(member.label) + 1} in the queue"

    def sections(self, council: Council) -> list[Section]:
        """List on the card the questions, challenges and requests between seats that are open."""
        return [*self.rules.open_items(council)]

    def message(self, council: Council, entry: Entry) -> Message:
        """Return an entry's message, with a review's verdict or the words that it responds to."""
        if entry.kind == "proposal":
            return positions.proposal(council, entry)
        message = as_message(council, entry)
        if entry.kind == "review":
            verdict = "accepts" if entry.data["accept"] else "wants changes"
            return message.but(title=f"{message.title}: {verdict}")
        about = gist(council.entries[entry.about].text, 200) if entry.about else ""
        return message.but(text=f"> {about}\n\n{entry.text}") if about else message


FLOOR = Kind(
    name="floor",
    purpose="Seats speak one at a time, settle every challenge, and ratify",
    has_drafts=True,
    flaw="one long turn holds everybody up",
    no_verdict="it is kept for comparison, and its seats ratify prose alone",
    rules=Floor,
    presentation=FloorPresentation,
)
