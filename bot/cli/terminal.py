"""The terminal as a council's place."""

import sys
from collections.abc import Callable

from rich.console import Console

from bot.cli import drawing
from bot.council.model.view import Card, Message
from bot.runtime.place import Nowhere, Site


class Terminal(Nowhere):
    def __init__(self, as_json: bool) -> None:
        self.console = Console(stderr=as_json, highlight=False)
        self.console.width = min(self.console.width, 100)
        self.on_card: Callable[[Card], None] = lambda card: None
        self.on_message: Callable[[Message], None] = lambda message: None  # Before it is printed.

    @property
    def can_prompt(self) -> bool:
        return sys.stdin.isatty() and sys.stdout.isatty() and not self.console.stderr

    async def post(self, site: Site, key: str, item: Card | Message) -> str:
        if isinstance(item, Card):
            self.console.print(drawing.plain(item.title, "bold"), end="\n\n")
        else:
            self.on_message(item)
            self.console.print(drawing.message(item))
        return key

    async def update(self, site: Site, card: Callable[[], Card]) -> None:
        self.on_card(card())

    async def tell(self, person: str, message: Message) -> str:
        self.console.print(drawing.message(message))
        return ""
