"""Tells Office's formats apart, and adds the parts that their readers skip."""

import io
import re
from collections import Counter
from collections.abc import Iterator
from html import unescape
from importlib import import_module
from types import ModuleType
from xml.etree import ElementTree
from zipfile import ZipFile

from bot.council.refusal import Refused
from bot.council.text.wording import count
from bot.evidence import kinds
from bot.evidence.bounds import Bounds
from bot.evidence.formats import Extract, Sheet, not_shown, package, workbook
from bot.evidence.formats.package import parts
from bot.evidence.positions import DOCUMENT

OPEN_XML = "application/vnd.openxmlformats-officedocument"
ODS = "application/vnd.oasis.opendocument.spreadsheet"
# By the part that gives a package away: its reader, and its media type.
PACKAGES = {
    r"word/document\d*\.xml": ("word", f"{OPEN_XML}.wordprocessingml.document"),
    r"ppt/presentation\.xml": ("slides", f"{OPEN_XML}.presentationml.presentation"),
    r"xl/workbook\.(xml|bin)": ("excel", f"{OPEN_XML}.spreadsheetml.sheet"),
}
PROSE = r"word/document\d*\.xml|ppt/slides/[^/]+\.xml"
SHEETS = r"xl/worksheets/[^/]+\.xml"
RUN_OF_TEXT = re.compile(rb"<[wa]:t(?: [^<>]*)?>([^<]+)")
# A number with no format, which shows at least these digits.
UNFORMATTED = re.compile(
    rb'<c(?: r="\w+")?(?: s="0")?(?: t="n")?><v>(\d{1,15}(?:\.\d{0,5}[1-9])?)</v>'
)
ASIDES = {
    r"word/header\d*\.xml": "Page header",
    r"word/footer\d*\.xml": "Page footer",
    r"ppt/comments[^.]*\.xml": "Comment",
    r"xl/drawings/[^/]+\.xml": "Text box",
    r"(xl|ppt)/diagrams/data\d*\.xml": "Diagram",
}
UNSEEN = {
    r"xl/media/.+|Pictures/.+": "picture",
    r"(word|xl)/charts/chart[^/]*\.xml": "chart",
    r"word/embeddings/.+|xl/embeddings/.+|Object \d+/content\.xml": "embedded file",
}


def read(data: bytes, bounds: Bounds) -> Extract:
    if data.startswith(kinds.COMPOUND):
        return _read_old(data, bounds)
    with ZipFile(io.BytesIO(data)) as zipped:
        reader, media_type = _identify(zipped)
        if reader == "archive":
            return package.read_archive(zipped, bounds)
        _weigh(zipped, bounds)
        if reader == "document":
            return _read_document(data, bounds)
        body, sheets = _body(reader, data, bounds)
        text = bounds.join([body, *_unseen(zipped), *_asides(zipped)])
        return Extract(text, media_type, sheets=sheets)


def _reader(name: str) -> ModuleType:
    """Each library takes a while to import, and a file needs only one."""
    return import_module(f"bot.evidence.formats.{name}")


def _read_document(data: bytes, bounds: Bounds) -> Extract:
    read: Extract = _reader("document").read(data, bounds)
    return read


def _body(reader: str, data: bytes, bounds: Bounds) -> tuple[str, tuple[Sheet, ...]]:
    if reader == "word":
        return f"{DOCUMENT}\n{bounds.join([_reader('document').word_as_markdown(data)])}", ()
    if reader == "slides":
        return bounds.join(_reader(reader).lines(data)), ()
    return workbook.read(_reader(reader).sheets(data), bounds)


def _read_old(data: bytes, bounds: Bounds) -> Extract:
    def has(*streams: str) -> bool:
        return any(stream.encode("utf-16-le") in data for stream in streams)

    if has("EncryptedPackage"):
        raise Refused(kinds.LOCKED)
    if has("__substg1.0_"):
        raise Refused("it is an Outlook message. Save it as .eml or PDF")
    if has("PowerPoint Document", "WordDocument"):  # First, since either can embed a workbook.
        return _read_document(data, bounds)
    if not has("Workbook", "Book"):
        raise Refused("it is in an old Office format. Save it as .docx, .xlsx, .pptx or PDF")
    text, sheets = _body("excel", data, bounds)
    note = "[Not shown, if it has any: pictures, charts and text boxes.]"
    return Extract(bounds.join([text, note]), "application/vnd.ms-excel", sheets=sheets)


def _identify(zipped: ZipFile) -> tuple[str, str]:
    for pattern, found in PACKAGES.items():
        if parts(zipped, pattern):
            return found
    if parts(zipped, r"\[Content_Types\]\.xml|Index/Document\.iwa"):  # Visio, Pages and the like.
        raise Refused(kinds.UNKNOWN)
    if not parts(zipped, "mimetype"):
        return "archive", ""
    with zipped.open("mimetype") as part:
        return ("ods", ODS) if part.read(len(ODS)) == ODS.encode() else ("document", "")


def _weigh(zipped: ZipFile, bounds: Bounds) -> None:
    """Parsing is slow, so refuse first what the raw parts show is too much."""
    package.check(zipped, bounds)
    tags = characters = 0
    for xml in map(zipped.read, parts(zipped, PROSE)):
        tags += xml.count(b"<")
        bounds.check_tags(tags)
        characters += len(unescape(b"".join(RUN_OF_TEXT.findall(xml)).decode(errors="replace")))
    for xml in map(zipped.read, parts(zipped, SHEETS)):
        characters += 2 * (xml.count(b"</v>") - xml.count(b"<v></v>"))  # A digit and a comma.
        bounds.check_characters(characters)
        characters += sum(len(number) - 1 for number in UNFORMATTED.findall(xml))
    bounds.check_characters(characters)


def _unseen(zipped: ZipFile) -> Iterator[str]:
    found = Counter(what for pattern, what in UNSEEN.items() for _ in parts(zipped, pattern))
    return (not_shown(count(number, what)) for what, number in found.items())


def _asides(zipped: ZipFile) -> Iterator[str]:
    for pattern, what in ASIDES.items():
        for name in parts(zipped, pattern):
            root = ElementTree.fromstring(zipped.read(name))
            blocks = root.findall(".//{*}p") or root.findall(".//{*}text")
            texts = ("".join(block.itertext()).strip() for block in blocks)
            yield from (f"[{what}: {text}]" for text in texts if text)
