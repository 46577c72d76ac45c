"""The kinds of council. Nothing outside this package branches on a protocol's name."""

from bot.council.charter import Charter
from bot.council.protocols.room import Room
from bot.council.rules import Rules
from bot.council.value import Refused
from bot.council.wording import listed

BUILT_IN: dict[str, type[Rules]] = {"room": Room}


def rules_for(charter: Charter) -> type[Rules]:
    if charter.protocol not in BUILT_IN:
        raise Refused(f"There is no protocol {charter.protocol!r}. Use {listed(BUILT_IN, 'or')}.")
    return BUILT_IN[charter.protocol]
