"""Holds what a seat wrote against the texts of its sources, which the engine cannot read."""

import asyncio
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

from cachetools import LRUCache

from bot.council import engine, figures, moves, quotations, schema, sources
from bot.council.charter import File
from bot.council.commands import Move
from bot.council.entry import FOLDER_PAGES, OPERATOR, Citation, Entry
from bot.council.refusal import Refused
from bot.council.rules import Briefing
from bot.council.value import Value
from bot.council.wording import gist, listed, quote
from bot.evidence import positions
from bot.seats import quoting
from bot.seats.context import Context

MOST_CITES, LONGEST_QUOTE, REMEMBERED_FILES = 20, 1_000, 40
CITES = schema.many(schema.record(source=schema.text(), quote=schema.text()), MOST_CITES) | {
    "description": "For each fact that you take from a file, a folder path or an entry: its name "
    "or number, and a short quotation, word for word. Code checks it."
}
_ENTRY = re.compile(r"\[?(?:entry|calculation|lookup)? ?#?(\d{1,9})\]?(?: \(.*\))?", re.I)
_numbers: LRUCache[str, figures.Numbers] = LRUCache(REMEMBERED_FILES)  # By a text's hash.


class Cite(Value):
    source: moves.Words | int
    quote: moves.Words


class Citing(Value):
    cites: list[Cite] = []


@dataclass
class Sources:
    """Those that one conversation may see now."""

    context: Context
    conversation: str
    from_the_folder: list[bytes] = field(default_factory=list)  # To store, so that `verify` can.
    _blobs: dict[str, bytes] = field(default_factory=dict)

    @cached_property
    def _brief(self) -> Briefing:
        return engine.brief(self.context.council, self.conversation)

    @cached_property
    def _entries(self) -> dict[int, Entry]:
        return {entry.seq: entry for entry in (*self._brief.entries, *self._brief.work)}

    @cached_property
    def _files(self) -> dict[str, Entry]:
        return {name: e for name, e in self.context.council.files.items() if e.seq in self._entries}

    def entry_of(self, file: File) -> int:
        """The entry that brought it, or 0 if it is the folder's."""
        held = self._held(file.name)
        return held.seq if held else 0

    def _held(self, name: str) -> Entry | None:
        loosely = (e for held, e in self._files.items() if held.casefold() == name.casefold())
        return self._files.get(name) or next(loosely, None)

    async def file(self, name: str) -> File:
        council, held = self.context.council, self._held(name)
        if held:
            file = held.files[0]
        elif council.charter.has_folder and self._brief.may_read:
            file, blobs = await self.context.folder_file(name)
            self.from_the_folder += blobs
            self._blobs |= {file.sha256: blobs[0], file.text_sha256: blobs[-1]}
        else:
            names = listed(map(quoting.name, self._files)) or "none"
            raise Refused(f"There is no file {quoting.name(name)}. The files are: {names}.")
        # An aside is about what seats said, so there their words are its source.
        if held and (held.author != OPERATOR or (file.by_seats and not council.kind.is_aside)):
            raise Refused(f"Seats wrote {quoting.name(name)}, and their words are not a source.")
        if not file.text_sha256:
            raise Refused(f"{quoting.name(name)} is an image or a scan, and has no text.")
        return file

    async def blob(self, sha256: str) -> bytes:
        return self._blobs.get(sha256) or await self.context.blob(sha256)

    async def with_citations(self, move: Move) -> Move:
        """Take `cites` out of the move's arguments, and check each."""
        arguments = {key: value for key, value in move.arguments.items() if key != "cites"}
        try:
            cites = moves.parse_arguments(Citing, move.name, move.arguments).cites
            if len(cites) > MOST_CITES:
                raise Refused(f"Cite at most {MOST_CITES} passages.")
            found = tuple(dict.fromkeys([await self._citation(cite) for cite in cites]))
        except Refused as refusal:
            return replace(move, refusal=f"Nothing was posted. {refusal}")
        return replace(move, arguments=arguments, cites=found)

    async def _citation(self, cite: Cite) -> Citation:
        name = str(cite.source).strip('"')
        if len(cite.quote) > LONGEST_QUOTE or not quotations.bare(cite.quote):
            raise Refused(
                f"A quotation needs some words, and at most {LONGEST_QUOTE:,} characters."
            )
        number = None if self._held(name) else _ENTRY.fullmatch(name)
        entry = self._entry(int(number[1])) if number else None
        if entry and entry.kind != "file":
            if quotations.bare(cite.quote) in quotations.bare(entry.input):
                raise Refused(f"“{gist(cite.quote)}” was typed into entry {entry.seq}, not found.")
            title, text, sha256, seq = sources.title(entry), entry.text, "", entry.seq
        else:
            file = await self.file(entry.files[0].name if entry else name)
            text = (await self.blob(file.text_sha256)).decode()
            title, sha256, seq = file.name, file.text_sha256, self.entry_of(file)
        where = await asyncio.to_thread(locate, text, cite.quote, title)
        return Citation(source=title, quote=cite.quote, where=where, sha256=sha256, entry=seq)

    def _entry(self, seq: int) -> Entry:
        entry = self._entries.get(seq)
        if entry is None or entry.kind == "withdrawn":
            raise Refused(f"There is no entry {seq} that you can read.")
        if entry.author != OPERATOR and seq not in self.context.council.work:
            raise Refused(f"Entry {seq} is a seat's words, which are not a source.")
        return entry


def locate(text: str, words: str, title: str) -> str:
    searched = quotations.Text(text)
    if (line := searched.line_of(words)) is not None:
        return positions.where(text, line)
    nearest = searched.nearest(words)
    hint = f"The nearest passage:\n{quote(nearest)}\n" if nearest else "Nothing there is like it. "
    raise Refused(
        f"“{gist(words)}” is not in {quoting.name(title)}. {hint}"
        "Quote it word for word, or leave the claim out."
    )


async def figures_in_files(
    context: Context, texts: Iterable[str], just_read: Iterable[tuple[str, int]]
) -> dict[str, int]:
    """Those that have no source yet and are in a file, each with the entry that brought that."""
    council, found = context.council, dict[str, int]()
    read = {key for pages in (*council.pages_read.values(), just_read) for key, _ in pages}
    paths = sorted(key.removeprefix(FOLDER_PAGES) for key in read if key.startswith(FOLDER_PAGES))
    given = [e for e in council.files.values() if e.author == OPERATOR and not e.files[0].by_seats]
    if not given and not paths:
        return found
    wanted = {sources.key_of(f): f for text in texts for f in sources.unsourced(council, text)}
    files: list[Entry | str] = [*given, *paths]
    for source in files:
        if len(found) < len(wanted):
            with suppress(Refused):  # The folder may have changed, or be off by now.
                has = await _numbers_in(context, source)
                seq = source.seq if isinstance(source, Entry) else 0
                found = {key: seq for key, figure in wanted.items() if has.has(figure)} | found
    return found


async def _numbers_in(context: Context, source: Entry | str) -> figures.Numbers:
    file, blobs = (
        (source.files[0], []) if isinstance(source, Entry) else await context.folder_file(source)
    )
    if (key := file.text_sha256) not in _numbers:
        data = blobs[-1] if blobs else await context.blob(key) if key else b""
        _numbers[key] = await asyncio.to_thread(figures.numbers_in, data.decode())
    return _numbers[key]
