"""An outcome for a phone: one screen that leaves out no caution, and then the whole of it."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt

from bot.council.model.view import Message, Section
from bot.council.text.wording import gist

SCREEN, LEAD, SHORTEST = 1_200, 420, 50  # In characters.
ITEMS = 4  # Of one section's list.
PART, TABLE_CELLS, TABLE_ROWS = 4_000, 120, 99  # What one message of the whole holds.
_MARKDOWN = MarkdownIt("js-default")


def messages(outcome: Message) -> list[Message]:
    plain = Message(council=outcome.council, seq=outcome.seq, is_whole=True)
    whole = [plain.but(text=part) for part in _parts(outcome.text)]
    if outcome.sections or not whole:
        whole.append(plain.but(sections=outcome.sections))
    whole[0] = whole[0].but(title="In full")
    whole[-1] = whole[-1].but(files=outcome.files)
    return [_one_screen(outcome), *whole]


def _one_screen(outcome: Message) -> Message:
    lead, footer = _lead(outcome.text), f"The whole of it is in the thread. {outcome.footer}"
    cautions = {s.title: _items(s.summary or s.text) for s in outcome.sections if not s.is_detail}
    room = SCREEN - sum(map(len, [outcome.title, lead, footer, *cautions]))
    lengths = [len(item) + 3 for items in cautions.values() for item in items]
    widths = range(LEAD, SHORTEST, -5)
    width = next((w for w in widths if sum(min(n, w + 3) for n in lengths) <= room), SHORTEST)
    lines = []
    for title, items in cautions.items():
        shown = [_shortened(item, width) for item in items]
        lines.append(f"- **{title}:** {shown[0]}" if len(shown) == 1 else f"- **{title}**")
        lines += [f"  - {item}" for item in shown if len(shown) > 1]
    sections = (Section(title="", text="\n".join(lines)),) if lines else ()
    return outcome.but(text=lead, sections=sections, footer=footer, files=())


def _items(text: str) -> list[str]:
    items = re.split(r"^- ", text, flags=re.M)[1:] if text.startswith("- ") else [text]
    if len(items) > ITEMS:
        items[ITEMS - 1 :] = [f"and {len(items) - ITEMS + 1} more"]
    return [gist(item.replace("**", ""), LEAD) for item in items]


def _shortened(text: str, width: int) -> str:
    """Between words, since half a figure is another figure."""
    return text if len(text) <= width else f"{text[:width].rsplit(' ', 1)[0]} …"


def _lead(text: str) -> str:
    """The first paragraph or list that is no heading, with the list that it introduces."""
    kinds = ("paragraph_open", "bullet_list_open", "ordered_list_open", "blockquote_open")
    blocks = [block for kind, block in _blocks(text) if kind in kinds]
    prose = [block for block in blocks if not re.fullmatch(r"\*\*[^*.!]{,30}\*\*:?", block)]
    first, *rest = prose or blocks or [""]
    lead = f"{first}\n\n{rest[0]}" if first.rstrip("*").endswith(":") and rest else first
    if len(lead) > LEAD and (ends := re.match(r".{100,}[.!?](?=\s)", lead[:LEAD], re.S)):
        return f"{ends[0]} …"
    return _shortened(lead, LEAD)


def _blocks(text: str) -> Iterator[tuple[str, str]]:
    """Each with any lines before it that belong to none, so that nothing is lost."""
    lines, start = re.split(r"\r\n?|\n", text), 0
    tops = [t for t in _MARKDOWN.parse(text) if t.level == 0 and t.map]
    for token in tops:
        assert token.map is not None
        end = len(lines) if token is tops[-1] else token.map[1]
        yield token.type, "\n".join(lines[start:end]).strip("\n")
        start = end


def _parts(text: str) -> Iterator[str]:
    """Slack takes one table a message."""
    part = ""
    for kind, block in _blocks(text):
        for piece in _tables(block) if kind == "table_open" else [block]:
            if part and len(part) + len(piece) > PART:
                yield part
                part = ""
            part = f"{part}\n\n{piece}" if part else piece
            if kind == "table_open":
                yield part
                part = ""
    yield from filter(None, [part])


def _tables(table: str) -> Iterator[str]:
    """A long one goes on in the next message, under its header again."""
    header, rule, *rows = table.splitlines()
    most, held = min(TABLE_ROWS, max(1, TABLE_CELLS // len(re.findall("-+", rule)))), list[str]()
    for row in rows:
        if len(held) == most or (held and sum(map(len, [*held, row])) > PART):
            yield "\n".join([header, rule, *held])
            held = []
        held.append(row)
    yield "\n".join([header, rule, *held])
