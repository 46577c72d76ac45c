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


def own(address: Address) -> list[Action]:
    if address.front != "slack":
        return []
    return [SHARE, ARCHIVE] if address.made_by_bot else [SHARE]


def offered(council: Council) -> list[Action]:
    """Every action that can be taken now, in Slack."""
    return controls.offered(council) + (own(council.charter.address) if council.outcome else [])


def added_to(item: Shown, address: Address) -> Shown:
    if not (item.is_over if isinstance(item, Card) else item.is_outcome):
        return item
    there = {action.id for action in item.actions}  # Format 0001 queued outcomes with them.
    more: list[Action] = [action for action in own(address) if action.id not in there]
    return item.but(actions=(*item.actions, *more))
