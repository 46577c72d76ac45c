"""The modal in which an outcome is shared."""

from slack_sdk.models.blocks import Block, ConversationFilter, ConversationSelectElement, InputBlock
from slack_sdk.models.views import View

from bot.council.model.view import Field, Option
from bot.slack.views import blocks, forms

SURE = Field(
    id="sure",
    label="This council is in a private channel. Share it outside?",
    kind="choice",
    options=(Option(value="yes", label="Yes, share it", hint="The report has all that was said"),),
)


def modal(council: str, is_private: bool) -> View:
    only = ConversationFilter(
        include=["public", "private", "im"],
        exclude_bot_users=True,
        exclude_external_shared_channels=True,
    )
    drawn: list[Block] = [
        blocks.paragraph("This posts the answer, the dissent and the report, with its transcript."),
        InputBlock(
            block_id="to",
            label="Share to",
            element=ConversationSelectElement(action_id="value", filter=only),
        ),
        *forms.inputs([SURE] if is_private else []),
    ]
    return blocks.modal("Share", drawn, id="share", carries=council, submit="Share")
