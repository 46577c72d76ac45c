"""Writes a conversation's next message, and keeps count of exactly what it carries."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from jinja2 import Template

from bot import resources
from bot.council.charter import PAGE, File
from bot.council.entry import Entry
from bot.council.rules import Brief
from bot.council.state import Conversation, Council, Member
from bot.council.wording import count, gist
from bot.seats import quoting
from bot.seats.context import Context
from bot.seats.exchange import Picture, ToolResult

BYTES_A_TOKEN = 3  # On the safe side: English prose has about four.
PICTURE_BYTES = 2_000 * BYTES_A_TOKEN
# Anthropic takes 32 MB a request. In base64 this is 28 MB, and the rest is for the words.
PICTURES_A_REQUEST = 21_000_000
INDEXED = 60


class DoesNotFit(Exception):
    pass


def size(text: str) -> int:
    return len(text.encode(errors="replace"))


def picture_cost(media_type: str, data: bytes) -> int:
    """Each page of a scan costs what a picture does."""
    if media_type != "application/pdf":
        return PICTURE_BYTES
    # Pages can be listed in a compressed part of the file, and their images cannot.
    pages = re.findall(rb"/Type\s*/Page\b", data) or re.findall(rb"/Subtype\s*/Image\b", data)
    return PICTURE_BYTES * max(1, len(pages))


def page(text: str, number: int) -> str:
    return text[(number - 1) * PAGE : number * PAGE]


def render(template: str, council: Council, member: Member, brief: Brief, small: bool) -> str:
    facts = {
        "label": member.label,
        "persona": member.seat.persona,
        "tier": member.seat.tier,
        "small": small,
        "labels": [seat.label for seat in council.seated],
        "revision": len(council.revisions),
        "unanswered": any(
            council.entries[q].author == member.label for q in council.passed_questions
        ),
        "has_folder": council.charter.has_folder and brief.may_read,
        "web_search": council.charter.web_search and brief.web_search,
        "quote": quoting.quote,
    }
    facts |= brief.facts
    facts["fill"] = lambda source: _compiled(source).render(facts).strip()
    return resources.templates().get_template(template).render(facts).strip()


@lru_cache(maxsize=64)
def _compiled(source: str) -> Template:
    """A front end's template, from the copy that its council was opened with."""
    return resources.templates().from_string(source)


@dataclass
class MessageWriter:
    """One message to a seat, written within `room` bytes."""

    context: Context
    member: Member
    room: int
    can_read: bool
    picture_room: int  # In bytes of file, since every request carries the earlier ones again.
    parts: list[str] = field(default_factory=list)
    carried: list[int] = field(default_factory=list)
    skipped: list[int] = field(default_factory=list)
    pages: list[tuple[str, int]] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "\n\n".join(self.parts)

    async def news(self, brief: Brief, conversation: Conversation) -> None:
        """All that the seat has not been sent yet."""
        await self._carry([entry for entry in brief.entries if not conversation.knows(entry.seq)])

    async def start(
        self, brief: Brief, objective: str | None, results: Sequence[ToolResult]
    ) -> None:
        """A first message, or a rebuild: the essentials, what else fits, and a list of the rest."""
        if objective is not None:
            # A small model takes "objective" for what it must bring about.
            small = self.member.seat.small
            title = "The question" if small else "The objective, locked by the operator"
            self._add(f"{title}:\n{quoting.quote(objective)}")
        chosen = [entry for entry in brief.entries if entry.seq in brief.essential]
        others = [entry for entry in brief.entries if entry.seq not in brief.essential]
        lately = "\n".join(result.text for result in results)
        spare = (self.room - sum(map(self._cost, chosen)) - size(lately)) // 2
        while others and (spare := spare - self._cost(others[-1])) > 0:
            chosen.append(others.pop())
        if others:
            self.skipped = [entry.seq for entry in others]
            self._index(others)
        self.room -= size(lately)
        await self._carry(sorted(chosen, key=lambda entry: entry.seq))
        if lately:
            self.parts.append(f"What your last tool calls returned:\n{lately}")

    def _index(self, entries: list[Entry]) -> None:
        lines = [f"There is no room for {count(len(entries), 'earlier item')} of the record."]
        if self.can_read:
            lines[0] += " You can `read` any entry by its number. The latest:"
            for entry in entries[-min(INDEXED, self.room // 2_000 + 1) :]:
                lines += [quoting.header(entry), quoting.quote(gist(entry.text, 80))]
        self._add("\n".join(lines))

    def _cost(self, entry: Entry) -> int:
        return size(quoting.block(entry, self.member.label)) + 200 * len(entry.files)

    def _add(self, text: str) -> None:
        self.room -= size(text)
        self.parts.append(text)

    async def _carry(self, entries: list[Entry]) -> None:
        # Words come before files, which can be read later a page at a time.
        self.room -= sum(map(self._cost, entries))
        if self.room < 0:
            raise DoesNotFit
        files = dict.fromkeys(file for entry in entries for file in entry.files)
        shown = {f: await self._file(f) for f in sorted(files, key=lambda file: file.characters)}
        for entry in entries:
            enclosed = [
                shown.pop(f, f"File {quoting.name(f.name)}, as above.") for f in entry.files
            ]
            self.parts.append("\n".join([quoting.block(entry, self.member.label), *enclosed]))
            self.carried.append(entry.seq)

    async def _file(self, file: File) -> str:
        title = f"File {quoting.name(file.name)}"
        if not file.text_sha256:
            return f"{title} {await self._picture(file)}"
        rest = "Use `read` for more." if self.can_read else "Say so if the rest could matter."
        if not file.on_request:
            text = (await self.context.blob(file.text_sha256)).decode()
            if len(text) <= self.room and size(whole := quoting.quote(text)) <= self.room:
                self.room -= size(whole)
                self.pages += [(file.sha256, number + 1) for number in range(file.pages)]
                return f"{title}, whole:\n{whole}"
            if size(first := quoting.quote(page(text, 1))) <= self.room:
                self.room -= size(first)
                self.pages.append((file.sha256, 1))
                return f"{title} is too long to send whole. {rest} Page 1 of {file.pages}:\n{first}"
        return f"{title} has {count(file.pages, 'page')}, not sent here. {rest}"

    async def _picture(self, file: File) -> str:
        if not self.member.seat.sees_images:
            return "is an image or a scan, which you cannot see. Do not guess at it."
        data = await self.context.blob(file.sha256)
        cost = picture_cost(file.media_type, data)
        if cost > self.room or len(data) > self.picture_room:
            return (
                "is an image or a scan that there is no room for, so you cannot see it. "
                "Do not guess at it, and say so if it could matter."
            )
        self.room -= cost
        self.picture_room -= len(data)
        picture = Picture(name=file.name, media_type=file.media_type, sha256=file.sha256)
        self.pictures.append(picture)
        self.pages.append((file.sha256, 1))
        return "is attached to this message."
