"""A Slack message as the person saw it: their own words, what they quoted, and their files."""

import re
from dataclasses import dataclass

from bot.council.charter import Quote, Upload
from bot.council.value import Json
from bot.slack import markup
from bot.slack.directory import Directory
from bot.slack.files import upload_of

MARKUP = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")
PERSON = re.compile(r"<@(\w+)>")
ESCAPES = {"&lt;": "<", "&gt;": ">", "&amp;": "&"}
ASIDE = re.compile(r"[\s*_~`>]*aside[*_~`]*\s*:", re.IGNORECASE)


@dataclass(frozen=True)
class Reading:
    author: str
    text: str
    quotes: tuple[Quote, ...] = ()
    uploads: tuple[Upload, ...] = ()


def is_aside(text: str) -> bool:
    return bool(ASIDE.match(text))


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
        return label or target

    return re.sub("|".join(ESCAPES), lambda match: ESCAPES[match[0]], MARKUP.sub(unmarked, text))


async def read(message: Json, directory: Directory) -> Reading:
    if sender := await directory.sender(message):
        author = (await directory.person(sender)).name
    else:
        author = message.get("username") or message.get("bot_profile", {}).get("name") or "an app"
    text = _text(message).removeprefix(f"<@{directory.bot}>")
    edited = ", as last edited" if "edited" in message else ""
    tables = markup.tables(message.get("blocks"))
    quoted = [(f"a table from {author}{edited}", table) for table in tables if table not in text]
    files = list(message.get("files") or [])
    for attachment in message.get("attachments") or []:
        if _is_forwarded(attachment):
            source = f"a message forwarded from {attachment.get('author_name') or 'someone'}"
        elif _is_preview(attachment):
            continue
        else:
            source = f"an attachment by {author}{edited}"
        files += attachment.get("files") or []
        quoted.append((source, _attached(attachment)))
    quotes = [Quote(source=s, text=await as_seen(words, directory)) for s, words in quoted if words]
    own = (await as_seen(text, directory)).strip()
    uploads = tuple(upload_of(file) for file in files if file.get("mode") != "tombstone")
    return Reading(author, own, tuple(quotes), uploads)


def substance(message: Json) -> object:
    """What a link's preview leaves as it was."""
    files = [file["id"] for file in message.get("files") or [] if file.get("mode") != "tombstone"]
    attachments = message.get("attachments") or []
    own = [_attached(a) for a in attachments if not _is_preview(a) and not _is_forwarded(a)]
    return _text(message), markup.tables(message.get("blocks")), own, files


def _text(message: Json) -> str:
    """Beside an app's blocks, `text` may be the same words, or only a notification of them."""
    text = (message.get("text") or "").strip()
    if "user" in message and "bot_id" not in message:
        return text
    drawn = markup.words(message.get("blocks"))
    if _letters(drawn) == _letters(text):
        return text or drawn
    if is_aside(drawn) or (_letters(text) in _letters(drawn) and not is_aside(text)):
        return drawn
    return f"{text}\n{drawn}".strip()


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text))


def _is_forwarded(attachment: Json) -> bool:
    return bool(attachment.get("is_share") or attachment.get("is_msg_unfurl"))


def _is_preview(attachment: Json) -> bool:
    """Of a link, and so written by nobody here."""
    return "from_url" in attachment or "original_url" in attachment


def _attached(attachment: Json) -> str:
    shared = [
        part.get("message", {}).get("blocks") for part in attachment.get("message_blocks", [])
    ]
    fields = attachment.get("fields") or []
    parts = [
        *(attachment.get(name) for name in ("pretext", "title", "title_link")),
        attachment.get("text") or markup.words(shared),
        *(f"{field.get('title', '')}: {field.get('value', '')}" for field in fields),
        markup.words(attachment.get("blocks")),
    ]
    so_far = "\n".join(filter(None, parts))
    parts += [table for table in markup.tables(attachment) if table not in so_far]
    if not any(parts):
        return str(attachment.get("fallback", ""))
    return "\n".join(filter(None, [*parts, attachment.get("footer")]))
