"""`council start` before Slack is set up: one council, seen through to its end."""

from bot.cli import ollama, steering
from bot.cli.live import LiveCouncil
from bot.cli.running import DONE, say
from bot.cli.terminal import Terminal
from bot.council.commands import Act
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
    terminal = Terminal(as_json=False)
    order = steering.order(
        question.strip() or EXAMPLE, budget="quick", lock=not terminal.can_prompt
    )
    council = await steering.convene(councils, order)
    while not terminal.can_prompt and not council.outcome:
        if not await LiveCouncil(councils, council, terminal).run(may_prompt=False):
            return DONE
        council = await councils.council(council.id)
        if not council.outcome:
            action = "go_on" if council.awaits_an_answer and not council.paused else "end"
            then = "go on without an answer" if action == "go_on" else "end where they stand"
            say(f"Nobody can reply here, so the seats {then}.\n")
            await councils.submit(council.id, Act(council.operators[0], action))
    await steering.run_on(councils, council, as_json=False)
    return DONE
