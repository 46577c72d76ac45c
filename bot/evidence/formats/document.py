"""A document as Markdown, with its tracked changes accepted."""

import re

import anydoc

from bot.council.refusal import Refused
from bot.evidence import kinds
from bot.evidence.bounds import SEND_LESS, Bounds, PastLimit
from bot.evidence.formats import Extract
from bot.evidence.positions import DOCUMENT

LEFT_OUT = (
    "[Not shown, if it has any: pictures, comments, page headers and footers. "
    "Raised text is not marked, so ten squared reads as 102.]"
)
MEDIA_TYPES = {
    "rtf": "application/rtf",
    "doc": "application/msword",
    "ppt": "application/vnd.ms-powerpoint",
    "odt": "application/vnd.oasis.opendocument.text",
    "odp": "application/vnd.oasis.opendocument.presentation",
    "epub": "application/epub+zip",
}
# Seats quote the words, and nothing renders them. Code and bars in tables stay as they are.
MARKUP = re.compile(
    r'(^```.*?^```|`[^`\n]+`)|\\([][\\`*_<>#$&~!.()+=-])|<a id="[^"]*"></a>',
    re.DOTALL | re.MULTILINE,
)


def read(data: bytes, bounds: Bounds) -> Extract:
    format = anydoc.format_from_bytes(data)
    if format is None or format not in MEDIA_TYPES:
        raise Refused(kinds.DAMAGED if data.startswith(kinds.COMPOUND) else kinds.UNKNOWN)
    body = bounds.join([as_markdown(data, format)])
    return Extract(bounds.join([DOCUMENT, LEFT_OUT, body]), MEDIA_TYPES[format])


def as_markdown(data: bytes, format: anydoc.Format) -> str:
    try:
        markdown = anydoc.to_markdown_bytes(data, format, ocr="reject")  # Nothing is sent away.
    except anydoc.EncryptedError:
        raise Refused(kinds.LOCKED) from None
    except anydoc.ResourceLimitError:
        raise PastLimit(f"it is too intricate, or unpacks to too much. {SEND_LESS}") from None
    return MARKUP.sub(lambda found: found[1] or found[2] or "", markdown).strip()
