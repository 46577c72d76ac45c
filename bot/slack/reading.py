"""A Slack message as the person saw it: their own words, what they quoted, and their files."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from bot.council.charter import Quote, Upload
from bot.council.value import Json
from bot.slack.directory import Directory
from bot.slack.files import upload_of

MARKUP = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")
PERSON = re.compile(r"<@(\w+)>")
ESCAPES = {"&lt;": "<", "&gt;": ">", "&amp;": "&"}
ASIDE = re.compile(r"[\s*_~`>]*aside[*_~`]*\s*:", re.IGNORECASE)
CONTROLS = {"actions", "button", "overflow", "static_select"}


@dataclass(frozen=True)
class Reading:
    author: str
    text: str
    quotes: tuple[Quote, ...] = ()
    uploads: tuple[Upload, ...] = ()


def is_aside(text: str) -> bool:
    return bool(ASIDE.match(text))


def is_from_an_app(message: Json) -> bool:
    return "bot_id" in message or "user" not in message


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
    text = (message.get("text") or "").strip().removeprefix(f"<@{directory.bot}>")
    if is_from_an_app(message):
        author = message.get("username") or message.get("bot_profile", {}).get("name") or "an app"
        # Beside blocks, an app's `text` is often only a notification that repeats them.
        drawn = _words(message.get("blocks"))
        text = drawn if text in drawn else f"{text}\n{drawn}"
    else:
        author = (await directory.person(message["user"])).name
    quotes, files = [], list(message.get("files") or [])
    for attachment in message.get("attachments") or []:
        forwarded = attachment.get("is_share") or attachment.get("is_msg_unfurl")
        if not forwarded and ("from_url" in attachment or "original_url" in attachment):
            continue  # A link's preview, which nobody wrote.
        files += attachment.get("files") or []
        sender = attachment.get("author_name") or "someone"
        source = f"a message forwarded from {sender}" if forwarded else f"an attachment by {author}"
        if quoted := await as_seen(_attached(attachment), directory):
            quotes.append(Quote(source=source, text=quoted))
    own = (await as_seen(text, directory)).strip()
    uploads = tuple(upload_of(file) for file in files if file.get("mode") != "tombstone")
    return Reading(author, own, tuple(quotes), uploads)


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
    if not any(parts):
        return str(attachment.get("fallback", ""))
    return "\n".join(filter(None, [*parts, attachment.get("footer")]))


def _words(blocks: Any) -> str:
    """The words in any Block Kit, in Slack's markup. Unknown blocks are searched for text too."""
    return re.sub(r"\n{2,}", "\n", "".join(_walk(blocks))).strip()


def _walk(node: Any) -> Iterator[str]:
    match node:
        case list():
            for item in node:
                yield from _walk(item)
        case {"type": "mrkdwn", "text": str(text)}:
            yield f"{text}\n"
        case {"type": "text", "text": str(text)}:
            yield _escaped(text)
        case {"type": "plain_text" | "raw_text" | "markdown", "text": str(text)}:
            yield f"{_escaped(text)}\n"
        case {"type": "link", "url": str(url)}:
            yield f"<{_escaped(url)}|{_escaped(node.get('text', ''))}>"
        case {"type": "user", "user_id": str(id)}:
            yield f"<@{id}>"
        case {"type": "emoji", "name": str(name)}:
            yield f":{name}:"
        case {"type": "table", "rows": list(rows)}:
            yield from (" | ".join(map(_words, row)) + "\n" for row in rows)
        case dict() if node.get("type") not in CONTROLS:
            yield from _walk(list(node.values()))
            yield "\n"


def _escaped(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
