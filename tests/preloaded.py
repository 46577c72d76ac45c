"""What the fork server loads once, and each command forked from it would take seconds to load."""

import gc
from importlib import import_module

# None of these reads a setting as it is imported. The commands' own modules are left to them.
MODULES = [
    "alembic.command",
    "bot.cli.commands",
    "bot.runtime.councils",
    "bot.runtime.workers",
    "bot.seats.providers.anthropic_messages",
    "bot.seats.providers.openai_chat",
    "bot.seats.providers.openai_responses",
    "bot.slack.server",
    "genai_prices.data",
    "prompt_toolkit",
    "rich.markdown",
    "sqlalchemy.dialects.postgresql",
    "tests.forked",
]


def _warm():
    """What is otherwise made on first use."""
    from bot import resources
    from bot.council.value import Value
    from bot.seats import models
    from bot.seats.exchange import Tokens
    from bot.seats.providers import remote

    remote._tls()
    models._listed_cost("gpt-5", Tokens(0, 0))
    for name in resources.templates().list_templates(["md", "html"]):
        resources.templates().get_template(name)
    values = [Value]
    for value in values:
        value.model_rebuild(raise_errors=False)
        values += value.__subclasses__()


gc.disable()
for name in MODULES:
    import_module(name)
_warm()
gc.freeze()  # Or each child's first full collection would copy every page.
gc.enable()
