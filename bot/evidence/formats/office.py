"""What Word, Excel and PowerPoint files share: the container, and the parts that readers skip."""

import io
import re
from collections import Counter
from collections.abc import Iterator
from html import unescape
from importlib import import_module
from xml.etree import ElementTree
from zipfile import ZipFile

from bot.council.value import Refused
from bot.council.wording import count
from bot.evidence import kinds
from bot.evidence.bounds import Bounds, check_unpacked
from bot.evidence.formats import Extract, not_shown

OPEN_XML = "application/vnd.openxmlformats-officedocument"
OPEN_DOCUMENT = "application/vnd.oasis.opendocument"
# By the part that gives a package away: its reader, and its media type.
PACKAGES = {
    r"word/document\d*\.xml": ("word", f"{OPEN_XML}.wordprocessingml.document"),
    r"ppt/presentation\.xml": ("slides", f"{OPEN_XML}.presentationml.presentation"),
    r"xl/workbook\.(xml|bin)": ("workbook", f"{OPEN_XML}.spreadsheetml.sheet"),
}
# By the name of a stream in a compound file. A document can embed a workbook, so these come first.
OLD_OR_LOCKED = {
    "EncryptedPackage": kinds.LOCKED,
    "PowerPoint Document": "it is in PowerPoint's old format. Save it as .pptx or PDF",
    "WordDocument": "it is in Word's old format. Save it as .docx or PDF",
}
PROSE = r"word/document\d*\.xml|ppt/slides/[^/]+\.xml"
SHEETS = r"xl/worksheets/[^/]+\.xml"
RUN_OF_TEXT = re.compile(rb"<[wa]:t(?: [^<>]*)?>([^<]+)")
ASIDES = {
    r"word/header\d*\.xml": "Page header",
    r"word/footer\d*\.xml": "Page footer",
    r"(xl|ppt)/comments[^.]*\.xml": "Comment",
    r"xl/drawings/[^/]+\.xml": "Text box",
    r"\w+/diagrams/data\d*\.xml": "Diagram",
}
UNSEEN = {
    r"xl/media/.+|Pictures/.+": "picture",
    r"(word|xl)/charts/chart[^/]*\.xml": "chart",
    r"word/embeddings/.+|xl/embeddings/.+": "embedded file",
}


def read(data: bytes, bounds: Bounds) -> Extract:
    if data.startswith(kinds.COMPOUND):
        _require_old_workbook(data)
        return Extract(bounds.join(_lines("workbook", data)), "application/vnd.ms-excel")
    with ZipFile(io.BytesIO(data)) as package:
        _weigh(package, bounds)
        reader, media_type = _identify(package)
        body = bounds.join(_lines(reader, data))
        return Extract(bounds.join([*_unseen(package), body, *_asides(package)]), media_type)


def parts(package: ZipFile, pattern: str) -> list[str]:
    return [name for name in package.namelist() if re.fullmatch(pattern, name)]


def _lines(reader: str, data: bytes) -> Iterator[str]:
    # Each library takes a while to import, and a file needs only one.
    yield from import_module(f"bot.evidence.formats.{reader}").lines(data)


def _require_old_workbook(data: bytes) -> None:
    for stream, reason in OLD_OR_LOCKED.items():
        if stream.encode("utf-16-le") in data:
            raise Refused(reason)
    if not any(stream.encode("utf-16-le") in data for stream in ("Workbook", "Book")):
        raise Refused("it is in an old Office format. Save it as .docx, .xlsx, .pptx or PDF")


def _identify(package: ZipFile) -> tuple[str, str]:
    for pattern, found in PACKAGES.items():
        if parts(package, pattern):
            return found
    if not parts(package, "mimetype"):
        raise Refused(kinds.ARCHIVE)
    if package.read("mimetype") != f"{OPEN_DOCUMENT}.spreadsheet".encode():
        raise Refused(kinds.UNKNOWN)
    return "workbook", f"{OPEN_DOCUMENT}.spreadsheet"


def _weigh(package: ZipFile, bounds: Bounds) -> None:
    """Parsing is slow, so refuse first what the raw parts show is too much."""
    check_unpacked(sum(part.file_size for part in package.infolist()), bounds.unpacked_bytes)
    if any(part.flag_bits & 1 for part in package.infolist()):
        raise Refused(kinds.LOCKED)
    if package.testzip():  # Also catches a part that is larger than it claims to be.
        raise Refused(kinds.DAMAGED)
    tags = characters = 0
    for xml in map(package.read, parts(package, PROSE)):
        tags += xml.count(b"<")
        bounds.check_tags(tags)
        characters += len(unescape(b"".join(RUN_OF_TEXT.findall(xml)).decode(errors="replace")))
    for xml in map(package.read, parts(package, SHEETS)):
        characters += 2 * (xml.count(b"</v>") - xml.count(b"<v></v>"))  # A digit and a comma.
    bounds.check_characters(characters)


def _unseen(package: ZipFile) -> Iterator[str]:
    found = Counter(what for pattern, what in UNSEEN.items() for _ in parts(package, pattern))
    return (not_shown(count(number, what)) for what, number in found.items())


def _asides(package: ZipFile) -> Iterator[str]:
    for pattern, what in ASIDES.items():
        for name in parts(package, pattern):
            root = ElementTree.fromstring(package.read(name))
            blocks = root.findall(".//{*}p") or root.findall(".//{*}text")
            texts = ("".join(block.itertext()).strip() for block in blocks)
            yield from (f"[{what}: {text}]" for text in texts if text)
