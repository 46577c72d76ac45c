"""The modal in which an operator picks colleagues' messages for the seats."""

from collections.abc import Mapping

from slack_sdk.models.blocks import Block, CheckboxesElement, InputBlock, Option
from slack_sdk.models.views import View

from bot.council.model.value import Json
from bot.council.text.wording import gist
from bot.slack.views import blocks

TITLE = "Pass on"
IN_A_GROUP, MOST = 10, 200  # Slack takes ten boxes in one input.


def notice(text: str) -> View:
    return blocks.modal(TITLE, [blocks.paragraph(text)])


def modal(council: str, said: Mapping[str, str], is_over: bool) -> View:
    if not said:
        return notice("Nothing is left to pass on.")
    options = [_option(name, message) for name, message in said.items()][-MOST:]
    how = "The seats get each one whole, with its files, as a quotation from its author."
    drawn: list[Block] = [
        blocks.paragraph(
            f"This council is over, so this opens a next round. {how}" if is_over else how
        )
    ]
    for start in range(0, len(options), IN_A_GROUP):
        boxes = CheckboxesElement(action_id="value", options=options[start : start + IN_A_GROUP])
        label = "More messages" if start else "Messages"
        drawn.append(InputBlock(block_id=f"{start}", label=label, element=boxes, optional=True))
    if len(said) > MOST:
        drawn.append(blocks.small(f"These are the latest {MOST}. Forward an earlier one instead."))
    return blocks.modal(TITLE, drawn, id="pass_on", carries=council, submit="Pass on")


def picked(view: Json) -> list[str]:
    groups = (group["value"] for group in view["state"]["values"].values())
    return [option["value"] for group in groups for option in group.get("selected_options") or ()]


def _option(name: str, said: str) -> Option:
    """Each of an option's two lines holds 75 characters."""
    words = gist(said, 140)
    first = words if len(words) <= 75 else words[:75].rsplit(" ", 1)[0]
    rest = words[len(first) :].strip()
    second = blocks.plain(rest, 75) if rest else None
    return Option(value=name, text=blocks.plain(first, 75), description=second)
