"""Draws a channel's context, the standing note that each of its councils is given.

It shows in the form that edits it, in the announcement of a change, and in the builder.
"""

from slack_sdk.models.blocks import Block, InputBlock, PlainTextInputElement
from slack_sdk.models.views import View

from bot.council.model.value import Json
from bot.council.text.wording import gist
from bot.runtime.storage import ChannelNote
from bot.slack.views import blocks, forms, prose
from bot.slack.views.prose import Line, Span

# How many of its characters are shown in each place.
ANNOUNCED = 500
IN_THE_BUILDER = 200
HINT = "Every new council in this channel is given it. A change is announced in the channel."


def modal(channel: str, note: ChannelNote, shared: bool, overtaken: bool = False) -> View:
    """Return the form that edits a channel's context.

    It carries the version that it started from. `overtaken` means that someone else saved first.
    Their text is then shown above the box, in which Slack keeps what was typed.
    """
    box = PlainTextInputElement(
        action_id="value",
        multiline=True,
        initial_value=note.text or None,
        placeholder="Who we are, what we run, what we never do",
        max_length=forms.LONGEST_INPUT,
    )
    drawn: list[Block] = []
    if overtaken:
        what = "changed" if note.text else "cleared"
        text = f"Not saved: {note.by} {what} the context while you were editing."
        fix = "Add what you want of theirs to yours, and save again." if note.text else ""
        drawn += [
            blocks.warning(f"{text} {fix or 'Save again to put yours in.'}"),
            *_quoted(note.text),
        ]
    if shared:
        drawn.append(blocks.warning("The other organisation in this channel will read it too."))
    drawn.append(
        InputBlock(block_id="text", label="Context", element=box, hint=HINT, optional=True)
    )
    if note.text:
        drawn.append(blocks.small(f"Last changed by {note.by}. Empty the box to clear it."))
    carries = f"{channel}:{note.version}"
    return blocks.modal("Channel context", drawn, id="context", carries=carries, submit="Save")


def announcement(note: ChannelNote) -> Json:
    """Return the message that tells a channel who changed its context, and to what."""
    text = f"{note.by} {'changed' if note.text else 'cleared'} this channel's context."
    hint = "New councils here are given it. Read or edit it with /council context."
    drawn = [blocks.paragraph(text), *_quoted(blocks.clip(note.text, ANNOUNCED))]
    drawn += [blocks.small(hint)] if note.text else []
    return {"text": blocks.notification(text), "blocks": [block.to_dict() for block in drawn]}


def builder_lines(note: str, file: str, direct: bool) -> list[Block]:
    """Return the builder's small print on what context the seats will be given.

    `note` is the channel's context and `file` the name of the team's context file, or "" for none.
    A builder that is `direct`, from a direct message or Home, has no channel in which to set a
    context.
    """
    lines = []
    if note:
        lines.append(f"The seats are given this channel's context: “{gist(note, IN_THE_BUILDER)}”")
    elif not direct:
        lines.append("This channel has no context. Set one with /council context.")
    if file:
        lines.append(f"The seats are given the team's context file, {file}.")
    return [*map(blocks.small, lines)]


def _quoted(text: str) -> list[Block]:
    """Return a text as a block quotation without live links, or no block if it is empty."""
    return [prose.draw([Line((Span(text),), "quote")], links=False)] if text else []
