"""A Word, OpenDocument, RTF or EPUB document as Markdown, with its tracked changes accepted."""

import io
import re
from typing import Any
from zipfile import ZipFile

import anydoc
from lxml import etree

from bot.council.refusal import Refused
from bot.evidence import kinds
from bot.evidence.bounds import SEND_LESS, Bounds, PastLimit
from bot.evidence.formats import Extract, not_shown, package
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
PROSE = r"word/(document\d*|footnotes|endnotes)\.xml"
RAISED = {"superscript": "sup", "subscript": "sub"}  # Or ten squared would read as 102.
PARSER = etree.XMLParser(resolve_entities=False, huge_tree=True)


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


def word_as_markdown(data: bytes) -> str:
    """Convert a .docx, having first written into it what the converter would drop.

    That is its comments, its pictures' descriptions, and which text is raised or lowered.
    """
    with ZipFile(io.BytesIO(data)) as parts:
        comments = {
            _attribute(comment, "id"): " ".join(map(_words, comment.iter("{*}p")))
            for name in package.parts(parts, r"word/comments\.xml")
            for comment in etree.fromstring(parts.read(name), PARSER)
        }
    marked = package.rewritten(data, PROSE, lambda xml: _marked(xml, comments))
    return as_markdown(marked, "docx")


def _marked(xml: bytes, comments: dict[str, str]) -> bytes:
    root = etree.fromstring(xml, PARSER)
    text = etree.QName(root, "t")
    for setting in root.iterfind(".//{*}r/{*}rPr/{*}vertAlign"):
        if tag := RAISED.get(_attribute(setting, "val")):
            for words in setting.getparent().getparent().iter(text):
                words.text = f"<{tag}>{words.text or ''}</{tag}>"
    for reference in list(root.iter("{*}commentReference")):
        comment = comments.get(_attribute(reference, "id"), "")
        _replace(reference, text, f"[Comment: {comment}]")
    for drawing in list(root.iter("{*}drawing", "{*}pict")):
        is_picture = next(drawing.iter("{*}pic", "{*}imagedata"), None) is not None
        if is_picture and drawing.find(".//{*}txbxContent") is None:
            described = "".join(each.get("descr", "") for each in drawing.iter("{*}docPr"))
            _replace(drawing, text, not_shown("Picture", described))
    return bytes(etree.tostring(root, encoding="utf-8"))


def _replace(element: Any, tag: Any, words: str) -> None:
    element.clear()
    element.tag, element.text = tag, words


def _attribute(element: Any, name: str) -> str:
    return str(element.get(etree.QName(element, name), ""))


def _words(paragraph: Any) -> str:
    return "".join(paragraph.itertext("{*}t", with_tail=False))
