"""A card or a message as Block Kit: abridged for a channel, and in full for a modal."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from itertools import dropwhile, islice

from pydantic import Field
from slack_sdk.models.blocks import Block, ButtonElement, DividerBlock
from slack_sdk.models.views import View

from bot.council.model.value import Json, Value
from bot.council.model.view import Action, Card, Message, Prompt, Section, Speaker
from bot.slack.views import blocks, prose
from bot.slack.views.prose import Line, Span, bold

# Slack refuses a message of over 50 blocks, and from about 13,000 characters.
MOST_BLOCKS, MOST_CHARACTERS = 50, 12_000
# How much of a passage is shown before "Show all", by `prose.weight`.
GLANCE, READ, LEAST = 1_800, 8_000, 250
BLOCK_WEIGHT, PAGE_BLOCKS = 3_000, 30
ICONS = {
    "A": ":large_blue_square:",
    "B": ":large_orange_square:",
    "C": ":large_green_square:",
    "D": ":large_purple_square:",
    "E": ":large_yellow_square:",
    "F": ":large_red_square:",
    "G": ":large_brown_square:",
    "H": ":black_large_square:",
}


class Origin(Value):
    """What a button is drawn on: a council's card, or the message that has this hash."""

    council: str
    seq: int = 0
    key: str = ""
    page: int = 0

    def packed(self) -> str:
        return self.model_dump_json(exclude_defaults=True)


class Press(Origin):
    """What an action's button carries."""

    action: str
    args: dict[str, str] = Field(default_factory=dict)


@dataclass(frozen=True)
class DrawnPassage:
    lines: Sequence[Line] = ()
    actions: Sequence[Action] = ()
    note: str = ""  # Small print, between the lines and the buttons.
    ruled: bool = False  # With a line above it.
    table: Sequence[Sequence[str]] = ()  # Under the lines. Only a message can hold one.


def compose(item: Card | Message, how_to_reply: str = "", *, edit: bool = False) -> Json:
    """The `text` and `blocks` of a message. Whatever is left out is behind "Show all"."""
    *body, end = _passages(item, how_to_reply)
    is_an_answer = isinstance(item, Message) and (item.is_outcome or item.is_whole)
    room = (
        READ if is_an_answer or isinstance(item, Card) or item.mention or item.actions else GLANCE
    )
    body = _with_a_table(body) if is_an_answer else body
    origin, links = origin_of(item), isinstance(item, Message) and not edit
    whole = True
    while True:
        shown = [_abridged(passage, room) for passage in body]
        more = [] if whole and shown == body else [_page_button("Show all", origin, 0)]
        drawn = [block for passage in shown for block in _draw(passage, origin, links)]
        content = [block.to_dict() for block in (*drawn, *_draw(end, origin, links, more))]
        if len(content) <= MOST_BLOCKS and blocks.size(content) <= MOST_CHARACTERS:
            return {"text": _notification(item), "blocks": content}
        if room > LEAST:
            room = room * 2 // 3
        elif len(body) > 1:
            body, whole = body[: len(body) * 3 // 4], False
        else:
            end, whole = DrawnPassage(actions=end.actions[: len(end.actions) // 2]), False


def in_full(item: Card | Message, origin: Origin) -> View:
    """One page of all of it. Later pages are not parsed, for a transcript can be very long."""
    pieces = (piece for passage in _passages(item) for piece in _pieces(passage))
    page, origin = origin.page, origin.but(seq=item.seq, page=0)
    shown = list(islice(pieces, page * PAGE_BLOCKS, (page + 1) * PAGE_BLOCKS))
    drawn = [block for piece in shown for block in _draw(piece, origin, links=True)]
    turns = [_page_button("Previous", origin, page - 1)] if page else []
    turns += [_page_button("Next", origin, page + 1)] if next(pieces, None) else []
    if turns:
        drawn += [blocks.small(f"Page {page + 1}"), *blocks.rows(turns)]
    return blocks.modal(f"Council {item.council}", drawn or [blocks.small("Nothing yet.")])


def origin_of(item: Card | Message) -> Origin:
    key = "" if isinstance(item, Card) else sha256(item.model_dump_json().encode()).hexdigest()
    return Origin(council=item.council, seq=item.seq, key=key)


def byline(speaker: Speaker) -> str:
    role = f"Seat {speaker.label}" if speaker.label in ICONS else speaker.label.capitalize()
    return f"{role} · {speaker.name}"


def signature(speaker: Speaker | None) -> Json:
    """The name and the icon under which it is posted."""
    if not speaker:
        return {}
    return {
        "username": blocks.clip(prose.inert(byline(speaker)), 80),
        "icon_emoji": ICONS.get(speaker.label, ":classical_building:"),
    }


def _passages(item: Card | Message, how_to_reply: str = "") -> Iterator[DrawnPassage]:
    """From top to bottom. The last holds only the small print and the buttons."""
    if isinstance(item, Card):
        yield DrawnPassage([Line((bold(item.title),), "label"), Line((Span(item.status),))])
        yield from _rows(item)
        note = how_to_reply if item.takes_replies else ""
    else:
        opening = [Span(item.mention, kind="person"), Span(" ")] if item.mention else []
        opening += [bold(item.title)] if item.title else []
        lines = [Line(tuple(opening), "label")] if opening else []
        yield DrawnPassage([*lines, *prose.parse(item.text)])
        files = ", ".join(file.name for file in item.files)
        note = "\n".join(filter(None, [files and f"Files: {files}", item.footer]))
    # A reader should see at once where the answer ends, or the seats' rows.
    for nth, section in enumerate(item.sections):
        ruled = nth == 0 and (isinstance(item, Card) or item.is_outcome)
        yield replace(_section(section), ruled=ruled)
    yield DrawnPassage(actions=item.actions, note=note)


def _section(section: Section) -> DrawnPassage:
    title = [Line((bold(section.title),), "label")] if section.title else []
    actions = section.actions if isinstance(section, Prompt) else ()
    return DrawnPassage([*title, *prose.parse(section.text)], actions)


def _rows(card: Card) -> Iterator[DrawnPassage]:
    """Rows stand close together, until one has buttons to go under it."""
    lines: list[Line] = []
    for row in card.rows:
        lines.append(Line((bold(row.who), Span(f"  {row.doing}")), "label"))
        if row.actions:
            yield DrawnPassage(lines, row.actions)
            lines = []
    yield DrawnPassage(lines)


def _with_a_table(passages: list[DrawnPassage]) -> list[DrawnPassage]:
    """The first that Slack can hold becomes a real one. It takes one a message."""
    for nth, passage in enumerate(passages):
        for start, line in enumerate(passage.lines):
            if line.table and blocks.fits_a_table(line.table):
                rest = dropwhile(lambda each: each.table is line.table, passage.lines[start:])  # noqa: B023
                first = DrawnPassage(passage.lines[:start], ruled=passage.ruled, table=line.table)
                second = replace(passage, lines=list(rest), ruled=False)
                return [*passages[:nth], first, second, *passages[nth + 1 :]]
    return passages


def _abridged(passage: DrawnPassage, room: int) -> DrawnPassage:
    if prose.weight(passage.lines) <= room * 1.25:  # A click should bring more than a few words.
        return passage
    (*lines, last), _ = prose.split(passage.lines, room)
    marked = replace(last, spans=(*last.spans, Span(" …")))
    return replace(passage, lines=[*lines, marked])


def _pieces(passage: DrawnPassage) -> Iterator[DrawnPassage]:
    """The same, in parts of one block of text or one row of buttons each."""
    rest = passage.lines
    while rest:
        lines, rest = prose.split(rest, BLOCK_WEIGHT)
        yield DrawnPassage(lines)
    if passage.note or passage.actions:
        yield DrawnPassage(actions=passage.actions, note=passage.note)


def _draw(
    passage: DrawnPassage, origin: Origin, links: bool, first: Sequence[ButtonElement] = ()
) -> list[Block]:
    buttons = [_button(action, index, origin) for index, action in enumerate(passage.actions)]
    return [
        *([DividerBlock()] if passage.ruled else []),
        *([prose.draw(passage.lines, links=links)] if passage.lines else []),
        *([blocks.table(passage.table)] if passage.table else []),
        *([blocks.small(passage.note)] if passage.note else []),
        *blocks.rows([*first, *buttons]),
    ]


def _button(action: Action, index: int, origin: Origin) -> ButtonElement:
    press = Press(**origin.model_dump(), action=action.id, args=action.args)
    # A form can be cancelled, so it asks its own question.
    confirm = "" if action.fields else action.confirm
    return blocks.button(
        action.label, f"act:{index}", press.packed(), style=action.style, confirm=confirm
    )


def _page_button(label: str, origin: Origin, page: int) -> ButtonElement:
    return blocks.button(label, f"page:{page}", origin.but(page=page).packed())


def _notification(item: Card | Message) -> str:
    if isinstance(item, Card):
        return blocks.notification(f"{item.title} · {item.status}")
    lines = prose.parse(item.text)
    start = " ".join("".join(span.text for span in line.spans) for line in lines)
    words = blocks.notification(": ".join(filter(None, [item.title, start])))
    return f"<@{item.mention}> {words}" if item.mention else words
