"""What the fronts on a user's own machine share: orders, files by path, and replies."""

import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from bot import evidence
from bot.config.catalogue import SeatChoice
from bot.config.file import Limits
from bot.council.model.commands import Post
from bot.council.model.state import Council
from bot.council.refusal import Refused
from bot.runtime.files import read_upload
from bot.runtime.opening import Order


class Given(NamedTuple):
    written: str  # As the user named it.
    name: str
    data: bytes


def order(question: str, seats: Sequence[str] | None, **more: Any) -> Order:
    chosen = None if seats is None else tuple(SeatChoice(name=name) for name in seats)
    return Order(question=question, seats=chosen, **more)


def file_at(path: Path, written: str, limits: Limits) -> Given:
    try:
        with path.open("rb") as file:
            return Given(written, path.name, read_within(file, written, limits))
    except OSError as error:
        raise Refused(f"{written} cannot be opened: {error.strerror}. Check the path.") from None


def read_within(file: BinaryIO, written: str, limits: Limits) -> bytes:
    data = file.read(limits.file_bytes + 1)
    try:
        evidence.check_size(len(data), limits)
    except Refused as refusal:
        raise Refused(f"{written} cannot be used: {refusal}.") from None
    return data


async def with_files(
    order: Order, given: Sequence[Given], limits: Limits
) -> tuple[Order, list[bytes]]:
    """The order with these files read, and the blobs to store for them."""
    files, unreadable, blobs = [], [], []
    for written, name, data in given:
        try:
            held, more, unread = await read_upload(name, data, limits)
        except evidence.PastLimit as refusal:
            raise Refused(f"{written} cannot be used: {refusal}.") from None
        except Refused as refusal:
            unreadable.append(f"{name} could not be read: {refusal}")
        else:
            files += held
            unreadable += unread
            blobs += more
    return order.but(files=tuple(files), unreadable=tuple(unreadable)), blobs


def post(council: Council, text: str) -> Post:
    """As its opener."""
    if not text.strip():
        raise Refused("The reply is empty. Say what the seats should hear.")
    return Post(council.operators[0], secrets.token_hex(8), text)
