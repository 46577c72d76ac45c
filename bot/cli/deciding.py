"""`council decide`."""

from bot.cli import drawing, records
from bot.cli.running import DONE, say
from bot.cli.terminal import Terminal
from bot.council.text.wording import listed
from bot.report import decision
from bot.runtime.councils import Councils


async def decide(
    councils: Councils, id: str, state: str, note: str, review: str, as_json: bool, overrule: bool
) -> int:
    council, terminal = await councils.council(id), Terminal(as_json)
    superseded = await councils.decisions.decide(
        council, council.operators[0], state, note, review, overrule=overrule
    )
    decided = await councils.decisions.of(council)
    if as_json:
        records.conclude(council, decided, terminal, as_json)
    else:
        terminal.console.print(drawing.plain(f"Council {council.id}: {decision.line(decided)}"))
    if superseded:
        say(f"It supersedes {listed(f'council {each}' for each in superseded)}.")
    if review.strip() and not council.charter.address.can.remind:
        say("A council in a terminal sends no reminder. `council list` marks a review that is due.")
    return DONE
