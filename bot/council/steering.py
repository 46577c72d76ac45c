"""What operators can do in one protocol, beyond what they can in all."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from bot.council.charter import Charter
from bot.council.commands import Act
from bot.council.entry import Entry
from bot.council.rules import Brief, Rules
from bot.council.state import Council, Member
from bot.council.view import Action

R = TypeVar("R", bound=Rules)


@dataclass(frozen=True)
class Steering(Generic[R]):
    """Like `Rules.decide`, it acts only by `council.record`."""

    rules: R

    def frame(self, council: Council, brief: Brief) -> Brief | None:
        """The facilitator's brief, adjusted. None if there is no objective to frame."""
        return brief

    def hear(self, council: Council, entry: Entry) -> None:
        """React to an operator's post."""

    def actions(self, council: Council) -> list[Action]:
        return []

    def act(self, council: Council, act: Act) -> str:
        """Carry out one of `actions`."""
        raise NotImplementedError

    def winds_up(self, council: Council) -> bool:
        """The operator pressed *End*. True if that leads to its own outcome, and cuts nothing."""
        return False

    def may_return(self, member: Member) -> bool:
        """Whether retrying or replacing it could still change anything."""
        return True

    def may_excuse(self, member: Member) -> bool:
        return True

    def next_round(self, council: Council, text: str) -> Charter:
        """The charter of the council that continues this finished one."""
        ask = text or "Take the earlier outcome further, and settle what it left open."
        question = f"{ask}\n\nThis follows on from: {council.charter.question}"
        return council.charter.but(question=question, seats=tuple(m.seat for m in council.seats))
