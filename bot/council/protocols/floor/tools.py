"""The moves of a seat that has the floor."""

from bot.council import moves
from bot.council.moves import Ending, Words
from bot.council.value import Value


class State(Ending):
    text: Words
    ready: bool = False


class Address(Ending):
    seat: str
    text: Words


class Challenge(Ending):
    entry: int
    issue: Words


class Respond(Ending):
    item: int
    text: Words


class Draft(Ending):
    text: Words


class Review(Ending):
    revision: int
    accept: bool
    text: Words


TOOLS: dict[str, type[Value]] = {
    "state": State,
    "ask": Address,
    "challenge": Challenge,
    "request_revision": Address,
    "respond": Respond,
    "resolve": Respond,
    "draft": Draft,
    "review": Review,
    "stance": moves.Stance,
}
