"""What reading one file may cost."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from bot.council.refusal import Refused

if TYPE_CHECKING:
    from bot.config.settings import Limits

MB = 2**20
SEND_LESS = "Send only the part that matters"


class PastLimit(Refused):
    """The message names the limit."""


@dataclass(frozen=True)
class Bounds:
    characters: int
    files: int = 20
    seconds: int = 60
    memory_bytes: int = 400 * MB
    unpacked_bytes: int = 100 * MB
    drawing_bytes: int = 30 * MB  # A PDF's page descriptions, once unpacked.
    tags: int = 500_000  # About as many as the Word and HTML readers can hold in that memory.

    @classmethod
    def of(cls, limits: "Limits") -> Self:
        """The defaults suit the default limits, and grow with an installation that raises them."""
        usual = type(limits)()
        scale = max(
            1, limits.file_bytes / usual.file_bytes, limits.file_characters / usual.file_characters
        )
        costs = (cls.seconds, cls.memory_bytes, cls.unpacked_bytes, cls.drawing_bytes, cls.tags)
        return cls(limits.file_characters, limits.files, *(int(cost * scale) for cost in costs))

    def check_characters(self, characters: int) -> None:
        if characters > self.characters:
            raise PastLimit(
                f"it is over the limit of {self.characters:,} characters a file. {SEND_LESS}"
            )

    def check_tags(self, tags: int) -> None:
        if tags > self.tags:
            raise PastLimit(f"its markup is over the limit of {self.tags:,} tags. {SEND_LESS}")

    def join(self, lines: Iterable[str]) -> str:
        """Stops at the first line that is past the limit, so that the rest is never made."""
        kept, characters = [], 0
        for line in lines:
            self.check_characters(characters + len(line))
            characters += len(line) + 1
            kept.append(line)
        text = "\n".join(kept)
        if not text.strip():
            raise Refused("it is empty. Check that it was saved, and send it again")
        return text


def check_unpacked(size: int, limit: int) -> None:
    if size > limit:
        raise PastLimit(f"it unpacks to more than the limit of {limit // MB} MB. {SEND_LESS}")
