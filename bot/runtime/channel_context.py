"""What every council in a channel is given: the channel's note, and its scope's context file."""

from sqlalchemy import Connection

from bot.config.settings import Settings
from bot.council.commands import Open


def added_to(db: Connection, settings: Settings, command: Open, shared: bool | None) -> Open:
    """`shared`: with another organisation. A terminal does not know."""
    return command
