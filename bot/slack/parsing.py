"""A Slack message as the person saw it: their own words, what they quoted, and their files."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from html import escape
from typing import Any

from bot.council.engine import operators
from bot.council.model.charter import Quote, Upload
from bot.council.model.value import Json
from bot.council.text.wording import gist
from bot.slack.outbound.directory import Directory
from bot.slack.outbound.files import upload_of
from bot.slack.outbound.place import label_of

MARKUP = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")
PERSON = re.compile(r"<@(\w+)>")
ESCAPES = {"&lt;": "<", "&gt;": ">", "&amp;": "&"}
MESSAGE_KEY = re.compile(r"[A-Z0-9]+/\d+\.\d+")
CONTROLS = {"actions", "button", "overflow", "static_select"}
BAR = re.compile(r"(<[^<>]*>)|\|")  # A link's own bar is not a cell's.


@dataclass(frozen=True)
class ParsedMessage:
    author: str
    text: str
    quotes: tuple[Quote, ...] = ()
    uploads: tuple[Upload, ...] = ()


def key_of(channel: str, message: Json) -> str:
    """Return the name by which councils hold a message, and by which it is withdrawn."""
    return f"{channel}/{message['ts']}"


def is_aside(message: Json) -> bool:
    """Return whether a message is an aside.

    This reads Slack's markup, because nothing shows where a mention ends once it is a name.
    """
    return operators.is_aside(_text(message))


async def as_seen(text: str, directory: Directory) -> str:
    names = {person.id: person.name for person in await directory.people(PERSON.findall(text))}

    def unmarked(match: re.Match[str]) -> str:
        target, label = match[1], match[2]
        match target[0]:
            case "@":
                return "@" + (label or names.get(target[1:], target[1:]))
            case "#":
                return "#" + (label or target[1:])
            case "!":
                return label or "@" + target[1:].partition("^")[0]
        if label and label != target and target.partition(":")[2].lstrip("/") != label:
            return f"{label} ({target})"
        # Slack makes a link of any bare domain. One with a path was meant as a link.
        return label if label and "/" not in label else target

    return re.sub("|".join(ESCAPES), lambda match: ESCAPES[match[0]], MARKUP.sub(unmarked, text))


async def parse(message: Json, directory: Directory) -> ParsedMessage:
    if sender := await directory.sender(message):
        author = (await directory.person(sender)).name
    else:
        author = message.get("username") or message.get("bot_profile", {}).get("name") or "an app"
    text = _text(message).removeprefix(f"<@{directory.bot}>")
    edited = ", as last edited" if "edited" in message else ""
    tables = _tables(message.get("blocks"))
    quoted = [
        Quote(source=f"a table from {author}{edited}", text=table)
        for table in tables
        if table not in text
    ]
    files = [(file, "") for file in message.get("files") or []]  # Each with its `Upload.key`.
    for attachment in message.get("attachments") or []:
        key = ""
        if _is_forwarded(attachment):
            if operators.is_aside(_attached(attachment)):
                continue
            source = f"a message forwarded from {attachment.get('author_name') or 'someone'}"
            source += _when(attachment)
            key = _key_of_original(attachment)
        elif _is_preview(attachment):
            continue
        else:
            source = f"an attachment by {author}{edited}"
        files += [(file, key) for file in attachment.get("files") or []]
        quoted.append(Quote(source=source, text=_attached(attachment), key=key))
    quotes = [each.but(text=await as_seen(each.text, directory)) for each in quoted if each.text]
    own = (await as_seen(text, directory)).strip()
    uploads = []
    for file, key in files:
        if file.get("permalink"):  # It is read as a file.
            own = own.replace(file["permalink"], file.get("title") or file.get("name") or "a file")
        if file.get("mode") != "tombstone":
            uploads.append(upload_of(file).but(key=key))
    return ParsedMessage(author, own, tuple(quotes), tuple(uploads))


def _key_of_original(forwarded: Json) -> str:
    """Return the key of the message that was forwarded, or nothing if Slack does not name it."""
    key = key_of(forwarded.get("channel_id", ""), {"ts": forwarded.get("ts")})
    return key if MESSAGE_KEY.fullmatch(key) else ""


def is_evidence(message: Json, directory: Directory) -> bool:
    """Of a thread: not an aside, a notice of ours, or what is left of a deleted message."""
    is_a_notice = directory.is_ours(message) and not label_of(message)
    return not (is_aside(message) or is_a_notice or message.get("subtype") == "tombstone")


def as_evidence(message: Json, said: ParsedMessage, where: str, key: str = "") -> ParsedMessage:
    """Its own words become a quotation too."""
    own = Quote(source=f"{gist(said.author, 30)}, in {where}{_when(message)}", text=said.text)
    quotes = (q.but(key=operators.joined_key(key, q.key)) for q in (own, *said.quotes) if q.text)
    uploads = (upload.but(key=operators.joined_key(key, upload.key)) for upload in said.uploads)
    return ParsedMessage(said.author, "", tuple(quotes), tuple(uploads))


def _when(message: Json) -> str:
    try:
        return f", {datetime.fromtimestamp(float(message['ts']), UTC):%Y-%m-%d %H:%M} UTC"
    except (KeyError, TypeError, ValueError, OverflowError):  # An attachment can have anything.
        return ""


def substance(message: Json) -> object:
    """What a link's preview leaves as it was."""
    files = [file["id"] for file in message.get("files") or [] if file.get("mode") != "tombstone"]
    return wording(message), files


def wording(message: Json) -> object:
    """Return what a message says, apart from its files, for comparing two of its versions."""
    attachments = message.get("attachments") or []
    own = [_attached(a) for a in attachments if not _is_preview(a) and not _is_forwarded(a)]
    return _text(message), _tables(message.get("blocks")), own


def _text(message: Json) -> str:
    """Beside an app's blocks, `text` may be the same words, or only a notification of them."""
    text = (message.get("text") or "").strip()
    if "user" in message and "bot_id" not in message:
        return text
    drawn = _words(message.get("blocks"))
    if _letters(drawn) == _letters(text):
        return text or drawn
    if operators.is_aside(drawn):
        return drawn
    if _letters(text) in _letters(drawn) and not operators.is_aside(text):
        return drawn
    return f"{text}\n{drawn}".strip()


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text))


def _is_forwarded(attachment: Json) -> bool:
    return bool(attachment.get("is_share"))


def _is_preview(attachment: Json) -> bool:
    """Of a link, and so written by nobody here. One of a message may be of a private one."""
    return bool(attachment.keys() & {"from_url", "original_url", "is_msg_unfurl"})


def _attached(attachment: Json) -> str:
    shared = [
        part.get("message", {}).get("blocks") for part in attachment.get("message_blocks", [])
    ]
    fields = attachment.get("fields") or []
    parts = [
        *(attachment.get(name) for name in ("pretext", "title", "title_link")),
        attachment.get("text") or _words(shared),
        *(f"{field.get('title', '')}: {field.get('value', '')}" for field in fields),
        _words(attachment.get("blocks")),
    ]
    so_far = "\n".join(filter(None, parts))
    parts += [table for table in _tables(attachment) if table not in so_far]
    if not any(parts):
        return str(attachment.get("fallback", ""))
    return "\n".join(filter(None, [*parts, attachment.get("footer")]))


def _words(blocks: Any) -> str:
    """Of any Block Kit, known or not, in the markup that a message's `text` has."""
    return re.sub(r"\n{2,}", "\n", "".join(_walk(blocks))).strip()


def _tables(node: Any) -> list[str]:
    """Each table at any depth, once. Slack leaves them out of a message's `text`."""
    match node:
        case {"type": "table" | "data_table", "rows": list()}:
            return [_words(node)]
        case dict():
            return _tables(list(node.values()))
        case list():
            return list(dict.fromkeys(table for item in node for table in _tables(item)))
    return []


def _walk(node: Any) -> Iterator[str]:
    match node:
        case list():
            for item in node:
                yield from _walk(item)
        case {"type": "mrkdwn", "text": str(text)}:
            yield f"{text}\n"
        case {"type": "plain_text" | "raw_text" | "markdown", "text": str(text)}:
            yield f"{_escaped(text)}\n"
        case {"type": "raw_number"}:  # Its text is how it was shown: 12.5%, and not 0.125.
            yield _escaped(str(node.get("text") or node.get("value", "")))
        case {"url": str(url)} if node.get("type") not in CONTROLS:
            yield f"<{_escaped(url)}|{_escaped(str(node.get('text') or ''))}>"
        case {"type": "user", "user_id": str(id)}:
            yield f"<@{id}>"
        case {"type": "channel", "channel_id": str(id)}:
            yield f"<#{id}>"
        case {"type": "usergroup", "usergroup_id": str(id)} | {"range": str(id)}:
            yield f"<!{id}>"
        case {"type": "emoji", "name": str(name)}:
            yield f":{name}:"
        case {"type": "date", "fallback": str(text)} | {"text": str(text)}:
            yield _escaped(text)
        case {"type": "table" | "data_table", "rows": list(rows)}:
            yield f"{_escaped(str(node.get('caption') or ''))}\n"
            yield from (f"| {' | '.join(map(_cell, row))} |\n" for row in rows)
        case dict() if node.get("type") not in CONTROLS:
            yield from _walk(list(node.values()))
            yield "\n"


def _cell(cell: Any) -> str:
    """As in Markdown, so that a bar or a line break cannot move its neighbours."""
    return BAR.sub(lambda match: match[1] or r"\|", _words(cell)).replace("\n", _escaped("<br>"))


def _escaped(text: str) -> str:
    return escape(text, quote=False)
