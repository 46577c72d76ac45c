"""The terminal, and the place where everything is wired together."""

import io
import sys


def main() -> None:
    from bot.cli.commands import app

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    # A byte that is not UTF-8 arrives as half a character, which nothing could store.
    app([word.encode(errors="replace").decode() for word in sys.argv[1:]], prog_name="council")
