"""Writes the text of a request within the model's context, and records exactly what it carries.

Length never fails a seat. What does not fit is sent in part or only listed, and the seat can page
through it with `read`. Sizes are in bytes of UTF-8, which bound tokens in any language.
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
from bot.council.rules.protocol import Brief, FilledBrief
from bot.council.text.wording import count, gist, listed
from bot.seats import quoting
from bot.seats.context import TurnContext
from bot.seats.exchange import Picture

BYTES_A_TOKEN = 3  # On the safe side: English prose has about four.
PICTURE_BYTES = 2_000 * BYTES_A_TOKEN
# Anthropic takes 32 MB a request. In base64 this is 28 MB, and the rest is for the words.
PICTURES_A_REQUEST = 21_000_000
WORTH_SHOWING = 4_000  # Of a long entry. Many slivers would help less than a few passages.
LEAST = 500  # Bytes. No entry is sent in a smaller part.
INDEXED = 60  # How many of the entries that do not fit are listed.
LONGEST_LINE = 400
TASK = "(task)"
QUESTION = "(question)"  # What `read` calls them.


def size(text: str) -> int:
    """Return a text's length in bytes, which is how room in a context is measured."""
    return len(text.encode(errors="replace"))


def picture_cost(media_type: str, data: bytes) -> int:
    """Estimate how much of the context a picture fills, in bytes. Each page of a scan counts as
    one.
    """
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
    """Return as much of a text's start as fits in `most` bytes, without splitting a character."""
    return text.encode(errors="replace")[:most].decode(errors="ignore")


def both_ends(task: str, most: int, can_read: bool, name: str = TASK) -> str:
    """Shorten a long task to its start and its end, and tell the seat how to `read` the middle.

    The end starts at the start of a line, so that nothing quoted loses its mark.
    """
    end = task.encode(errors="replace")[-most // 2 :].decode(errors="ignore").partition("\n")[2]
    how = f" `read` the file {name} for it." if can_read else ""
    return f"{_start_of(task, most // 2)}\nThere is no room for the middle of this.{how}\n{end}"


def render(template: str, council: Council, member: Member, brief: Brief, small: bool) -> str:
    """Fill in a prompt's template for one seat, with the council's facts and those of the brief."""
    own = [
        q
        for q in council.questions.asked.values()
        if council.entries[q.entry].author == member.label
    ]
    facts = {
        "label": member.label,
        "persona": member.seat.persona,
        "has_own_brief": member.seat.persona not in council.charter.lenses.values(),
        "has_sources": council.charter.has_folder
        or council.charter.has_tools
        or bool(council.files),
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
    """Compile a template that a front end supplied as text, of which each council keeps a copy."""
    return resources.templates().from_string(source)


@dataclass
class MessageWriter:
    """Writes one message to a seat within `room` bytes, and notes each entry and page that
    goes in.
    """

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

    async def add_news(self, brief: FilledBrief, conversation: ConversationState) -> bool:
        """Add every entry that the seat has not been sent yet. Returns False if they do not fit."""
        return await self._carry([e for e in brief.entries if not conversation.knows(e.seq)])

    async def add_beginning(self, brief: FilledBrief, results: str, shortened: bool) -> bool:
        """Write a first or rebuilt message: the essentials, what else fits, and a list of the rest.

        Returns False if it does not fit. Unless it may be `shortened`, the essential entries must
        fit whole. `results` are those of the seat's last tool calls.
        """
        if shortened and self.room < 2 * LEAST:
            return False
        if objective := self.context.council.objective:
            self._add_objective(objective.text, self.room // 3 if shortened else None)
        if shortened and size(results) > self.room // 2:
            results = f"{_start_of(results, self.room // 2)}\nThere is no room for the rest."
            self.results_in_part = True
        self.room -= size(results)
        shares = (
            self._shares_by_rank(brief) if shortened else self._shares_for_whole_essentials(brief)
        )
        if left_out := [entry for entry in brief.entries if entry.seq not in shares]:
            for entry in left_out:
                missing = self.in_part if entry.seq in brief.essential else self.skipped
                missing.append(entry.seq)
            self._add_index(left_out, self.room - sum(shares.values()))
        if not await self._carry([entry for entry in brief.entries if entry.seq in shares], shares):
            return False
        own = [f"{e.seq}" for e in brief.work if e.author == self.member.label and e.text][-20:]
        if own:
            self.parts.append(
                f"Your calculations and lookups, which you can `read`: {listed(own)}."
            )
        if results:
            self.parts.append(f"What your last tool calls returned:\n{results}")
        return True

    def _add_objective(self, text: str, most: int | None) -> None:
        """Add the locked objective, or only its first `most` bytes if that is given and it is
        longer.
        """
        # A small model takes "objective" for what it must bring about.
        small = self.member.seat.small
        title = "The question" if small else "The objective, locked by the operator"
        block = f"{title}:\n{quoting.quote(text)}"
        if most and size(block) > most:
            how = self._how_to_read_on(text, f"the file {OBJECTIVE_PAGES}")
            block = f"{_start_of(block, most)}\n{how}"
            self.in_part.append(THE_OBJECTIVE)
        self._add(block)

    def _shares_for_whole_essentials(self, brief: FilledBrief) -> dict[int, int]:
        """Give each essential entry all the room that it needs, and the others half of what is
        left.
        """
        costs = {entry.seq: self._cost(entry) for entry in brief.entries}
        essential = {seq: costs.pop(seq) for seq in list(costs) if seq in brief.essential}
        return essential | share_out(costs, (self.room - sum(essential.values())) // 2)

    def _shares_by_rank(self, brief: FilledBrief) -> dict[int, int]:
        """Share the room among the entries when not even the essential ones fit whole.

        People's words and the revision come first, then the other essentials, the discussion, and
        last the quoted evidence.
        """

        def rank(entry: Entry) -> int:
            if entry.kind == "evidence":
                return 3
            if entry.seq not in brief.essential:
                return 2
            return 0 if entry.is_by_a_person or entry.kind == "proposal" else 1

        ranks = [{e.seq: self._cost(e) for e in brief.entries if rank(e) == n} for n in range(4)]
        return by_rank(ranks, int(self.room * 0.9) - 300)  # The rest is for the list.

    def _add_index(self, entries: list[Entry], room: int) -> None:
        """Tell the seat of the entries that there is no room for, and list the latest with their
        first words.
        """
        lines = [f"There is no room for {count(len(entries), 'earlier item')} of the record."]
        if self.can_read:
            first = min(e.seq for e in entries)
            last = max(e.seq for e in entries)
            lines[0] += f" You can `read` them by number, from {first} through {last}."
            latest = []
            room = (room - size(lines[0])) // 2
            for entry in reversed(entries[-INDEXED:]):
                line = f"{quoting.header(entry)}\n{quoting.quote(gist(entry.text, 80))}"
                if (room := room - size(line)) < 0:
                    break
                latest.append(line)
            lines += ["The latest:", *reversed(latest)] if latest else []
        self._add("\n".join(lines))

    def _how_to_read_on(self, text: str, name: str) -> str:
        """Return the line that follows the start of a text that was cut, and says how to get the
        rest.
        """
        how = f"`read` {name} for it" if self.can_read else "Say so if the rest could matter"
        return f"That is only its start. The whole has {count(pages_in(len(text)), 'page')}. {how}."

    def _cost(self, entry: Entry) -> int:
        """Return the bytes that an entry takes when it is sent whole, with a line for each of its
        files.
        """
        return size(quoting.block(entry, self.member.label)) + 200 * len(entry.files)

    def _add(self, text: str) -> None:
        """Add a part to the message, and take its size off the room that is left."""
        self.room -= size(text)
        self.parts.append(text)

    async def _carry(self, entries: list[Entry], shares: Mapping[int, int] = {}) -> bool:
        """Add entries and their files, and record each as carried whole or in part.

        An entry is cut to its share of the room, if it has one. Returns False if the words do not
        fit.
        """
        # Words come before files, which can be read later a page at a time.
        self.room -= sum(shares.get(entry.seq) or self._cost(entry) for entry in entries)
        if self.room < 0:
            return False
        files = dict.fromkeys(file for entry in entries for file in entry.files)
        shown = {
            f: await self._file_text(f) for f in sorted(files, key=lambda file: file.characters)
        }
        for entry in entries:
            block = quoting.block(entry, self.member.label)
            if entry.seq in shares and shares[entry.seq] < self._cost(entry):
                rest = self._how_to_read_on(entry.words, f"entry {entry.seq}")
                block = f"{_start_of(block, shares[entry.seq] - size(rest) - 1)}\n{rest}"
                self.in_part.append(entry.seq)
            else:
                self.carried.append(entry.seq)
            enclosed = [
                shown.pop(f, f"File {quoting.name(f.name)}, as above.") for f in entry.files
            ]
            self.parts.append("\n".join([block, *enclosed]))
        return True

    async def _file_text(self, file: File) -> str:
        """Return a file as the seat gets it: whole, its first page, or only its name, as room
        allows.
        """
        title = f"File {quoting.name(file.name)}"
        if not file.text_sha256:
            return f"{title} {await self._picture_text(file)}"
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

    async def _picture_text(self, file: File) -> str:
        """Attach a picture if the seat can see it and there is room, and return the words that say
        which.
        """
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


def share_out(costs: Mapping[int, int], room: int) -> dict[int, int]:
    """Share `room` among entries, given each one's cost. Those that get no share are left out.

    The newest are kept first, and the very first too, since it sets the scene. Short entries go
    whole, and long ones split the rest evenly.
    """
    least = min(WORTH_SHOWING, max(LEAST, room // 4))
    seqs = sorted(costs)
    kept = []
    left = room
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
    """Share `room` among ranks of entries, the first first. Each leaves up to a third to those
    after it.
    """
    shares: dict[int, int] = {}
    for index, costs in enumerate(ranks):
        later = sum(sum(rank.values()) for rank in ranks[index + 1 :])
        given = share_out(costs, room - min(later, room // 3))
        shares |= given
        room -= sum(given.values())
    return shares
