"""A channel's context: its form, the word of a change, and its lines in the builder."""

from slack_sdk.models.blocks import Block, InputBlock, PlainTextInputElement
from slack_sdk.models.views import View

from bot.council.model.value import Json
from bot.council.text.wording import gist
from bot.runtime.storage import ChannelNote
from bot.slack.views import blocks, forms, prose
from bot.slack.views.prose import Line, Span

ANNOUNCED, IN_THE_BUILDER = 500, 200  # Characters.
HINT = "Every new council in this channel is given it. A change is announced in the channel."


def modal(channel: str, now: ChannelNote, shared: bool, overtaken: bool = False) -> View:
    """`overtaken`: by someone else's edit. Slack keeps what was typed in the box."""
    box = PlainTextInputElement(
        action_id="value",
        multiline=True,
        initial_value=now.text or None,
        placeholder="Who we are, what we run, what we never do",
        max_length=forms.LONGEST_INPUT,
    )
    drawn: list[Block] = []
    if overtaken:
        what = "changed" if now.text else "cleared"
        text = f"Not saved: {now.by} {what} the context while you were editing."
        fix = "Add what you want of theirs to yours, and save again." if now.text else ""
        drawn += [
            blocks.warning(f"{text} {fix or 'Save again to put yours in.'}"),
            *_quoted(now.text),
        ]
    if shared:
        drawn.append(blocks.warning("The other organisation in this channel will read it too."))
    drawn.append(
        InputBlock(block_id="text", label="Context", element=box, hint=HINT, optional=True)
    )
    if now.text:
        drawn.append(blocks.small(f"Last changed by {now.by}. Empty the box to clear it."))
    carries = f"{channel}:{now.version}"
    return blocks.modal("Channel context", drawn, id="context", carries=carries, submit="Save")


def announcement(now: ChannelNote) -> Json:
    text = f"{now.by} {'changed' if now.text else 'cleared'} this channel's context."
    hint = "New councils here are given it. Read or edit it with /council context."
    drawn = [blocks.paragraph(text), *_quoted(blocks.clip(now.text, ANNOUNCED))]
    drawn += [blocks.small(hint)] if now.text else []
    return {"text": blocks.notification(text), "blocks": [block.to_dict() for block in drawn]}


def given(note: str, file: str, direct: bool) -> list[Block]:
    """What the builder says that the council will get."""
    lines = [f"The seats are given this channel's context: “{gist(note, IN_THE_BUILDER)}”"]
    if not note:
        lines = [] if direct else ["This channel has no context. Set one with /council context."]
    if file:
        lines.append(f"The seats are given the team's context file, {file}.")
    return [*map(blocks.small, lines)]


def _quoted(text: str) -> list[Block]:
    return [prose.draw([Line((Span(text),), "quote")], links=False)] if text else []
