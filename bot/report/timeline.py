"""Who worked when: a lane for each member, with turns as bars and what was said as marks."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from bot.council.model import events as ev
from bot.council.model.entries import OPERATOR, Entry
from bot.council.model.state import Council, actor_of
from bot.council.text.wording import gist
from bot.report.scale import Scale
from bot.store.log import Stored

# Shapes, in the legend's order. Each is drawn in timeline.html.
LEGEND = {
    "entry": "Entry",
    "question": "Question",
    "challenge": "Challenge",
    "reservation": "Reservation",
    "objection": "Objection",
    "proposal": "Revision",
    "agreement": "Agreement",
    "operator": "Operator",
    "failure": "Failure",
}
TOUCHING = 2  # Per cent of the width, within which marks would cover each other.


@dataclass(frozen=True)
class TurnBar:
    label: str
    start: float
    end: float


@dataclass(frozen=True)
class Mark:
    at: float
    shape: str
    words: str
    entry: int | None = None
    caption: str = ""


@dataclass(frozen=True)
class Lane:
    label: str
    name: str
    lens: str
    turns: list[TurnBar]
    marks: list[list[Mark]]  # Those of one list stand side by side.


@dataclass(frozen=True)
class Timeline:
    scale: Scale
    lanes: list[Lane]
    legend: dict[str, str]


def of(council: Council, log: Sequence[Stored]) -> Timeline | None:
    turns = _turns(log)
    if not turns:
        return None
    marks = defaultdict(list)
    for label, mark in _marks(council, log):
        marks[label].append(mark)
    scale = Scale([stored.at for stored in log], [(turn.start, turn.end) for turn in turns])

    def lane(label: str, name: str, lens: str) -> Lane:
        own = [turn for turn in turns if turn.label == label]
        return Lane(label, name, lens, own, _spread(marks[label], scale))

    lanes = [lane(OPERATOR, "", "")]
    lanes += [lane(m.label, m.seat.name, m.seat.lens) for m in council.members.values()]
    seats = {member.label for member in council.seats}
    lanes = [each for each in lanes if each.turns or each.marks or each.label in seats]
    shapes = {mark.shape for each in lanes for group in each.marks for mark in group}
    return Timeline(scale, lanes, {shape: LEGEND[shape] for shape in LEGEND if shape in shapes})


def _turns(log: Sequence[Stored]) -> list[TurnBar]:
    """A turn that was lost or cut off ends at its last sign of life, not when that was noticed."""
    turns: dict[int, TurnBar] = {}
    for stored in log:
        match stored.event:
            case ev.TurnStarted(conversation=conversation):
                turns[stored.seq] = TurnBar(actor_of(conversation), stored.at, stored.at)
            case ev.TurnEnded(how="lost"):
                pass
            case ev.Said(turn=int(id)) | ev.CallMade(turn=id) | ev.TurnEnded(turn=id):
                turns[id] = replace(turns[id], end=max(turns[id].end, stored.at))
    return list(turns.values())


def _marks(council: Council, log: Sequence[Stored]) -> Iterator[tuple[str, Mark]]:
    revision: Entry | None = None
    for stored in log:
        at = stored.at
        match stored.event:
            case ev.Said():
                # The council's copy, and not the event's: a withdrawn entry has lost its words.
                entry = council.entries[stored.seq]
                yield entry.author, _entry_mark(at, entry)
            case ev.Proposed(entry=seq):
                revision = council.entries[seq]
            case ev.StanceTaken(position="agree", label=label):
                if revision and label != revision.author:
                    yield label, Mark(at, "agreement", f"Agreed with r{revision.revision}")
            case ev.Locked():
                yield OPERATOR, Mark(at, OPERATOR, "Locked the objective")
            case ev.Failed(conversation=conversation, reason=reason):
                yield actor_of(conversation), Mark(at, "failure", f"Failed: {gist(reason)}")


def _entry_mark(at: float, entry: Entry) -> Mark:
    shape = entry.kind if entry.kind in LEGEND else "entry"
    kind = entry.kind.replace("_", " ").capitalize()
    about = gist(entry.public_text) or ", ".join(file.name for file in entry.files)
    return Mark(
        at,
        OPERATOR if entry.is_by_a_person else shape,
        f"{kind}: {about}" if about else kind,
        entry.seq,
        f"r{entry.revision}" if shape == "proposal" else "",
    )


def _spread(marks: list[Mark], scale: Scale) -> list[list[Mark]]:
    """Marks that would touch are drawn side by side, one of each shape."""
    groups: list[list[Mark]] = []
    for mark in marks:
        if not groups or scale.x(mark.at) - scale.x(groups[-1][0].at) > TOUCHING:
            groups.append([])
        groups[-1].append(mark)
    return [[*_one_a_shape(group)] for group in groups]


def _one_a_shape(group: list[Mark]) -> Iterator[Mark]:
    for shape in dict.fromkeys(mark.shape for mark in group):
        first, *rest = (mark for mark in group if mark.shape == shape)
        if not rest:
            yield first
            continue
        caption = f"{first.caption}+" if first.caption else f"×{len(rest) + 1}"
        yield replace(first, words=f"{first.words} (and {len(rest)} more)", caption=caption)
