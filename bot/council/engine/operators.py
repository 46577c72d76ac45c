"""What operators say: messages, their edits and deletions in any order, and their files.

An entry's key is the path by which it came, so that taking back any step takes the entry too. A
file in a thread that a reply links to has the key `reply#link#message#file`. The words or files
of a message that another one links to or forwards are a *copy* of that message.

What seats ask the operator. A question stays open until something settles that very one.

The links in what a person wrote. Each is read as an upload is.
"""

import hashlib
import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import count
from typing import Unpack

from bot.council.model.charter import File, Quote, Upload
from bot.council.model.commands import CountUnheard, FinishLink, FinishReading, Post, Withdraw
from bot.council.model.entries import (
    Entry,
    EntryDetails,
    EntryKind,
    Question,
    is_under,
    key_within,
    steps_of,
    tails_of,
)
from bot.council.model.events import (
    FileDone,
    FileExpected,
    MessageSeen,
    QuestionChanged,
    Unheard,
    Withdrawn,
)
from bot.council.model.state import Council
from bot.council.refusal import Refused
from bot.council.rules import protocol
from bot.council.text import numbered
from bot.council.text.wording import gist, listed

_ASIDE = re.compile(
    r"""
    (?: [\s*_~`>•(\["'“‘「『【] | &gt;            # Space, emphasis, a quotation mark or a bullet.
      | (?: <[@!][^<>]*> | @[\w.-]+ ) [,:、]?    # A mention, as Slack sends it or as it is typed.
    )*+
    aside [\s*_~`]* [:∶꞉]
    """,
    re.IGNORECASE | re.VERBOSE,
)


class NotAnOperator(Refused):
    def __init__(self) -> None:
        super().__init__("Only this council's operators can steer it. Ask one to add you.")


def require(council: Council, person: str) -> None:
    if not council.is_operator(person):
        raise NotAnOperator


def is_aside(text: str) -> bool:
    """Return whether a message starts with "aside:", which keeps it from the seats.

    Its author relies on that, so the word counts however a keyboard or Slack wrote it: in
    full-width characters, with invisible ones in it, or after markup or a mention.
    """
    normalized = unicodedata.normalize("NFKC", text)
    visible = "".join(each for each in normalized if unicodedata.category(each) != "Cf")
    return bool(_ASIDE.match(visible))


def post(council: Council, post: Post) -> str:
    require(council, post.by.id)
    if is_aside(post.text):
        raise Refused("That is an aside, so it was not passed on.")
    seen = council.messages.get(post.key)
    if _is_stale(seen, post.version):
        return ""
    digest = hashlib.sha256(repr((post.text, post.quotes)).encode()).hexdigest()
    # A message goes on showing what it forwarded, even after its author has taken that back.
    quotes = [each for each in post.quotes if not _is_withdrawn_copy(council, post, each)]
    uploads = [each for each in post.uploads if not _is_withdrawn_copy(council, post, each)]
    uploads += links_in(post.text, post.by.id)
    sources = tuple(_source_path(upload) for upload in uploads)
    had = seen.sources if seen else ()
    council.record(MessageSeen(key=post.key, edition=post.version, digest=digest, sources=sources))
    if not seen or digest != seen.digest:
        earlier = _said_by(council, [post.key]) if seen else []
        bring(council, quotes, key=post.key)
        if earlier:
            say(council, "correction", post.text, post.by.name, key=post.key, about=earlier[0].seq)
        elif post.text.strip() or quotes:
            say(council, "reply", post.text, post.by.name, key=post.key)
    if gone := [key_within(post.key, source) for source in had if source not in sources]:
        _withdraw(council, gone)
    expect(council, [u for u in uploads if _source_path(u) not in had], post.by.name, post.key)
    return "Stored."


def _is_withdrawn_copy(council: Council, post: Post, brought: Quote | Upload) -> bool:
    return bool(brought.key) and key_within(post.key, brought.key) in council.messages


def joined_key(outer: str, inner: str) -> str:
    """Return the key of `inner` as brought by `outer`. Either may be empty."""
    if outer and inner:
        return key_within(outer, inner)
    return outer or inner


def _source_path(upload: Upload) -> str:
    """Return the part of an upload's key that follows the key of the post that brings it."""
    return joined_key(upload.key, upload.source)


def count_unheard(council: Council, message: CountUnheard) -> str:
    """An edit takes back what was passed on: an operator chose those words, and not the new."""
    seen = council.messages.get(message.key)
    if message.key in council.unheard or _is_stale(seen, message.version):
        return ""
    was_heard = bool(seen and seen.digest)
    _withdraw(council, [message.key])
    council.record(Unheard(key=message.key))
    return "Withdrawn." if was_heard else ""


def withdraw(council: Council, command: Withdraw) -> str:
    seen = council.messages.get(command.key)
    if _is_stale(seen, command.version):
        return ""
    # Remembered even if the message is unknown, for it may yet arrive.
    council.record(MessageSeen(key=command.key, edition=command.version))
    _withdraw(council, [command.key])
    return "Withdrawn."


def withdrawals(
    council: Council, key: str, version: float | None, is_edit: bool = False
) -> list[Withdraw]:
    """Return the commands that take a message or a file, and every copy of it, from a council.

    An edit leaves a colleague's message among the unheard, so that it can still be passed on.
    Where an edit has been heard as a correction, its `version` is stale and changes nothing.
    """
    held = _held_keys(council)
    copies = set()
    for path in held:
        if tail := next((each for each in tails_of(path)[1:] if is_under(each, key)), None):
            copies.add(path.removesuffix(tail) + key)
    commands = [Withdraw(copy) for copy in sorted(copies)]
    if key in council.unheard:
        holds_original = not is_edit
    else:
        holds_original = key in council.messages or bool(_keys_under(held, [key]))
    if holds_original:
        commands.append(Withdraw(key, version))
    return commands


def _held_keys(council: Council) -> set[str]:
    held = {entry.key for entry in council.entries.values() if entry.kind != "withdrawn"}
    return held | {file.key for file in council.reading.values()}


def _keys_under(held: set[str], wanted: list[str]) -> list[str]:
    return sorted(key for key in held if any(is_under(key, each) for each in wanted))


def _is_stale(seen: MessageSeen | None, version: float | None) -> bool:
    if seen is None:
        return False
    return seen.edition is None or (version is not None and version <= seen.edition)


def _said_by(council: Council, keys: list[str]) -> list[Entry]:
    """The message's own words come before what it quotes."""
    entries = (council.entries[seq] for seq in sorted(council.operator_posts))
    standing = [entry for entry in entries if entry.key in keys and entry.kind != "withdrawn"]
    return sorted(standing, key=lambda entry: entry.kind == "evidence")


def _withdraw(council: Council, wanted: list[str]) -> None:
    """A message goes with its files and links, and a link with the files that it led to."""
    keys = _keys_under(_held_keys(council), wanted)
    if not keys:
        return
    earlier = _said_by(council, keys)
    council.record(Withdrawn(keys=tuple(keys)))
    if earlier:
        say(council, "withdrawal", "", earlier[0].name, about=earlier[0].seq)


def say(
    council: Council, kind: EntryKind, text: str, name: str, **more: Unpack[EntryDetails]
) -> int:
    seq = council.say_as_operator(kind, text, name, **more)
    if council.objective:
        _note_answers(council, council.entries[seq])
        protocol.steering_of(council).hear(council, council.entries[seq])
    return seq


def bring(council: Council, quotes: Iterable[Quote], key: str = "") -> None:
    for quote in quotes:
        typed = " ".join(quote.unsourced)
        own = joined_key(key, quote.key)
        say(council, "evidence", quote.text, quote.source, key=own, input=typed)


def expect(council: Council, uploads: Iterable[Upload], by: str, key: str) -> None:
    too_many = []
    for upload in uploads:
        if is_link(upload):
            followed = links_followed(council)
            if upload.source in followed or upload.source == COUNCIL + council.id:
                continue
            if len(followed) >= MOST_LINKS:
                too_many.append(upload.name)
                continue
        own = key_within(joined_key(key, upload.key), upload.source)
        council.record(FileExpected(upload=upload, by=by, key=own))
    if too_many:
        what = gist(listed(too_many), 500)
        text = f"{what} could not be read: a council reads at most {MOST_LINKS} links"
        say(council, "unreadable", text, by, key=key, data={"links": True})


def links_followed(council: Council) -> set[str]:
    """One that could not be read, or was withdrawn, can be tried again."""
    keys = [entry.key for entry in council.entries.values() if entry.kind in ("file", "evidence")]
    keys += [expected.key for expected in council.reading.values()]
    parts = (part for key in keys for part in steps_of(key))
    return {part for part in parts if part.startswith((LINK, COUNCIL))}


def finish_link(council: Council, command: FinishLink) -> None:
    expected = council.reading.get(command.upload)
    if expected is None:
        raise Refused("That link has been read already, or was withdrawn.")
    council.record(FileDone(upload=command.upload, scopes=command.scopes))
    bring(council, command.quotes, expected.key)
    expect(council, command.uploads, expected.by, expected.key)


def finish_reading(council: Council, command: FinishReading) -> str:
    expected = council.reading.get(command.upload)
    if expected is None:
        raise Refused("That file has been read already, or was withdrawn.")
    council.record(FileDone(upload=command.upload))
    if command.file:
        add_file(council, command.file, expected.by, expected.key)
    # Uploads that are still being read keep their places.
    room = max(0, command.most - len(council.files) - len(council.reading))
    for file in command.more[:room]:
        add_file(council, file, expected.by, expected.key)
    unreadable = list(command.unreadable)
    if left := gist(listed([file.name for file in command.more[room:]]), 500):
        unreadable.append(f"{left} could not be read: a council holds at most {command.most} files")
    if not command.file and not unreadable:
        unreadable.append(f"{expected.upload.name} could not be read: {command.problem}")
    for text in unreadable:
        say(council, "unreadable", text, expected.by, key=expected.key)
    return ""


def add_file(council: Council, file: File, by: str, key: str = "") -> None:
    names = (file.name if n == 1 else f"{n}-{file.name}" for n in count(1))
    name = next(name for name in names if name not in council.files)
    say(council, "file", "", by, files=(file.but(name=name),), key=key)


def _note_answers(council: Council, entry: Entry) -> None:
    """A reply answers the questions whose numbers it gives, if it starts with one of them."""
    if entry.kind not in ("reply", "correction") or not council.questions.asked:
        return
    edited = {
        question.number
        for question in council.questions.asked.values()
        if question.answer_entry and council.entries[question.answer_entry].key == entry.key
    }
    may = edited | {question.number for question in council.questions.open}
    answers = numbered.read(entry.text, (), may, may).answers
    if numbered.first(entry.text) not in answers:
        answers = {}
    for number, text in answers.items():
        council.record(QuestionChanged(number=number, to="answered", text=text, entry=entry.seq))
    for number in sorted(edited - answers.keys()):
        council.record(QuestionChanged(number=number, to="open"))


def answered_in_passing(
    council: Council, label: str, numbers: Sequence[int]
) -> tuple[list[QuestionChanged], str]:
    """Close those of a seat's own questions that it says the operator has answered in passing.

    A wrong number costs the seat no move. It is passed over, and the second value says why.
    """
    changes = []
    remarks = []
    for number in dict.fromkeys(numbers):
        question = council.questions.asked.get(number)
        if not question or council.entries[question.entry].author != label:
            remarks.append(f"You asked no question {number}, so `answered` is ignored for it.")
        elif question.state != "open":
            continue
        elif post := post_since(council, question):
            changes.append(
                QuestionChanged(number=number, to="answered", text=post.text, entry=post.seq)
            )
        else:
            remarks.append(f"The operator has said nothing since question {number}: it stays open.")
    return changes, " ".join(remarks)


def post_since(council: Council, question: Question) -> Entry | None:
    """The operator's latest post after it, of those that could hold an answer."""
    later = (council.entries[seq] for seq in sorted(council.operator_posts) if seq > question.entry)
    said = [e for e in later if e.kind != "withdrawn" and (e.text.strip() or e.kind == "file")]
    return said[-1] if said else None


MOST_LINKS = 10
LINK, COUNCIL = "link:", "council:"  # How the source of each kind starts.
_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.S)
_FOUND = re.compile(
    r"(?P<url>\bhttps?://[^\s<>\"|]{1,2000})|\bcouncil (?P<id>[a-z][2-9][a-z2-9]{2,10})\b", re.I
)


def links_in(text: str, by: str, key: str = "") -> tuple[Upload, ...]:
    """`by` is the id of the operator on whose word they are read. A link in code is only code."""
    uploads = []
    for match in _FOUND.finditer(_CODE.sub(" ", text)):
        if id := (match["id"] or "").lower():
            uploads.append(Upload(name=f"Council {id}", source=COUNCIL + id, by=by, key=key))
        else:
            url = bare_url(match["url"])
            uploads.append(Upload(name=gist(url, 200), source=LINK + url, by=by, key=key))
    return tuple(dict.fromkeys(uploads))


def bare_url(written: str) -> str:
    """Without a password, a fragment, or the end of the sentence that it stands in."""
    url = written.partition("#")[0]
    while url[-1] in ".,;:!?'’”*_~]" or (url[-1] == ")" and url.count(")") > url.count("(")):
        url = url[:-1]
    return re.sub(r"^(\w+://)[^/?]*@", r"\1", url)


def is_link(upload: Upload) -> bool:
    return upload.source.startswith((LINK, COUNCIL))
