"""A proposal's whole text, and what becomes of one that came too late."""

from bot.council import edits
from bot.council.charter import File
from bot.council.moves import Propose
from bot.council.refusal import Refused
from bot.council.state import Council, Turn
from bot.council.wording import gist

LONG, EXCERPT = 600, 240  # Characters.


def check_form(proposal: Propose) -> None:
    if bool(proposal.text.strip()) == bool(proposal.edits):
        raise Refused("Give the whole answer as `text`, or changes as `edits`: one of the two.")
    if proposal.edits and not proposal.base:
        raise Refused("`edits` need a revision as their `base`. Give the first whole, as `text`.")


def whole_text(council: Council, proposal: Propose) -> str:
    """As built on the current revision."""
    if proposal.edits and council.revision:
        return edits.applied(council.revision.entry.text, proposal.edits)
    return proposal.text.strip()


def keep_late(council: Council, turn: Turn, proposal: Propose, files: tuple[File, ...]) -> str:
    """Keep it as a finding, and return what to tell its author."""
    text = proposal.text.strip()
    if proposal.edits:
        text = f"I would change revision {proposal.base}:\n{edits.in_words(proposal.edits)}"
    seq = council.said_before(turn.actor, text)
    if len(text) > LONG:
        seq = seq or council.say(turn, "finding", text, excerpt=gist(text, EXCERPT))
        return f"Your text was kept as entry {seq}, of which the others are sent only the start."
    if files or not seq:
        council.say(turn, "finding", text, files=files)
    return "Your text was kept as a finding."
