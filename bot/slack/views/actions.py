"""The buttons that Slack adds to a finished council, and carries out by itself."""

from typing import TypeVar

from bot.council.engine import controls
from bot.council.model.charter import Address
from bot.council.model.state import Council
from bot.council.model.view import Action, Card, Message

Shown = TypeVar("Shown", Card, Message)
SHARE = Action(id="share", label="Share")
ARCHIVE = Action(
    id="archive",
    label="Archive",
    confirm="Archive this channel? Its messages stay, and it can be unarchived.",
)


def slack_only(address: Address) -> list[Action]:
    """Return the buttons that a finished council has only in Slack: *Share*, and perhaps *Archive*.

    *Archive* is offered only in a channel that the bot made.
    """
    if address.front != "slack":
        return []
    return [SHARE, ARCHIVE] if address.made_by_bot else [SHARE]


def offered(council: Council) -> list[Action]:
    """Return every action that can be taken on a council now, Slack's own among them."""
    in_slack = slack_only(council.charter.address) if council.outcome else []
    return controls.offered(council) + in_slack


def with_slack_only(item: Shown, address: Address) -> Shown:
    """Return an outcome or a finished card with Slack's own buttons added, and others unchanged."""
    if not (item.is_over if isinstance(item, Card) else item.is_outcome):
        return item
    there = {action.id for action in item.actions}  # An old release may have added them already.
    more: list[Action] = [action for action in slack_only(address) if action.id not in there]
    return item.but(actions=(*item.actions, *more))
