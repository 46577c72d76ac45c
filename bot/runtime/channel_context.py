"""What every council in a channel is given: the channel's note, and its scope's context file."""

from dataclasses import replace

from sqlalchemy import Connection

from bot import resources
from bot.config.settings import Settings
from bot.council.model.charter import Quote
from bot.council.model.commands import Open
from bot.council.model.entries import CONTEXT_FILE
from bot.council.refusal import Refused
from bot.runtime import scopes
from bot.store import channels

# Their keys tell a next round which quotes to replace, and keep them out of its transcript file.
NOTE = "context:note"
FILE = CONTEXT_FILE


def note(text: str) -> tuple[Quote, ...]:
    return (Quote(source="the channel's context", text=text, key=NOTE),) if text else ()


def added_to(db: Connection, settings: Settings, command: Open, shared: bool | None) -> Open:
    """`shared`: with another organisation. A terminal does not know."""
    address, name = command.charter.address, command.charter.scope
    scope = settings.scope(name)
    stored = channels.context(db, address.channel)
    # Where there never was a note, a council keeps the one that it brought from where it was asked.
    given = [*note(stored.text)] if stored.version else [q for q in command.quotes if q.key == NOTE]
    if shared is None:  # What was off stays off.
        shared = address.can.have_outsiders and all(quote.key != FILE for quote in command.quotes)
    is_lent = scopes.lends(scope, address.channel, shared)
    if is_lent and scope.context and (text := _read(settings, name, scope.context)):
        given.append(Quote(source="the team's context file", text=text, key=FILE))
    others = (quote for quote in command.quotes if quote.key not in (NOTE, FILE))
    return replace(command, quotes=(*given, *others))


def _read(settings: Settings, scope: str, written: str) -> str:
    path, limits = settings.path(written), settings.limits
    try:
        if not path.is_file():  # A pipe would never end.
            raise Refused(f"there is no such file. Correct scopes.{scope}.context in council.toml")
        if path.stat().st_size > limits.file_bytes:
            raise Refused(f"it is over the limit of {limits.file_megabytes:g} MB. Shorten it")
        text = resources.as_text(path.read_bytes()).strip()
        if len(text) > limits.file_characters:
            raise Refused(f"it has over {limits.file_characters:,} characters. Shorten it")
    except OSError as error:
        cause = f"{error.strerror}. Let Council read it"
    except Refused as refusal:
        cause = str(refusal)
    else:
        return text
    raise Refused(f"The context file {written} cannot be read: {cause}.")
