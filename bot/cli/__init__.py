"""The terminal, and the place where everything is wired together."""


def main() -> None:
    from bot.cli.commands import app

    app(prog_name="council")
