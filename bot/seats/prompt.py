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

BYTES_PER_TOKEN = 3  # On the safe side: English prose has about four.
PICTURE_BYTES = 2_000 * BYTES_PER_TOKEN
# Anthropic takes 32 MB a request. In base64 this is 28 MB, and the rest is for the words.
PICTURE_BYTES_PER_REQUEST = 21_000_000
WORTH_SHOWING = 4_000  # Bytes in a useful excerpt. A few passages help more than many slivers.
LEAST = 500  # Bytes. No entry is sent in a smaller part.
INDEXED = 60  # How many of the entries that do not fit are listed.
LONGEST_LINE = 400
TASK = "(task)"  # The file name by which `read` gives the whole status.
QUESTION = "(question)"  # And the name by which it gives the question as it was typed.


def size(text: str) -> int:
    """Return a text's length in bytes of UTF-8, in which the use of a context is measured."""
    return len(text.encode(errors="replace"))


def picture_cost(media_type: str, data: bytes) -> int:
    """Estimate the bytes of context that a picture fills. Each page of a scan counts as one."""
    if media_type != "application/pdf":
        return PICTURE_BYTES
    # Pages can be listed in a compressed part of the file, and their images cannot.
    pages = re.findall(rb"/Type\s*/Page\b", data) or re.findall(rb"/Subtype\s*/Image\b", data)
    return PICTURE_BYTES * max(1, len(pages))


def page(text: str, number: int) -> str:
    """Return one page of a text, numbered from 1, as `read` gives it.

    A page has about `PAGE` characters. It ends at a line break if there is one shortly before that.
    """

    def end_of(page: int) -> int:
        end = page * PAGE
        if end >= len(text):
            return len(text)
        return text.rfind("\n", max(0, end - LONGEST_LINE), end) + 1 or end

    return text[end_of(number - 1) : end_of(number)]


def _start_of(text: str, most: int) -> str:
    """Return as much of a text's start as fits in `most` bytes, without splitting a character."""
    return text.encode(errors="replace")[:most].decode(errors="ignore")


def both_ends(text: str, most: int, can_read: bool, name: str = TASK) -> str:
    """Shorten a text to its start and its end, about `most` bytes in all.

    If the seat `can_read`, it is told to `read` the file `name` for the middle. The end starts at
    the start of a line, so that no quoted line loses its "> " and passes for our own words.
    """
    end = text.encode(errors="replace")[-most // 2 :].decode(errors="ignore").partition("\n")[2]
    how = f" `read` the file {name} for it." if can_read else ""
    return f"{_start_of(text, most // 2)}\nThere is no room for the middle of this.{how}\n{end}"


def render(template: str, council: Council, member: Member, brief: Brief, small: bool) -> str:
    """Fill in a prompt's template for one seat, with the council's facts and those of the brief.

    `small` chooses the wording for a weak model. A template can call `fill` to render a front end's
    own text with the same facts.
    """
    charter = council.charter
    asked = council.questions.asked.values()
    own = [q for q in asked if council.entries[q.entry].author == member.label]
    facts = {
        "label": member.label,
        "persona": member.seat.persona,
        "has_own_brief": member.seat.persona not in charter.lenses.values(),
        "has_sources": charter.has_folder or charter.has_tools or bool(council.files),
        "tier": member.seat.tier,
        "small": small,
        "labels": [seat.label for seat in council.seated],
        "revision": len(council.revisions),
        "unanswered": [q.number for q in own if q.state == "dismissed"],
        "still_open": [
            q.number for q in own if q.state == "open" and operators.post_since(council, q)
        ],
        "choices": [quoting.name(choice) for choice in charter.choices],
        "unattended": charter.unattended,
        "has_folder": charter.has_folder and brief.may_read,
        "web_search": charter.web_search and brief.web_search,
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
    """Writes one message to a seat within `free_bytes`, and notes the entries and pages in it."""

    context: TurnContext
    member: Member
    free_bytes: int
    can_read: bool
    free_picture_bytes: int  # Earlier pictures count too, since each request resends them.
    parts: list[str] = field(default_factory=list)
    carried: list[int] = field(default_factory=list)  # The entries that went in whole.
    skipped: list[int] = field(default_factory=list)  # Those that were only listed.
    in_part: list[int] = field(default_factory=list)  # Those cut, or essential and only listed.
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
        if shortened and self.free_bytes < 2 * LEAST:
            return False
        if objective := self.context.council.objective:
            self._add_objective(objective.text, self.free_bytes // 3 if shortened else None)
        if shortened and size(results) > self.free_bytes // 2:
            results = f"{_start_of(results, self.free_bytes // 2)}\nThere is no room for the rest."
            self.results_in_part = True
        self.free_bytes -= size(results)
        allot = self._shares_by_rank if shortened else self._shares_for_whole_essentials
        shares = allot(brief)
        if left_out := [entry for entry in brief.entries if entry.seq not in shares]:
            for entry in left_out:
                missing = self.in_part if entry.seq in brief.essential else self.skipped
                missing.append(entry.seq)
            self._add_index(left_out, self.free_bytes - sum(shares.values()))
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
        """Add the locked objective to the message, cut to `most` bytes unless that is None.

        If it is cut, the seat is told how to get the rest, and it is recorded as sent in part.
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
        """Return the bytes that each entry may fill, by seq, when the essential ones must go whole.

        The other entries share half of what is then left, and one with no share is left out.
        """
        costs = {entry.seq: self._cost(entry) for entry in brief.entries}
        essential = {seq: costs.pop(seq) for seq in list(costs) if seq in brief.essential}
        return essential | share_out(costs, (self.free_bytes - sum(essential.values())) // 2)

    def _shares_by_rank(self, brief: FilledBrief) -> dict[int, int]:
        """Return the bytes that each entry may fill, by seq, when the essentials must be cut.

        People's words and the revision are served first, then the other essentials, the discussion,
        and last the quoted evidence. An entry with no share is left out.
        """

        def rank(entry: Entry) -> int:
            if entry.kind == "evidence":
                return 3
            if entry.seq not in brief.essential:
                return 2
            return 0 if entry.is_by_a_person or entry.kind == "proposal" else 1

        ranks = [{e.seq: self._cost(e) for e in brief.entries if rank(e) == n} for n in range(4)]
        return by_rank(ranks, int(self.free_bytes * 0.9) - 300)  # The rest is for the index.

    def _add_index(self, entries: list[Entry], space: int) -> None:
        """Tell the seat that these entries were left out of the message, since they do not fit.

        A seat that has `read` is also given their numbers, and the first words of as many of the
        latest as fit in half of `space` bytes.
        """
        lines = [f"There is no room for {count(len(entries), 'earlier item')} of the record."]
        if self.can_read:
            first = min(e.seq for e in entries)
            last = max(e.seq for e in entries)
            lines[0] += f" You can `read` them by number, from {first} through {last}."
            latest = []
            space = (space - size(lines[0])) // 2
            for entry in reversed(entries[-INDEXED:]):
                line = f"{quoting.header(entry)}\n{quoting.quote(gist(entry.text, 80))}"
                if (space := space - size(line)) < 0:
                    break
                latest.append(line)
            lines += ["The latest:", *reversed(latest)] if latest else []
        self._add("\n".join(lines))

    def _how_to_read_on(self, text: str, name: str) -> str:
        """Return the line that follows a text that was cut, and tells the seat how to get the rest.

        `text` is the whole of it, and `name` is what to ask `read` for, such as "entry 12".
        """
        how = f"`read` {name} for it" if self.can_read else "Say so if the rest could matter"
        return f"That is only its start. The whole has {count(pages_in(len(text)), 'page')}. {how}."

    def _cost(self, entry: Entry) -> int:
        """Return the bytes that an entry fills when sent whole, with a line for each file."""
        return size(quoting.block(entry, self.member.label)) + 200 * len(entry.files)

    def _add(self, text: str) -> None:
        """Add a part to the message, and take its size off the bytes that are free."""
        self.free_bytes -= size(text)
        self.parts.append(text)

    async def _carry(self, entries: list[Entry], shares: Mapping[int, int] = {}) -> bool:
        """Add entries and their files to the message, and record each as carried whole or in part.

        `shares` has the most bytes that an entry may fill, by seq, and a longer one is cut. Returns
        False if the entries' words do not fit. A file that several entries have is written out
        once.
        """
        # Words come before files, which can be read later a page at a time.
        self.free_bytes -= sum(shares.get(entry.seq) or self._cost(entry) for entry in entries)
        if self.free_bytes < 0:
            return False
        files = dict.fromkeys(file for entry in entries for file in entry.files)
        smallest_first = sorted(files, key=lambda file: file.characters)
        shown = {file: await self._file_text(file) for file in smallest_first}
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
        """Return as much of a file as fits: all of it, its first page, or only its name.

        What is used comes off the free bytes, and its pages are noted for the proof of delivery. A
        file that is given only `on_request` is just named.
        """
        title = f"File {quoting.name(file.name)}"
        if not file.text_sha256:
            return f"{title} {await self._picture_text(file)}"
        rest = "Use `read` for more." if self.can_read else "Say so if the rest could matter."
        if not file.on_request:
            text = (await self.context.blob(file.text_sha256)).decode()
            may_fit = len(text) <= self.free_bytes  # This saves quoting a huge file in vain.
            if may_fit and size(whole := quoting.quote(text)) <= self.free_bytes:
                self.free_bytes -= size(whole)
                self.pages += [(file.sha256, number + 1) for number in range(file.pages)]
                return f"{title}, whole:\n{whole}"
            if size(first := quoting.quote(page(text, 1))) <= self.free_bytes:
                self.free_bytes -= size(first)
                self.pages.append((file.sha256, 1))
                return f"{title} is too long to send whole. {rest} Page 1 of {file.pages}:\n{first}"
        return f"{title} has {count(file.pages, 'page')}, not sent here. {rest}"

    async def _picture_text(self, file: File) -> str:
        """Attach a picture to the message, if the seat sees images and the picture fits.

        Returns the end of a sentence that starts with the file's name, and tells the seat whether
        it is attached.
        """
        if not self.member.seat.sees_images:
            return "is an image or a scan, which you cannot see. Do not guess at it."
        data = await self.context.blob(file.sha256)
        cost = picture_cost(file.media_type, data)
        if cost > self.free_bytes or len(data) > self.free_picture_bytes:
            return (
                "is an image or a scan that there is no room for, so you cannot see it. "
                "Do not guess at it, and say so if it could matter."
            )
        self.free_bytes -= cost
        self.free_picture_bytes -= len(data)
        picture = Picture(name=file.name, media_type=file.media_type, sha256=file.sha256)
        self.pictures.append(picture)
        self.pages.append((file.sha256, 1))
        return "is attached to this message."


def share_out(costs: Mapping[int, int], space: int) -> dict[int, int]:
    """Share `space` bytes among entries, and return each one's share, by seq.

    `costs` has the bytes that each needs to go whole. As many entries are kept as can have a useful
    share: the newest, then the oldest, since it sets the scene, and then the others from the newest
    back. Short ones go whole, and long ones split the rest evenly.
    """
    least = min(WORTH_SHOWING, max(LEAST, space // 4))
    seqs = sorted(costs)
    kept = []
    left = space
    for seq in dict.fromkeys([*seqs[-1:], *seqs[:1], *reversed(seqs)]):
        if (left := left - min(costs[seq], least)) < 0:
            break
        kept.append(seq)
    shares = {}
    for done, seq in enumerate(sorted(kept, key=costs.__getitem__)):
        shares[seq] = min(costs[seq], space // (len(kept) - done))
        space -= shares[seq]
    return shares


def by_rank(ranks: Sequence[Mapping[int, int]], space: int) -> dict[int, int]:
    """Share `space` bytes among groups of entries, and return each entry's share, by seq.

    `ranks` has the groups, the most important first, each as the bytes that its entries need. A
    group leaves up to a third of the remaining space to the groups after it, so that they are not
    crowded out altogether.
    """
    shares: dict[int, int] = {}
    for index, costs in enumerate(ranks):
        later = sum(sum(rank.values()) for rank in ranks[index + 1 :])
        given = share_out(costs, space - min(later, space // 3))
        shares |= given
        space -= sum(given.values())
    return shares
