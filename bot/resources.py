"""The templates and manifests that ship with the product, and text from any file."""

import codecs
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from bot.council.value import Refused

if TYPE_CHECKING:
    from jinja2 import Environment

_PACKAGE = Path(__file__).parent
# An editable install holds copies, so a checkout's own files come first.
_ROOT = _PACKAGE.parent if (_PACKAGE.parent / "templates" / "room").is_dir() else _PACKAGE
TEMPLATES, MANIFESTS = _ROOT / "templates", _ROOT / "manifests"
_ENCODINGS = ("utf-", "cp1252")
_EMPTY = (b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def as_text(data: bytes) -> str:
    return decode(data)[0]


def decode(data: bytes) -> tuple[str, bool]:
    """The text, with plain line ends, and whether it had to be taken for Windows-1252."""
    if data in _EMPTY:  # The library takes an empty result for a failure.
        return "", False
    from bs4 import UnicodeDammit

    # A byte-order mark, then these in order. Statistics misread short files, even in UTF-8.
    read = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"])
    text, encoding = read.unicode_markup or "", read.original_encoding or "utf-8"
    if "\0" in text or read.contains_replacement_characters or not encoding.startswith(_ENCODINGS):
        raise Refused("it is not text in an encoding that Council knows. Save it as UTF-8 text")
    return text.replace("\r\n", "\n").replace("\r", "\n"), encoding == "cp1252"


@cache
def personas() -> dict[str, str]:
    """The preset personas, in the order in which they are handed out."""
    files = sorted((TEMPLATES / "personas").glob("*.md"))
    return {file.stem.partition("-")[2]: file.read_text("utf-8").strip() for file in files}


@cache
def templates() -> "Environment":
    from jinja2 import Environment, FileSystemLoader, StrictUndefined, select_autoescape

    return Environment(
        loader=FileSystemLoader(TEMPLATES),
        undefined=StrictUndefined,
        autoescape=select_autoescape(["html"], default_for_string=False),
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )
