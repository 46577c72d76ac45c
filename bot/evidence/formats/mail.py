"""An email's headers and body. Its attachments are read as files of their own."""

import mimetypes
from collections.abc import Iterator
from email import message_from_bytes, policy
from email.message import EmailMessage
from typing import Any

from bot import resources
from bot.evidence.bounds import Bounds
from bot.evidence.formats import Extract, Part, html, not_shown

HEADERS = ("From", "To", "Cc", "Bcc", "Reply-To", "Date", "Subject")
LOGO_BYTES = 10_000  # A picture in the body that is smaller is not worth one of a council's files.


def read(data: bytes, bounds: Bounds) -> Extract:
    """Return an email's text, with a line in place of each attachment, and those as its parts."""
    attached: list[Part] = []
    message = message_from_bytes(data.removeprefix(b"\xef\xbb\xbf"), policy=policy.default)
    text = bounds.join(_message(message, attached, bounds))
    return Extract(text, "message/rfc822", tuple(attached))


def _message(message: EmailMessage, attached: list[Part], bounds: Bounds) -> Iterator[str]:
    yield from (f"{name}: {value}" for name in HEADERS for value in message.get_all(name, []))
    yield ""
    yield from _content(message, attached, bounds)


def _content(part: Any, attached: list[Part], bounds: Bounds) -> Iterator[str]:
    """Yield the text of one MIME part, and add any files in it to `attached`."""
    kind, name = part.get_content_type(), part.get_filename()
    if kind == "message/rfc822":
        yield "[Attached email]"
        yield from _message(part.get_content(), attached, bounds)
    elif part.is_multipart():
        inner = part.get_payload()
        if kind == "multipart/alternative":  # The last is the richest, and what a person sees.
            bodies = [each for each in inner if each.get_body(("html", "plain")) is not None]
            inner = [*bodies[-1:], *(each for each in inner if each not in bodies)]
        for each in inner:
            yield from _content(each, attached, bounds)
    elif kind in ("text/plain", "text/html") and not name and not part.is_attachment():
        text = _text(part)
        yield html.convert(text, bounds) if kind == "text/html" else text.strip()
    else:
        data = part.get_payload(decode=True)
        name = name or f"attachment{mimetypes.guess_extension(kind) or ''}"
        if kind.startswith("image/") and not part.is_attachment() and len(data) < LOGO_BYTES:
            yield not_shown("Small picture", name)
        else:
            attached.append(Part(name, data))
            yield f"[Attachment: {name}]"


def _text(part: Any) -> str:
    """Decode a text part, guessing its encoding if it declares none that can be trusted."""
    if part.get_content_charset() in (None, "us-ascii"):  # Which programs write unthinkingly.
        return resources.as_text(part.get_payload(decode=True))
    return str(part.get_content()).replace("\r\n", "\n")
