"""`council start` before Slack is set up: one council, seen through to its end."""

from bot.cli import asking, ollama, steering
from bot.cli.running import DONE, say
from bot.cli.terminal import Terminal
from bot.runtime.councils import Councils

EXAMPLE = "Should a team of five engineers split its monolith into services this year?"


async def start(councils: Councils, question: str) -> int:
    say(
        "SLACK_BOT_TOKEN and SLACK_APP_TOKEN are not set, so this council meets here. "
        "To get them, see docs/slack.md."
    )
    if set(councils.default_seats("room", "default")) == {"local"}:
        for line in await ollama.advice(councils.settings.variables.get("OLLAMA_HOST", "")):
            say(line)
    alone = not Terminal(as_json=False).can_prompt
    order = asking.order(question.strip() or EXAMPLE, budget="quick", unattended=alone)
    council = await asking.convene(councils, asking.AskOptions(order))
    await steering.run_on(councils, council, as_json=False)
    return DONE
