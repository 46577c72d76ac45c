"""The kinds of council, and the register of them.

Each protocol is a module or a package here that implements `rules.protocol` and exports a `Kind`.
To add one, put its `Kind` in `REGISTERED`. Nothing outside this package branches on a protocol's
name: other code reads the kind's facts, or calls its rules, steering or presentation.
"""

from collections.abc import Mapping

from bot.council.model.charter import Charter
from bot.council.model.state import Council
from bot.council.protocols import chair, elenchus, explain, fanout, floor, forge, room
from bot.council.protocols.elenchus.front_end import FrontEnd
from bot.council.protocols.room import work_order
from bot.council.refusal import Refused
from bot.council.rules import buttons, protocol
from bot.council.rules.protocol import FollowUp, Kind

# In the order in which they are offered.
REGISTERED = [
    room.ROOM,
    elenchus.ELENCHUS,
    forge.FORGE,
    chair.CHAIRED,
    fanout.FAN_OUT,
    floor.FLOOR,
    work_order.WORK_ORDER,
    explain.EXPLAIN,
]


def _next_round(earlier: Council, values: Mapping[str, str]) -> Charter:
    """Return the charter for *Continue*, which each protocol makes in its own way."""
    return protocol.steering_of(earlier).next_round(earlier, values.get("text", ""))


def offered(front_ends: Mapping[str, FrontEnd]) -> dict[str, Kind]:
    """Return the kinds that can be opened from a question alone, by name.

    Those that are only follow-ups are left out. Elenchus is offered once for each front end, under
    that front end's name. Raises `Refused` if that name is another protocol's.
    """
    found: dict[str, Kind] = {}
    for kind in REGISTERED:
        if kind is elenchus.ELENCHUS:
            for name, front_end in front_ends.items():
                found[name] = elenchus.with_front_end(name, front_end)
        elif kind.name in front_ends and not kind.follow_up:
            raise Refused(f"A front end cannot be called {kind.name}. Rename its folder.")
        elif not kind.follow_up:
            found[kind.name] = kind
    return found


def follow_ups() -> dict[str, FollowUp]:
    """Return what can be opened from a finished council, by the id of its button."""
    every = [FollowUp(buttons.CONTINUE, _next_round), *(kind.follow_up for kind in REGISTERED)]
    return {follow_up.button.id: follow_up for follow_up in every if follow_up}


def kind_of(charter: Charter) -> Kind:
    """Return the kind of council that a charter opens.

    Usually `charter.protocol` names it. But a work order is stored as a room, and an Elenchus under
    its front end's name. So each of those has a `marker`, a key in the charter's options, which is
    looked for first.
    """
    marked = [kind for kind in REGISTERED if kind.marker in charter.options]
    return (marked or [kind for kind in REGISTERED if kind.name == charter.protocol])[0]
