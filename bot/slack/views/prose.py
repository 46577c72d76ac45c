"""Untrusted Markdown as Slack's rich text.

Slack parses nothing inside a rich text element, so words that arrive here can be bold, listed or
quoted, and can never notify anyone. An image is named and not loaded. A link shows its address.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from slack_sdk.models.blocks import (
    RichTextBlock,
    RichTextElement,
    RichTextElementParts,
    RichTextListElement,
    RichTextPreformattedElement,
    RichTextQuoteElement,
    RichTextSectionElement,
)

MARKDOWN = MarkdownIt("js-default")  # Tables and strikethrough are on, and HTML is off.
STYLES = {"strong": "bold", "em": "italic", "s": "strike"}
URL = re.compile(r"(https?://[^\s<>|]*[^\s<>|.,;:!?'\")\]])")
# Slack refuses a whole message for one address that it cannot parse. Others stay words.
LINKABLE = re.compile(
    r"https?://[a-z0-9][a-z0-9.-]*(:\d{1,5})?([/?#][!-~]{0,1000})?", re.IGNORECASE
)
MARKUP = re.compile(r"<(?=[@#][A-Z][A-Z0-9]+[|>]|!(?:channel|here|everyone|subteam)|\w+:[^\s>]+\|)")
UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
WIDEST_TABLE = 72
DEEPEST_LIST = 4
# What a line and a span add to a message's size, beside their words.
LINE_WEIGHT, SPAN_WEIGHT = 60, 50


@dataclass(frozen=True)
class Span:
    text: str
    styles: frozenset[str] = frozenset()
    kind: Literal["text", "link", "person", "channel"] = "text"


@dataclass(frozen=True)
class Line:
    """A paragraph, an item of a list, or a block of code. A `label` sits close to what follows."""

    spans: tuple[Span, ...]
    kind: Literal["text", "label", "bullet", "ordered", "quote", "code"] = "text"
    depth: int = 0
    number: int = 1
    table: Sequence[Sequence[str]] = ()  # The cells of the one that this line stands in for.


def inert(text: str) -> str:
    """The same words, which stay harmless even where they are pasted into parsed text."""
    return MARKUP.sub("<\N{WORD JOINER}", UNPRINTABLE.sub("", text))


def bold(text: str) -> Span:
    return Span(text, frozenset({"bold"}))


@lru_cache(maxsize=256)  # A message is parsed twice, and a card again at every change.
def parse(markdown: str) -> Sequence[Line]:
    tree = SyntaxTreeNode(MARKDOWN.parse(markdown))
    return [line for line in _lines(tree) if any(span.text.strip() for span in line.spans)]


def weight(lines: Sequence[Line]) -> int:
    """Roughly the room that they take, both on a screen and in a request."""
    spans = (span for line in lines for span in line.spans)
    return LINE_WEIGHT * len(lines) + sum(SPAN_WEIGHT + len(span.text) for span in spans)


def split(lines: Sequence[Line], room: int) -> tuple[list[Line], list[Line]]:
    """As much as fits in `room`, ending between lines or else between words, and the rest."""
    left = room
    for index, line in enumerate(lines):
        if weight([line]) > left:
            if index and left < room // 2:
                return list(lines[:index]), list(lines[index:])
            start, rest = _split_spans(line.spans, left - LINE_WEIGHT)
            remainder = [replace(line, spans=rest)] if rest else []
            return [*lines[:index], replace(line, spans=start)], [*remainder, *lines[index + 1 :]]
        left -= weight([line])
    return list(lines), []


def draw(lines: Sequence[Line], *, links: bool = True) -> RichTextBlock:
    """Without `links` an address is shown as code: an edit cannot ask Slack not to unfurl it."""
    elements: list[RichTextElement] = []
    for (kind, depth), group in groupby(lines, _grouping):
        run = list(group)
        if kind in ("bullet", "ordered"):
            items = [RichTextSectionElement(elements=_parts([line], links)) for line in run]
            offset = run[0].number - 1 if run[0].number > 1 else None
            elements.append(
                RichTextListElement(elements=items, style=kind, indent=depth, offset=offset)
            )
        elif kind == "quote":
            elements.append(RichTextQuoteElement(elements=_parts(run, links)))
        elif kind == "code":
            elements.append(RichTextPreformattedElement(elements=_parts(run, links)))
        else:
            elements.append(RichTextSectionElement(elements=_parts(run, links)))
    return RichTextBlock(elements=elements)


def _grouping(line: Line) -> tuple[str, int]:
    return "text" if line.kind == "label" else line.kind, line.depth


def _parts(lines: Sequence[Line], links: bool) -> list[RichTextElement]:
    spans: list[Span] = []
    for line in lines:
        spans += [*line.spans, Span("\n" if line.kind == "label" else "\n\n")]
    return [_part(span, links) for span in _joined(spans[:-1])]


def _part(span: Span, links: bool) -> RichTextElement:
    if span.kind == "person":
        return RichTextElementParts.User(user_id=span.text)
    if span.kind == "channel":
        return RichTextElementParts.Channel(channel_id=span.text)
    if span.kind == "link" and links:
        return RichTextElementParts.Link(url=inert(span.text))
    styles = span.styles | {"code"} if span.kind == "link" else span.styles
    style = dict.fromkeys(sorted(styles), True)
    return RichTextElementParts.Text(text=inert(span.text) or " ", style=style or None)


def _joined(spans: Sequence[Span]) -> tuple[Span, ...]:
    joined: list[Span] = []
    for (kind, styles), group in groupby(spans, lambda span: (span.kind, span.styles)):
        run = list(group)
        joined += [Span("".join(span.text for span in run), styles)] if kind == "text" else run
    return tuple(span for span in joined if span.text)


def _split_spans(spans: tuple[Span, ...], room: int) -> tuple[tuple[Span, ...], tuple[Span, ...]]:
    for index, span in enumerate(spans):
        room -= SPAN_WEIGHT
        if len(span.text) > room:
            if index and (span.kind != "text" or room < 20):
                return spans[:index], spans[index:]
            room = max(room, 20)
            end = span.text.rfind("\n", room // 2, room) + 1
            end = end or span.text.rfind(" ", room // 2, room) + 1 or room
            # Half an address must not be a link.
            start, rest = Span(span.text[:end], span.styles), Span(span.text[end:], span.styles)
            return (*spans[:index], start), _joined([rest, *spans[index + 1 :]])
        room -= len(span.text)
    return spans, ()


def _lines(parent: SyntaxTreeNode, depth: int = 0) -> Iterator[Line]:
    for node in parent.children:
        match node.type:
            case "paragraph":
                yield Line(_spans(node))
            case "heading":
                yield Line(_spans(node, frozenset({"bold"})), "label")
            case "fence" | "code_block":
                yield Line((Span(node.content.rstrip("\n")),), "code")
            case "blockquote":
                for line in _lines(node, depth):
                    yield replace(line, kind="quote") if line.kind == "text" else line
            case "bullet_list" | "ordered_list":
                yield from _items(node, depth)
            case "table":
                yield from _table(node)


def _items(node: SyntaxTreeNode, depth: int) -> Iterator[Line]:
    ordered = node.type == "ordered_list"
    for number, item in enumerate(node.children, int(node.attrs.get("start", 1))):
        lines = list(_lines(item, min(depth + 1, DEEPEST_LIST)))
        if not lines:
            yield Line((Span(item.info + item.markup),))  # An answer such as "42." is no list.
        elif lines[0].kind in ("text", "label"):
            spans = lines.pop(0).spans
            yield Line(spans, "ordered", depth, number) if ordered else Line(spans, "bullet", depth)
        yield from lines


def _table(node: SyntaxTreeNode) -> Iterator[Line]:
    """Aligned columns where they fit a narrow window, and otherwise an item for each row."""
    rows = [
        ["".join(span.text for span in _spans(cell)) for cell in row.children]
        for part in node.children
        for row in part.children
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    if sum(widths) + 2 * len(widths) <= WIDEST_TABLE or len(rows) == 1:
        ruled = [rows[0], ["-" * width for width in widths], *rows[1:]]
        aligned = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in ruled)
        yield Line((Span("\n".join(aligned)),), "code", table=rows)
        return
    for row in rows[1:]:
        cells = [
            f"{head}: {cell}" if head else cell for head, cell in zip(rows[0], row, strict=True)
        ]
        yield Line(
            (bold(cells[0]), *(Span(f"\n{cell}") for cell in cells[1:])), "bullet", table=rows
        )


def _spans(node: SyntaxTreeNode, styles: frozenset[str] = frozenset()) -> tuple[Span, ...]:
    return _joined([span for child in node.children for span in _inline(child, styles)])


def _linked(text: str, styles: frozenset[str]) -> Span:
    return Span(text, styles, "link" if LINKABLE.fullmatch(text) else "text")


def _inline(node: SyntaxTreeNode, styles: frozenset[str]) -> Iterator[Span]:
    match node.type:
        case "text" | "text_special":
            yield from (_linked(piece, styles) for piece in URL.split(node.content))
        case "softbreak" | "hardbreak":
            yield Span("\n", styles)
        case "code_inline":
            yield Span(node.content, styles | {"code"})
        case "link" | "image":
            url = str(node.attrs.get("href") or node.attrs.get("src") or "")
            address = _linked(url, styles)
            label = [replace(span, kind="text") for span in _spans(node, styles)]
            if node.type == "image":
                yield from (Span("Image: ", styles), *label, Span(f" ({url})", styles))
            elif node.markup == "autolink" or "".join(span.text for span in label) in ("", url):
                yield address
            else:
                yield from (*label, Span(" (", styles), address, Span(")", styles))
        case _:
            yield from _spans(node, styles | {STYLES[node.type]} if node.type in STYLES else styles)
