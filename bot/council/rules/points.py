"""Keeps the books on points, so that nothing that a seat raised is dropped in silence.

A point is one claim in a post. Code numbers it, and a proposal accounts for it: either by quoting
the words that it went into, or by giving a reason to leave it out. From that, every point has a
state for every revision. Code cannot tell whether a quotation really carries a point, so each seat
is shown the quotations for its own before it takes a stance.

Nothing here refuses a move. What cannot be read as a point or as accounting is passed over, and
the point then shows as unaccounted, which is the honest result.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from bot.council.model.entries import WEIGHTS, Entry, Point, PointGroup, Weight
from bot.council.model.state import Council, Revision
from bot.council.model.value import Json
from bot.council.text.quotations import SourceText
from bot.council.text.wording import bullets, gist

MOST_POINTS = 30  # In one post. Any more are kept as one.

State = Literal["in", "left_out", "unaccounted"]


@dataclass(frozen=True)
class Fate:
    """What a revision did with some points that say the same."""

    points: tuple[Point, ...]
    state: State
    quote: str = ""  # The words that they went into.
    why: str = ""  # The reason for leaving them out.

    @property
    def weight(self) -> Weight:
        """The highest weight among the points."""
        return min((point.weight for point in self.points), key=WEIGHTS.index)

    @property
    def raised_by(self) -> list[str]:
        """Who raised them. If any is from a blind opening only those count, as others may echo."""
        blind = [point for point in self.points if point.opening]
        return sorted({point.author for point in blind or self.points})


@dataclass(frozen=True)
class Added:
    """What the answer holds beyond any one seat's opening, counted in groups of points."""

    points: int
    from_one_seat: int
    best_opening: int  # The most that one opening had.
    best_author: str


def every(council: Council) -> list[Point]:
    """Return all the points that have been raised, in order."""
    return [point for entry in council.entries.values() for point in entry.points]


# Raising points.


def of_a_post(
    council: Council, author: str, text: str, given: object, is_opening: bool
) -> tuple[Point, ...]:
    """Number the points of a post that is about to be recorded, less any that its author has made.

    An opening with no points is one point. Any other post with none is only discussion.
    """
    earlier = [point for point in every(council) if point.author == author]
    seen = {_plain(point.text) for point in earlier if not is_opening}
    claims: list[tuple[str, Weight, str, int]] = []
    for position, claim in enumerate(_objects(given, "text"), 1):
        words = str(claim.get("text") or "").strip()
        if words and _plain(words) not in seen:
            seen.add(_plain(words))
            weight = next((each for each in WEIGHTS if each == claim.get("weight")), WEIGHTS[1])
            claims.append((words, weight, gist(str(claim.get("where") or ""), 200), position))
    if len(claims) > MOST_POINTS:
        claims[MOST_POINTS:] = [_as_one(claims[MOST_POINTS:])]
    if is_opening and not claims:
        claims = [(text, "important", "", 0)]
    return tuple(
        Point(
            id=f"{author}{number}",
            author=author,
            text=words,
            weight=weight,
            where=where,
            position=position,
            opening=council.seq + 1 if is_opening else 0,
        )
        for number, (words, weight, where, position) in enumerate(claims, len(earlier) + 1)
    )


def _as_one(claims: list[tuple[str, Weight, str, int]]) -> tuple[str, Weight, str, int]:
    """Join the points past the limit into one, with their places and the highest weight."""
    lines = [f"{words} ({where})" if where else words for words, _, where, _ in claims]
    weight = min((claim[1] for claim in claims), key=WEIGHTS.index)
    return bullets(lines) if len(lines) > 1 else lines[0], weight, "", claims[0][3]


def _plain(text: str) -> str:
    return "".join(text.casefold().split())


def _objects(given: object, field: str) -> Iterator[Json]:
    """Yield the items of a list argument as objects. Anything else is the value of one field."""
    for item in given if isinstance(given, list) else ():
        yield item if isinstance(item, dict) else {field: item}


def ids_in(given: object, known: Collection[str]) -> tuple[str, ...]:
    """Read the ids of points however a seat wrote them, and ignore any that is unknown."""
    found = re.findall(r"\b[A-Z]\d+(?:\.\d+)?\b", str(given).upper())
    return tuple(id for id in dict.fromkeys(found) if id in known)


# Accounting for them.


def quotes_in(arguments: Json) -> list[str]:
    """Return the quotations of a proposal's `covers`, for a caller that can look in its files."""
    return [str(cover.get("quote") or "") for cover in _objects(arguments.get("covers"), "points")]


def account(
    council: Council, arguments: Json, text: str, base: Entry | None, in_files: Collection[str]
) -> tuple[PointGroup, ...]:
    """Return a proposal's accounting, with each quotation looked for in its `text`.

    `in_files` holds the quotations that are in the proposal's files. With a `base`, the proposal is
    a set of edits, and a point that it does not list keeps what the base said of it.
    """
    known = {point.id for point in every(council)}
    groups = []
    for left in _objects(arguments.get("leaves_out"), "points"):
        if why := str(left.get("why") or "").strip():
            groups.append(PointGroup(points=ids_in(left.get("points"), known), why=why))
    for cover in _objects(arguments.get("covers"), "points"):
        quote = str(cover.get("quote") or "").strip()
        groups.append(PointGroup(points=ids_in(cover.get("points"), known), quote=quote))
    groups += base.accounting if base else ()
    source = SourceText(text)
    checked = (_looked_up(group, source, in_files) for group in groups)
    return _each_point_once(checked, own=len(groups) - len(base.accounting if base else ()))


def _looked_up(group: PointGroup, source: SourceText, in_files: Collection[str]) -> PointGroup:
    """Mark whether a group's quotation is there, and replace it with the revision's own passage."""
    if group.why:
        return group
    if passage := source.find(group.quote):
        return group.but(quote=passage.text, is_found=True)
    return group.but(is_found=group.quote in in_files)


def _each_point_once(groups: Iterable[PointGroup], own: int) -> tuple[PointGroup, ...]:
    """Leave each point in one group. The first `own` groups are the proposal's, and come first.

    Among those a reason wins over a quotation, and one that is there over one that is not.
    """
    listed = list(groups)
    ranked = sorted(listed[:own], key=lambda group: (not group.why, not group.is_found))
    placed: set[str] = set()
    kept = []
    for group in (*ranked, *listed[own:]):
        if left := tuple(id for id in group.points if id not in placed):
            placed.update(left)
            kept.append(group.but(points=left))
    return tuple(sorted(kept, key=lambda group: group.points))


def fates(council: Council, revision: Revision | None) -> list[Fate]:
    """Return what a revision did with every point, the weightiest first.

    A point that it does not list, such as one raised later, is unaccounted, in a group of its own.
    """
    left = {point.id: point for point in every(council)}
    order = list(left)
    found = []
    for group in revision.entry.accounting if revision else ():
        points = tuple(left.pop(id) for id in group.points)
        if group.why:
            found.append(Fate(points, "left_out", why=group.why))
        elif group.is_found:
            found.append(Fate(points, "in", quote=group.quote))
        else:
            found.append(Fate(points, "unaccounted"))
    found += [Fate((point,), "unaccounted") for point in left.values()]
    return sorted(found, key=lambda f: (WEIGHTS.index(f.weight), order.index(f.points[0].id)))


def were_checked(council: Council) -> bool:
    """Whether the current revision's author could account for points, as a small seat cannot."""
    revision = council.revision
    return not revision or not council.author(revision.entry).seat.small


def added(council: Council) -> Added | None:
    """Count what an agreed answer has from the seats, or return None if that cannot be told."""
    is_agreed = council.outcome is not None and council.outcome.revision is not None
    included = [fate for fate in fates(council, council.revision) if fate.state == "in"]
    if not is_agreed or not included:
        return None
    authors = {point.opening: point.author for point in every(council) if point.opening}
    counts = {
        opening: sum(any(point.opening == opening for point in fate.points) for fate in included)
        for opening in authors
    }
    best = max(counts, key=counts.__getitem__, default=0)
    alone = sum(len(fate.raised_by) == 1 for fate in included)
    return Added(len(included), alone, counts.get(best, 0), authors.get(best, ""))


def faults(revision: Revision, files: Iterable[str]) -> Iterator[str]:
    """Look for a revision's quotations again, in it and its files' texts, and name any missing."""
    sources = [SourceText(text) for text in (revision.entry.text, *files)]
    for group in revision.entry.accounting:
        if group.is_found and not any(source.find(group.quote) for source in sources):
            yield (
                f"Point {group.points[0]} is on record as in revision {revision.number}, "
                f"which does not have “{gist(group.quote)}”."
            )
