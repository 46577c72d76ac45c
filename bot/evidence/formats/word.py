"""A Word document. What the converter would drop is first written into it as words."""

import io
from typing import Any
from zipfile import ZipFile

from lxml import etree

from bot.evidence.formats import document, not_shown, package

PROSE = r"word/(document\d*|footnotes|endnotes)\.xml"
RAISED = {"superscript": "sup", "subscript": "sub"}  # Or ten squared would read as 102.
PARSER = etree.XMLParser(resolve_entities=False, huge_tree=True)


def as_markdown(data: bytes) -> str:
    with ZipFile(io.BytesIO(data)) as parts:
        comments = {
            _attribute(comment, "id"): " ".join(map(_words, comment.iter("{*}p")))
            for name in package.parts(parts, r"word/comments\.xml")
            for comment in etree.fromstring(parts.read(name), PARSER)
        }
    marked = package.rewritten(data, PROSE, lambda xml: _marked(xml, comments))
    return document.as_markdown(marked, "docx")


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
