"""What a scope keeps from other readers: an agent, or another organisation in a shared channel."""

from bot.config.file import ScopeTable
from bot.config.settings import Settings
from bot.council.model.charter import Address
from bot.council.refusal import Refused
from bot.runtime.place import Gone, NotSent, Place, Unclear


def restricts_seats(settings: Settings, name: str) -> bool:
    """Return whether only some seats may see a scope's text. One that was removed allows none."""
    if name != "default" and name not in settings.file.scopes:
        return True
    return bool(settings.scope(name).seats)


def lends(scope: ScopeTable, channel: str, shared: bool) -> bool:
    """Outsiders read what seats repeat, so there the scope must name the channel."""
    return not shared or channel in scope.channels


def has_folder(scope: ScopeTable, channel: str, shared: bool) -> bool:
    return bool(scope.folder) and lends(scope, channel, shared)


def has_tools(scope: ScopeTable, channel: str, shared: bool) -> bool:
    return bool(scope.tools) and lends(scope, channel, shared)


async def check(scope: ScopeTable, address: Address, place: Place, what: str) -> None:
    """Before each use, since a channel can be shared while a council works in it."""
    if lends(scope, address.channel, shared=True):
        return
    try:
        shared = await place.is_shared(address)
    except (NotSent, Unclear, Gone):
        raise Refused(
            f"{what} is off for now: it is not known who can read this channel. Try again."
        ) from None
    if shared:
        raise Refused(f"{what} is off: this channel is now shared with another organisation.")
