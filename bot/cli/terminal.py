"""The terminal as a council's place."""

import sys
from collections.abc import Awaitable, Callable

from rich.console import Console

from bot.cli import drawing
from bot.council.charter import Address, Upload
from bot.council.refusal import Refused
from bot.council.view import Card, Message
from bot.runtime.place import Links, Site


class Terminal:
    links: Links | None = None

    def __init__(self, as_json: bool) -> None:
        self.console = Console(stderr=as_json, highlight=False)
        self.console.width = min(self.console.width, 100)
        self.on_card: Callable[[Card], None] = lambda card: None
        self.on_message: Callable[[Message], None] = lambda message: None  # Before it is printed.

    @property
    def can_prompt(self) -> bool:
        return sys.stdin.isatty() and sys.stdout.isatty() and not self.console.stderr

    def link(self, site: Site) -> str:
        return ""

    async def pace(self, site: Site, urgent: Callable[[], bool]) -> None:
        pass

    async def post(self, site: Site, key: str, item: Card | Message) -> str:
        if isinstance(item, Card):
            self.console.print(drawing.plain(item.title, "bold"), end="\n\n")
        else:
            self.on_message(item)
            self.console.print(drawing.message(item))
        return key

    async def update(self, site: Site, card: Callable[[], Card]) -> None:
        self.on_card(card())

    async def edit(self, site: Site, reference: str, message: Callable[[], Message]) -> None:
        """What is printed stays, and has no buttons."""

    async def find(self, site: Site, key: str, since: float) -> str | None:
        return None  # It was another run's screen.

    async def upload(
        self, site: Site, name: str, data: bytes, remember: Callable[[str], Awaitable[None]]
    ) -> None:
        """Files stay in the database, and `council export` writes them."""

    async def uploaded(self, reference: str) -> bool:
        return False

    async def download(self, upload: Upload, limit: int) -> bytes:
        raise Refused("a terminal takes files only with `council ask --file`")

    async def is_shared(self, address: Address) -> bool:
        return False

    async def tell(self, person: str, message: Message) -> str:
        self.console.print(drawing.message(message))
        return ""
