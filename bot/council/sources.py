"""What an answer rests on: seats' calculations and lookups, citations, and figures' sources.

Calculations and lookups are kept in `Council.work`, apart from the entries that protocols hand out.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from bot.council import events as ev
from bot.council import figures
from bot.council.charter import PAGE, pages_in
from bot.council.entry import OPERATOR, Citation, Entry
from bot.council.figures import Figure
from bot.council.refusal import Refused
from bot.council.state import Council, Turn, actor_of
from bot.council.wording import listed, quote

_numbers_in = lru_cache(maxsize=2_000)(figures.numbers_in)


def record_work(council: Council, turn: Turn, work: Entry) -> str:
    if any(map(council.is_withdrawn, work.rests_on)):
        raise Refused("A file that it used has been withdrawn.")
    name = council.members[turn.actor].seat.name
    entry = work.but(author=turn.actor, name=name)
    seq = council.record(ev.Worked(entry=entry, conversation=turn.conversation))
    pages = pages_in(len(entry.text))
    more = f" This is page 1 of {pages}; `read` the entry for more." if pages > 1 else ""
    return f"Kept as entry {seq}, which you can cite.{more}\n{quote(entry.text[:PAGE])}"


def readable_work(council: Council, conversation: str, shown: Iterable[Entry]) -> list[Entry]:
    """Its own, and that of each peer whose words it may see under that peer's name."""
    if not council.work:
        return []
    actor = actor_of(conversation)
    peers = {entry.author for entry in shown if not entry.alias} - {actor}
    own = council.conversation(conversation).work
    return [entry for entry in council.work.values() if entry.seq in own or entry.author in peers]


def record_citations(
    council: Council, since: int, cites: Sequence[Citation], refused: bool
) -> None:
    """They belong to the first entry that their move made. A refused move can leave one too."""
    made = (seq for seq in range(since + 1, council.seq + 1) if seq in council.entries)
    if standing := tuple(cite for cite in cites if not council.is_withdrawn(cite.entry)):
        entry = next(made, None)
        if entry or (not refused and council.seq > since):
            council.record(ev.Cited(entry=entry, cites=standing))


def title(entry: Entry) -> str:
    """Of an entry that is cited."""
    if entry.author != OPERATOR:
        files = listed(file.name for file in entry.files)
        what = entry.data.get("tool") or (files and f"over {files}")
        return f"{entry.kind} {entry.seq}" + (f" ({what})" if what else "")
    whose = entry.name if entry.kind == "evidence" else f"{entry.name}'s {entry.kind}"
    return f"entry {entry.seq} ({whose})"


def record_figures(council: Council, found: Mapping[str, int]) -> None:
    if new := {key: seq for key, seq in found.items() if not council.is_withdrawn(seq)}:
        council.record(ev.FiguresFound(found=new))


def key_of(figure: Figure) -> str:
    return f"{figure.value:.15g}±{figure.step / 2:g}{'%' if figure.is_percent else ''}"


def unsourced(council: Council, text: str) -> list[Figure]:
    """Files are not in the log, so their figures count once a response has brought word of them."""
    wanted = [each for each in figures.claimed(text) if key_of(each) not in council.figures_found]
    if not wanted:
        return []
    given = (entry for entry in council.entries.values() if entry.author == OPERATOR)
    question = Entry(kind="question", author=OPERATOR, text=council.charter.question)
    for source in (question, *given, *council.work.values()):
        has, typed = _numbers_in(source.text), _numbers_in(source.input.replace("_", ""))
        is_result = source.kind == "calculation"
        wanted = [f for f in wanted if not has.has(f, is_result) or typed.has(f, is_result)]
    return wanted


def as_written(council: Council, text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(figure.written for figure in unsourced(council, text)))


def warning(council: Council) -> str:
    """For a seat that is to take a stance on the current revision."""
    revision = council.revision
    if not revision or not (found := as_written(council, revision.entry.text)):
        return ""
    return (
        f"No source has these figures of revision {revision.number}: {listed(found)}. "
        "That is right for a target or an estimate, and wrong for a fact."
    )


def citations(council: Council) -> dict[Citation, bool]:
    """All that were accepted, and whether the outcome's own text made each. Those come first."""
    outcome = council.outcome
    assert outcome is not None

    def is_the_answer(entry: Entry) -> bool:
        if outcome.revision:
            return entry.seq == council.revisions[outcome.revision - 1].entry.seq
        return outcome.concluded and (entry.text in outcome.text or outcome.text in entry.text)

    citing = [entry for entry in council.entries.values() if entry.cites]
    own = [cite for entry in citing if is_the_answer(entry) for cite in entry.cites]
    found = dict.fromkeys([*council.outcome_cites, *own], True)
    return found | {cite: False for entry in citing for cite in entry.cites if cite not in found}


def uncited_work(council: Council) -> list[Entry]:
    cited = {cite.entry for cite in council.cites}
    return [work for work in council.work.values() if work.seq not in cited and work.text]
