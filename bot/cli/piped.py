"""Standard input. It is read only when "-" asks for it, so that an idle pipe hangs nothing."""

import os
import stat
import sys

from bot.cli.running import say
from bot.config.file import Limits
from bot.council.refusal import Refused
from bot.runtime import files

DASH, NAME = "-", "stdin"


def read(limits: Limits) -> bytes:
    if sys.stdin and sys.stdin.isatty():
        say("Reading standard input. End it with Ctrl-D.")
    try:
        data = files.read_within(sys.stdin.buffer, "Standard input", limits) if sys.stdin else b""
    except OSError as error:
        raise Refused(f"Standard input cannot be read: {error.strerror}.") from None
    if not data.strip():
        raise Refused("Standard input is empty. Check the command that should write to it.")
    return data


def mention_if_unread() -> None:
    status = os.fstat(sys.stdin.fileno()) if sys.stdin else None
    if status and (
        stat.S_ISFIFO(status.st_mode) or stat.S_ISSOCK(status.st_mode) or status.st_size
    ):
        say("Standard input was left unread. To give it to the seats, add --file -")
