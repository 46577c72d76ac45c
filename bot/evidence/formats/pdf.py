"""A PDF's text, a page at a time. A scan has none, and goes to the seats that can see."""

import io
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pypdf import PageObject, PdfReader, apply_configuration
from pypdf.errors import LimitReachedError

from bot.council.refusal import Refused
from bot.council.text.wording import count
from bot.evidence.bounds import MB, SEND_LESS, Bounds, PastLimit, check_unpacked
from bot.evidence.formats import Extract, not_shown, pdf_tables
from bot.evidence.kinds import LOCKED

MEDIA_TYPE = "application/pdf"
HURRIED = "[No time was left for tables: in one with blank cells, values may be out of place.]"
STREAM_BYTES = 8 * MB
MOST_SCANNED_PAGES = 100  # What the vendors accept in one request.
# Scanners stamp a line of real text on the picture of a page.
STAMP_CHARACTERS, SCAN_PIXELS = 80, 500_000
PAINTS = re.compile(rb"(?:^|\s)(?:Do|BI|sh|[fFBS]\*?)(?:\s|$)")
# Strings that are certainly text: printable ones, and those in hexadecimal.
LITERAL, HEXADECIMAL = re.compile(rb"\(([ -'*-\[\]-~]+)\)"), re.compile(rb"<([0-9A-Fa-f]+)>")


@dataclass(frozen=True)
class Page:
    text: str
    pictures: int
    scanned: bool
    hurried: bool


def read(data: bytes, bounds: Bounds) -> Extract:
    try:
        with apply_configuration(
            zlib_maximum_output_length=STREAM_BYTES,
            lzw_maximum_output_length=STREAM_BYTES,
            run_length_maximum_output_length=STREAM_BYTES,
        ):
            return _read(PdfReader(io.BytesIO(data)), bounds)
    except LimitReachedError:
        raise PastLimit(
            f"a part of it is too intricate, or unpacks past the limit of {STREAM_BYTES // MB} MB. "
            + SEND_LESS
        ) from None


def _read(pdf: PdfReader, bounds: Bounds) -> Extract:
    if pdf.is_encrypted and not pdf.decrypt(""):
        raise Refused(LOCKED)
    _weigh(pdf, bounds)
    # Looking for tables takes longer than reading, and must not cost a long file its text.
    deadline = time.monotonic() + bounds.seconds / 2
    texts = [page.extract_text() for page in pdf.pages]
    pages = [_page(page, text, deadline) for page, text in zip(pdf.pages, texts, strict=True)]
    if any(page.text and not page.scanned for page in pages):
        attached = [not_shown("Attached file", file.name) for file in pdf.attachment_list]
        return Extract(bounds.join([*_lines(pages), *attached]), MEDIA_TYPE)
    if not any(page.scanned for page in pages):
        raise Refused("its pages are blank. Export it again")
    if pdf.is_encrypted:
        raise Refused("it is a protected scan, which models do not accept. Print it to a new PDF")
    if len(pages) > MOST_SCANNED_PAGES:
        raise Refused(f"models accept scans of up to {MOST_SCANNED_PAGES} pages. {SEND_LESS}")
    return Extract(None, MEDIA_TYPE)


def _weigh(pdf: PdfReader, bounds: Bounds) -> None:
    """Extraction is slow, so refuse first what the pages' raw instructions show is too much."""
    size = characters = 0
    for page in pdf.pages:
        drawing = _drawing(page)
        size += len(drawing)
        check_unpacked(size, bounds.drawing_bytes)
        characters += sum(map(len, LITERAL.findall(drawing)))
        characters += sum(map(len, HEXADECIMAL.findall(drawing))) // 4
        bounds.check_characters(characters)


def _drawing(page: PageObject) -> bytes:
    contents = page.get_contents()
    return b"" if contents is None else contents.get_data()


def _page(page: PageObject, plain: str, deadline: float) -> Page:
    drawing, hurried = _drawing(page), time.monotonic() > deadline
    text = plain if hurried else pdf_tables.with_columns(page, plain) or plain
    text = text.replace("\0", "\N{REPLACEMENT CHARACTER}").strip("\n").rstrip()
    pictures = list(_pictures(page, drawing, set()))
    if text:
        scanned = len(plain.strip()) < STAMP_CHARACTERS and max(pictures, default=0) > SCAN_PIXELS
    else:
        scanned = bool(PAINTS.search(drawing))
    return Page("\n".join([text, *_annotations(page)]).strip("\n"), len(pictures), scanned, hurried)


def _pictures(holder: Any, drawing: bytes, seen: set[int]) -> Iterator[int]:
    """The pixels in each picture that is drawn. pypdf's `images` would decode them all."""
    objects = _entry(_entry(holder, "/Resources", {}), "/XObject", {})
    for name in objects:
        drawn = objects[name]
        if id(drawn) in seen or not re.search(re.escape(name.encode()) + rb"\s+Do", drawing):
            continue
        seen.add(id(drawn))
        if drawn.get("/Subtype") == "/Image":
            yield _entry(drawn, "/Width", 0) * _entry(drawn, "/Height", 0)
        else:
            yield from _pictures(drawn, drawn.get_data(), seen)


def _annotations(page: PageObject) -> Iterator[str]:
    """What was typed into a form or a comment is not part of the page's own text."""
    for reference in _entry(page, "/Annots", []):
        if not isinstance(note := reference.get_object(), dict):
            continue
        field = note if "/T" in note else _entry(note, "/Parent", {})
        if note.get("/Subtype") == "/Widget" and (value := _entry(field, "/V", "")):
            yield f"[Field {_entry(field, '/T', '')}: {value}]"
        elif note.get("/Subtype") != "/Link" and (comment := _entry(note, "/Contents", "")):
            yield f"[Comment: {comment}]"


def _entry(dictionary: Any, key: str, default: Any) -> Any:
    """pypdf follows a reference on indexing but not in `get`, and a value may be a PDF null."""
    value = dictionary[key] if key in dictionary else None  # noqa: SIM401
    return value if isinstance(value, type(default)) else default


def _lines(pages: list[Page]) -> Iterator[str]:
    for number, page in enumerate(pages, 1):
        # Not "Page", which to a seat is a stretch of text that `read` returns.
        yield f"[PDF page {number} of {len(pages)}]"
        if page.hurried:
            yield HURRIED
        if page.scanned:
            yield not_shown("Scan or drawing", "its words, if any, could not be read")
        elif page.pictures:
            yield not_shown(count(page.pictures, "picture"))
        yield page.text
