"""What a conversation's next call is given besides its messages: prompts and tools."""

from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from typing import Self

from bot.council import engine
from bot.council.rules import Brief
from bot.council.state import Council, actor_of
from bot.seats import prompt, tools
from bot.seats.exchange import Tool


@dataclass(frozen=True)
class Setup:
    brief: Brief
    system: str
    status: str
    tools: list[Tool]
    legal: list[Tool]
    web_search: bool

    @classmethod
    def of(cls, council: Council, conversation: str, small: bool) -> Self:
        brief, member = engine.brief(council, conversation), council.members[actor_of(conversation)]
        system, status = (
            prompt.render(template, council, member, brief, small)
            for template in (brief.system, brief.status)
        )
        has_reading = council.charter.has_folder or any(entry.files for entry in brief.entries)
        offered = tools.offered(brief, small, has_reading)
        legal = tools.offered(brief, True, has_reading)
        if has_reading or council.conversation(conversation).skipped:
            legal += [tool for tool in offered if tool.name == "read" and tool not in legal]
        web_search = council.charter.web_search and brief.web_search
        return cls(brief, system, status, offered, legal, web_search)

    @cached_property
    def _fixed(self) -> bytes:
        parts = [self.system, *(tool.model_dump_json() for tool in self.tools)]
        return "".join(parts).encode(errors="replace")

    @property
    def size(self) -> int:
        return len(self._fixed) + prompt.size(self.status)

    @cached_property
    def sha256(self) -> str:
        return sha256(self._fixed + bytes([self.web_search])).hexdigest()
