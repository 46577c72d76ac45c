"""Chance that a replay repeats: it all follows from the council's seed."""

import hashlib
from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T", int, str)


def shuffled(items: Iterable[T], seed: int, purpose: str = "") -> list[T]:
    return sorted(
        items, key=lambda item: hashlib.sha256(f"{seed}/{purpose}/{item}".encode()).digest()
    )
