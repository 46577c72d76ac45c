"""A driver's claim on one council.

Taking a council raises its epoch in the database. Every write of the driver names the epoch that
it took, so once another process has taken the council, the writes of this one fail with
`Superseded`. Slack knows nothing of epochs, so before it posts a driver also checks that the claim
was confirmed only a moment ago.
"""

import asyncio
import time
from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar

from sqlalchemy import Connection

from bot.council.engine import CommandResult
from bot.council.model.commands import Command
from bot.council.model.state import Council
from bot.council.model.view import Card
from bot.runtime.commit import Committer, Payload
from bot.runtime.place import NotSent
from bot.store import councils

P = ParamSpec("P")
T = TypeVar("T")
LEASE_SECONDS = 5  # Well under the time after which another worker takes the council.


class Lease:
    """The council that a driver holds, and the only way in which the driver changes it."""

    def __init__(self, committer: Committer, council: Council, epoch: int, taken_at: float) -> None:
        self.committer = committer
        self.database = committer.database
        self.id = council.id
        self.epoch = epoch
        self.confirmed_at = taken_at  # When the council was last known to be ours.
        self.is_superseded = False
        self.changed = asyncio.Event()  # Setting it wakes the driver.
        self._council = council

    @property
    def council(self) -> Council:
        """The newest state of the council that this process has seen."""
        self._council = self.committer.latest(self._council)
        return self._council

    async def submit(self, command: Command, payload: Payload | None = None) -> CommandResult:
        """Commit a command, unless another driver has taken the council."""
        return await self.committer.commit(self.id, command, self.epoch, payload)

    async def write(
        self, function: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run a transaction on the council's other rows, unless another driver has taken it."""

        def guarded(db: Connection) -> T:
            councils.lock(db, self.id, self.epoch)
            return function(db, *args, **kwargs)

        return await self.database.write(guarded)

    def check_before_sending(self) -> None:
        """Raise `NotSent` unless the lease was confirmed within the last few seconds.

        A process that was frozen for longer may have lost the council, and would then post what its
        new driver posts too.
        """
        if time.monotonic() - self.confirmed_at > LEASE_SECONDS:
            raise NotSent(1)


class Activity:
    """What a council's running turns are doing right now. None of it is stored."""

    def __init__(self, changed: asyncio.Event) -> None:
        self.written: dict[str, str] = {}  # Each model's unfinished response, for a terminal.
        self._changed = changed
        self._started: dict[str, float] = {}
        self._notes: dict[str, str] = {}

    def start(self, conversation: str) -> None:
        """Note that a turn has begun, so that the card can show how long it has run."""
        self._started[conversation] = time.monotonic()
        self.note(conversation, "")

    def end(self, conversation: str) -> None:
        """Forget a conversation's turn once it is over, with any unfinished response."""
        self._started.pop(conversation, None)
        self.written.pop(conversation, None)

    def note(self, conversation: str, text: str) -> None:
        """Put a few words on the card to say why a turn is slow, or with "" take them off."""
        if self._notes.get(conversation, "") != text:
            self._notes[conversation] = text
            self._changed.set()

    def notes_now(self) -> dict[str, str]:
        """Return, for each running conversation, the words that follow "working" on the card.

        They say how many minutes the turn has run and why it is slow, as in " for 2 min: in line
        for its provider".
        """
        found = {}
        for conversation, started in self._started.items():
            minutes = int(time.monotonic() - started) // 60
            found[conversation] = f" for {minutes} min" if minutes else ""
            if note := self._notes.get(conversation):
                found[conversation] += f": {note}"
        return found

    def shown_on(self, card: Card) -> Card:
        """Add to each working seat's row how long it has worked, and any note."""
        notes = self.notes_now()
        rows = (row.but(doing=row.doing + notes.get(row.working, "")) for row in card.rows)
        return card.but(rows=tuple(rows))
