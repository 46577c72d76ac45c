"""Who is asked to write the first revision, so that not every seat writes one at once.

It is a request and no privilege. It passes on from a seat that fails, is slow or stays silent.
"""

from collections.abc import Collection
from dataclasses import dataclass

from bot.council import events as ev
from bot.council.shuffle import shuffled
from bot.council.state import Council, Forkable


class DraftAsked(ev.Event, name="room.DraftAsked"):
    label: str


@dataclass
class Drafting(Forkable):
    drafter: str = ""
    asked: frozenset[str] = frozenset()  # Since the operator last posted.
    asked_at: int = 0
    is_pressing: bool = True  # The next is to be asked at once, even if it must be woken.

    def evolve(self, council: Council, event: ev.Event) -> None:
        match event:
            case DraftAsked(label=label):
                self.drafter, self.asked = label, self.asked | {label}
                self.asked_at, self.is_pressing = council.seq, False
            case ev.Proposed():
                self.drafter = ""
            case ev.TurnEnded(conversation=self.drafter, how="done") if event.turn > self.asked_at:
                self.drafter = ""
            case ev.Failed(conversation=self.drafter) | ev.Overdue():
                self.drafter, self.is_pressing = "", True
            case ev.Said() if council.seq in council.operator_posts and not self.drafter:
                self.asked, self.is_pressing = frozenset(), True

    def others(self, council: Council, opened: Collection[str]) -> list[str]:
        """Who could be asked next, in the order of the draw."""
        able = (m.label for m in council.seated if not council.failure(m.label))
        left = [label for label in able if label in opened and label not in self.asked]
        return [] if council.revision else shuffled(left, council.charter.seed, "drafter")

    def next(self, council: Council, opened: Collection[str], due: Collection[str]) -> str:
        """After a silent one nobody is woken for it, since another seat may be proposing.

        If none is, the room falls idle or the wait becomes overdue.
        """
        others = [] if self.drafter else self.others(council, opened)
        about_to_work = set(due) - {turn.actor for turn in council.running.values()}
        return next((label for label in others if self.is_pressing or label in about_to_work), "")
