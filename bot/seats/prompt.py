"""Writes a conversation's next message, and keeps count of exactly what it carries.

Which entries a first or rebuilt message carries, and how much of each. Sizes are in bytes.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from jinja2 import Template

from bot import resources
from bot.council.engine import operators
from bot.council.model.calls import ConversationState
from bot.council.model.charter import PAGE, File, pages_in
from bot.council.model.entries import OBJECTIVE_PAGES, THE_OBJECTIVE, Entry
from bot.council.model.state import Council, Member
from bot.council.rules.protocol import Brief, Briefing
from bot.council.text.wording import count, gist, listed
from bot.seats import quoting
from bot.seats.context import TurnContext
from bot.seats.exchange import Picture

BYTES_A_TOKEN = 3  # On the safe side: English prose has about four.
PICTURE_BYTES = 2_000 * BYTES_A_TOKEN
# Anthropic takes 32 MB a request. In base64 this is 28 MB, and the rest is for the words.
PICTURES_A_REQUEST = 21_000_000
INDEXED = 60
LONGEST_LINE = 400
TASK, QUESTION = "(task)", "(question)"  # What `read` calls them.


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
    """Return one page of a text, from 1. A page ends with a line, if one ends near enough."""

    def end_of(page: int) -> int:
        end = page * PAGE
        if end >= len(text):
            return len(text)
        return text.rfind("\n", max(0, end - LONGEST_LINE), end) + 1 or end

    return text[end_of(number - 1) : end_of(number)]


def _start_of(text: str, most: int) -> str:
    return text.encode(errors="replace")[:most].decode(errors="ignore")


def both_ends(task: str, most: int, can_read: bool, name: str = TASK) -> str:
    """Its end starts at the start of a line, so that nothing quoted loses its mark."""
    end = task.encode(errors="replace")[-most // 2 :].decode(errors="ignore").partition("\n")[2]
    how = f" `read` the file {name} for it." if can_read else ""
    return f"{_start_of(task, most // 2)}\nThere is no room for the middle of this.{how}\n{end}"


def render(template: str, council: Council, member: Member, brief: Brief, small: bool) -> str:
    own = [
        q
        for q in council.questions.asked.values()
        if council.entries[q.entry].author == member.label
    ]
    facts = {
        "label": member.label,
        "persona": member.seat.persona,
        "tier": member.seat.tier,
        "small": small,
        "labels": [seat.label for seat in council.seated],
        "revision": len(council.revisions),
        "unanswered": [q.number for q in own if q.state == "dismissed"],
        "still_open": [
            q.number for q in own if q.state == "open" and operators.post_since(council, q)
        ],
        "choices": [quoting.name(choice) for choice in council.charter.choices],
        "unattended": council.charter.unattended,
        "has_folder": council.charter.has_folder and brief.may_read,
        "web_search": council.charter.web_search and brief.web_search,
        "may_work": brief.may_work and brief.may_read and not small,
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

    context: TurnContext
    member: Member
    room: int
    can_read: bool
    picture_room: int  # In bytes of file, since every request carries the earlier ones again.
    parts: list[str] = field(default_factory=list)
    carried: list[int] = field(default_factory=list)
    skipped: list[int] = field(default_factory=list)
    in_part: list[int] = field(default_factory=list)
    results_in_part: bool = False
    pages: list[tuple[str, int]] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "\n\n".join(self.parts)

    async def news(self, brief: Briefing, conversation: ConversationState) -> None:
        """All that the seat has not been sent yet."""
        await self._carry([entry for entry in brief.entries if not conversation.knows(entry.seq)])

    async def start(self, brief: Briefing, results: str, shortened: bool) -> None:
        """A first message, or a rebuild: the essentials, what else fits, and a list of the rest.

        Unless it may be `shortened`, essentials that do not fit whole raise `DoesNotFit`.
        """
        if shortened and self.room < 2 * LEAST:
            raise DoesNotFit
        if objective := self.context.council.objective:
            self._objective(objective.text, self.room // 3 if shortened else None)
        if shortened and size(results) > self.room // 2:
            results = f"{_start_of(results, self.room // 2)}\nThere is no room for the rest."
            self.results_in_part = True
        self.room -= size(results)
        shares = self._shortened(brief) if shortened else self._whole(brief)
        if left_out := [entry for entry in brief.entries if entry.seq not in shares]:
            for entry in left_out:
                (self.in_part if entry.seq in brief.essential else self.skipped).append(entry.seq)
            self._index(left_out, self.room - sum(shares.values()))
        await self._carry([entry for entry in brief.entries if entry.seq in shares], shares)
        own = [f"{e.seq}" for e in brief.work if e.author == self.member.label and e.text][-20:]
        if own:
            self.parts.append(
                f"Your calculations and lookups, which you can `read`: {listed(own)}."
            )
        if results:
            self.parts.append(f"What your last tool calls returned:\n{results}")

    def _objective(self, text: str, most: int | None) -> None:
        # A small model takes "objective" for what it must bring about.
        small = self.member.seat.small
        title = "The question" if small else "The objective, locked by the operator"
        block = f"{title}:\n{quoting.quote(text)}"
        if most and size(block) > most:
            block = f"{_start_of(block, most)}\n{self._rest(text, f'the file {OBJECTIVE_PAGES}')}"
            self.in_part.append(THE_OBJECTIVE)
        self._add(block)

    def _whole(self, brief: Briefing) -> dict[int, int]:
        costs = {entry.seq: self._cost(entry) for entry in brief.entries}
        essential = {seq: costs.pop(seq) for seq in list(costs) if seq in brief.essential}
        return essential | share_out(costs, (self.room - sum(essential.values())) // 2)

    def _shortened(self, brief: Briefing) -> dict[int, int]:
        def rank(entry: Entry) -> int:
            if entry.kind == "evidence":
                return 3
            if entry.seq not in brief.essential:
                return 2
            return 0 if entry.is_by_a_person or entry.kind == "proposal" else 1

        ranks = [{e.seq: self._cost(e) for e in brief.entries if rank(e) == n} for n in range(4)]
        return by_rank(ranks, int(self.room * 0.9) - 300)  # The rest is for the list.

    def _index(self, entries: list[Entry], room: int) -> None:
        lines = [f"There is no room for {count(len(entries), 'earlier item')} of the record."]
        if self.can_read:
            first, last = min(e.seq for e in entries), max(e.seq for e in entries)
            lines[0] += f" You can `read` them by number, from {first} through {last}."
            latest, room = [], (room - size(lines[0])) // 2
            for entry in reversed(entries[-INDEXED:]):
                line = f"{quoting.header(entry)}\n{quoting.quote(gist(entry.text, 80))}"
                if (room := room - size(line)) < 0:
                    break
                latest.append(line)
            lines += ["The latest:", *reversed(latest)] if latest else []
        self._add("\n".join(lines))

    def _rest(self, text: str, name: str) -> str:
        how = f"`read` {name} for it" if self.can_read else "Say so if the rest could matter"
        return f"That is only its start. The whole has {count(pages_in(len(text)), 'page')}. {how}."

    def _cost(self, entry: Entry) -> int:
        return size(quoting.block(entry, self.member.label)) + 200 * len(entry.files)

    def _add(self, text: str) -> None:
        self.room -= size(text)
        self.parts.append(text)

    async def _carry(self, entries: list[Entry], shares: Mapping[int, int] = {}) -> None:
        # Words come before files, which can be read later a page at a time.
        self.room -= sum(shares.get(entry.seq) or self._cost(entry) for entry in entries)
        if self.room < 0:
            raise DoesNotFit
        files = dict.fromkeys(file for entry in entries for file in entry.files)
        shown = {f: await self._file(f) for f in sorted(files, key=lambda file: file.characters)}
        for entry in entries:
            block = quoting.block(entry, self.member.label)
            if entry.seq in shares and shares[entry.seq] < self._cost(entry):
                rest = self._rest(entry.words, f"entry {entry.seq}")
                block = f"{_start_of(block, shares[entry.seq] - size(rest) - 1)}\n{rest}"
                self.in_part.append(entry.seq)
            else:
                self.carried.append(entry.seq)
            enclosed = [
                shown.pop(f, f"File {quoting.name(f.name)}, as above.") for f in entry.files
            ]
            self.parts.append("\n".join([block, *enclosed]))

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


WORTH_SHOWING = 4_000  # Of a long entry. Many slivers would help less than a few passages.
LEAST = 500


def share_out(costs: Mapping[int, int], room: int) -> dict[int, int]:
    """Room for each entry: the newest first, and the first of all, since it sets the scene."""
    least = min(WORTH_SHOWING, max(LEAST, room // 4))
    seqs, kept, left = sorted(costs), [], room
    for seq in dict.fromkeys([*seqs[-1:], *seqs[:1], *reversed(seqs)]):
        if (left := left - min(costs[seq], least)) < 0:
            break
        kept.append(seq)
    shares = {}
    for done, seq in enumerate(sorted(kept, key=costs.__getitem__)):
        shares[seq] = min(costs[seq], room // (len(kept) - done))
        room -= shares[seq]
    return shares


def by_rank(ranks: Sequence[Mapping[int, int]], room: int) -> dict[int, int]:
    """The first rank matters most. Each leaves up to a third of the room to those after it."""
    shares: dict[int, int] = {}
    for index, costs in enumerate(ranks):
        later = sum(sum(rank.values()) for rank in ranks[index + 1 :])
        given = share_out(costs, room - min(later, room // 3))
        shares |= given
        room -= sum(given.values())
    return shares
