"""The kinds of council. Nothing outside this package branches on a protocol's name."""

from collections.abc import Mapping

from bot.council.model.charter import Charter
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
_CONTINUE = FollowUp(
    buttons.CONTINUE,
    lambda earlier, values: protocol.steering_of(earlier).next_round(
        earlier, values.get("text", "")
    ),
)


def offered(front_ends: Mapping[str, FrontEnd]) -> dict[str, Kind]:
    """Those that open from a question alone. An Elenchus is offered once for each front end."""
    found: dict[str, Kind] = {}
    for kind in REGISTERED:
        if kind is elenchus.ELENCHUS:
            found |= {
                name: elenchus.with_front_end(name, each) for name, each in front_ends.items()
            }
        elif kind.name in front_ends and not kind.follow_up:
            raise Refused(f"A front end cannot be called {kind.name}. Rename its folder.")
        elif not kind.follow_up:
            found[kind.name] = kind
    return found


def follow_ups() -> dict[str, FollowUp]:
    """What can be opened from a finished council, by the id of its button."""
    every = [_CONTINUE, *(kind.follow_up for kind in REGISTERED if kind.follow_up)]
    return {each.button.id: each for each in every}


def kind_of(charter: Charter) -> Kind:
    marked = [kind for kind in REGISTERED if kind.marker in charter.options]
    return (marked or [kind for kind in REGISTERED if kind.name == charter.protocol])[0]
