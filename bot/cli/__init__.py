"""The terminal, and the place where everything is wired together."""

import io
import sys


def main() -> None:
    from bot.cli.commands import app

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    app(prog_name="council")
