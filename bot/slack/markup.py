"""The words in any Block Kit, in the markup that a message's `text` has."""

import re
from collections.abc import Iterator
from html import escape
from typing import Any

CONTROLS = {"actions", "button", "overflow", "static_select"}
BAR = re.compile(r"(<[^<>]*>)|\|")  # A link's own bar is not a cell's.


def words(blocks: Any) -> str:
    """Unknown blocks are searched for text too."""
    return re.sub(r"\n{2,}", "\n", "".join(_walk(blocks))).strip()


def tables(node: Any) -> list[str]:
    """Each table at any depth, once. Slack leaves them out of a message's `text`."""
    match node:
        case {"type": "table" | "data_table", "rows": list()}:
            return [words(node)]
        case dict():
            return tables(list(node.values()))
        case list():
            return list(dict.fromkeys(table for item in node for table in tables(item)))
    return []


def _walk(node: Any) -> Iterator[str]:
    match node:
        case list():
            for item in node:
                yield from _walk(item)
        case {"type": "mrkdwn", "text": str(text)}:
            yield f"{text}\n"
        case {"type": "plain_text" | "raw_text" | "markdown", "text": str(text)}:
            yield f"{_escaped(text)}\n"
        case {"type": "raw_number"}:  # Its text is how it was shown: 12.5%, and not 0.125.
            yield _escaped(str(node.get("text") or node.get("value", "")))
        case {"url": str(url)} if node.get("type") not in CONTROLS:
            yield f"<{_escaped(url)}|{_escaped(str(node.get('text') or ''))}>"
        case {"type": "user", "user_id": str(id)}:
            yield f"<@{id}>"
        case {"type": "channel", "channel_id": str(id)}:
            yield f"<#{id}>"
        case {"type": "usergroup", "usergroup_id": str(id)} | {"range": str(id)}:
            yield f"<!{id}>"
        case {"type": "emoji", "name": str(name)}:
            yield f":{name}:"
        case {"type": "date", "fallback": str(text)} | {"text": str(text)}:
            yield _escaped(text)
        case {"type": "table" | "data_table", "rows": list(rows)}:
            yield f"{_escaped(str(node.get('caption') or ''))}\n"
            yield from (f"| {' | '.join(map(_cell, row))} |\n" for row in rows)
        case dict() if node.get("type") not in CONTROLS:
            yield from _walk(list(node.values()))
            yield "\n"


def _cell(cell: Any) -> str:
    """As in Markdown, so that a bar or a line break cannot move its neighbours."""
    return BAR.sub(lambda match: match[1] or r"\|", words(cell)).replace("\n", _escaped("<br>"))


def _escaped(text: str) -> str:
    return escape(text, quote=False)
