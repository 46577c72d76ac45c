"""How a room looks to people."""

from bot.council.model.entries import Entry
from bot.council.model.state import Council, Member
from bot.council.model.view import Message
from bot.council.protocols.room.rules import Room
from bot.council.rules import choices, positions
from bot.council.rules.protocol import Presentation, spoken


class RoomPresentation(Presentation[Room]):
    def stage(self, council: Council) -> str:
        if not (revision := council.revision):
            drafter = self.rules.drafting.drafter
            return f"{drafter} is drafting" if drafter else "no revision yet"
        choice = revision.entry.choice
        return f"revision {revision.number}" + (
            f", for {choices.in_words(choice)}" if choice else ""
        )

    def doing(self, council: Council, member: Member) -> str:
        stance = council.stance(member.label)
        if stance and stance.position == "agree" and not self.rules.counts(council, member.label):
            return f"agreed with r{len(council.revisions)}, and must confirm it"
        opened = "has opened" if member.label in self.rules.opened else "has not opened"
        if choice := choices.opened_with(council, member):
            opened = f"opened for {choices.in_words(choice)}"
        return positions.standing(council, member) or opened

    def message(self, council: Council, entry: Entry) -> Message:
        if entry.kind == "proposal":
            return positions.proposal(council, entry).but(text=self.rules.readable(entry.text))
        message = spoken(council, entry)
        if entry.excerpt:
            return message.but(title="A draft that crossed with another")
        if entry.seq in self.rules.openings:
            return message.but(title=f"Opening {message.title[0].lower()}{message.title[1:]}")
        return message
