"""Keeps the citations that moves make, and says which of them an outcome rests on.

A citation never refuses its move, since a model would then send the claim again without it. One
that was not found stays on the record with that mark, and is never a source.
"""

from collections.abc import Sequence
from difflib import SequenceMatcher

from bot.council.model import events as ev
from bot.council.model.commands import Move
from bot.council.model.entries import Citation, Entry
from bot.council.model.state import Council

ALIKE = 0.6  # How much of a misquotation a true one must share to count as its correction.


def record(council: Council, move: Move, since: int, is_accepted: bool) -> None:
    """Give a move's citations to the first entry that it made after the event `since`.

    A refused move can leave an entry too. A proposal with no text of its own edits the previous
    revision, and inherits those of its unfound citations that it does not correct.

    An accepted one-shot answer that left no entry went into the outcome, so its citations are kept
    as the outcome's. A vote, which has a `position`, is the exception.
    """
    made = [seq for seq in range(since + 1, council.seq + 1) if seq in council.entries]
    cites = [cite for cite in move.cites if not council.is_withdrawn(cite.entry)]
    if made:
        entry = council.entries[made[0]]
        if entry.kind == "proposal" and not str(move.arguments.get("text") or "").strip():
            cites += _uncorrected(council.revisions[-2].entry.unfound, cites)
        if cites:
            council.record(ev.Cited(entry=entry.seq, cites=tuple(dict.fromkeys(cites))))
    elif cites and is_accepted and move.name == "answer" and "position" not in move.arguments:
        council.record(ev.Cited(entry=None, cites=tuple(cites)))


def _uncorrected(unfound: Sequence[Citation], new: Sequence[Citation]) -> list[Citation]:
    """Return the base revision's unfound citations that no new, found citation corrects.

    A proposal made by edits keeps the base's claims, and so must keep its warnings.
    """

    def corrects(right: Citation, wrong: Citation) -> bool:
        """Whether a citation that was found is so like an unfound one that it is its repair."""
        likeness = SequenceMatcher(None, right.quote.casefold(), wrong.quote.casefold()).ratio()
        return right.status == "found" and likeness >= ALIKE

    return [wrong for wrong in unfound if not any(corrects(right, wrong) for right in new)]


def found(council: Council) -> dict[Citation, bool]:
    """Map each citation that was found to whether the answer itself made it.

    The answer's come first, and the rest are from the discussion. Those lose their `point`, so that
    a passage which supports two points is listed once.
    """
    in_answer = [cite for cite in _of_the_answer(council) if cite.status == "found"]
    every = dict.fromkeys(in_answer, True)
    for cite in council.cites:
        every.setdefault(cite.but(point=0), False)
    return every


def unfound(council: Council) -> list[Citation]:
    """Return the answer's own citations that were not found."""
    return [cite for cite in _of_the_answer(council) if cite.status == "not_found"]


def uncited_work(council: Council) -> list[Entry]:
    """Return the calculations and lookups that nobody cited, less any that were withdrawn."""
    cited = {cite.entry for cite in council.cites}
    return [work for work in council.work.values() if work.seq not in cited and work.text]


def _of_the_answer(council: Council) -> list[Citation]:
    """Return the citations that the outcome's own text made, as opposed to the discussion."""
    cites = list(council.outcome_citations)
    for entry in council.entries.values():
        if entry.citations and _is_the_answer(council, entry):
            cites += entry.citations
    return list(dict.fromkeys(cites))


def _is_the_answer(council: Council, entry: Entry) -> bool:
    """Whether the outcome's text came from this entry.

    An outcome that names a revision came from that revision's entry. For a concluded one that names
    none, as in a fan-out, one of the two texts must contain the other.
    """
    outcome = council.outcome
    assert outcome is not None
    number = outcome.leading.revision if outcome.leading else outcome.revision
    if number:
        return entry.seq == council.revisions[number - 1].entry.seq
    return outcome.concluded and (entry.text in outcome.text or outcome.text in entry.text)
