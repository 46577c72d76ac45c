"""The room, and the work order that can follow any council."""

from bot.council.protocols.room.presentation import RoomPresentation
from bot.council.protocols.room.rules import Room
from bot.council.rules.protocol import Kind

ROOM = Kind(
    name="room",
    purpose="Work out a plan together, until every seat agrees on one revision",
    no_verdict="",
    rules=Room,
    presentation=RoomPresentation,
)
