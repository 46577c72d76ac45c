"""What the next round takes over from a finished council, which itself never changes."""

import re
import secrets

from sqlalchemy import Connection

from bot import evidence
from bot.config.catalogue import Catalogue, why_barred
from bot.config.settings import Settings
from bot.council import protocols
from bot.council.charter import Person, Quote
from bot.council.commands import Open
from bot.council.entry import OPERATOR
from bot.council.operators import NotAnOperator
from bot.council.state import Council
from bot.council.value import Refused
from bot.runtime import scopes
from bot.runtime.turn_context import describe
from bot.seats import quoting
from bot.store import log


def next_round(
    db: Connection,
    settings: Settings,
    earlier: Council,
    by: Person,
    text: str,
    work_order: bool,
    lock: bool,
    shared: bool | None,
) -> tuple[Open, list[bytes]]:
    outcome, old = earlier.outcome, earlier.charter
    if not earlier.is_operator(by.id):
        raise NotAnOperator
    if outcome is None:
        raise Refused(f"Council {earlier.id} is still open. Reply to it, or end it first.")
    follow_up = protocols.follow_ups()["work_order" if work_order else "continue"]
    catalogue, scope = Catalogue(settings, old.scope), settings.scope(old.scope)
    if shared is None:  # A folder that was off stays off.
        shared = old.address.can.have_outsiders and not old.has_folder
    charter = follow_up.charter(earlier, {"text": text}).but(
        operators=(by, *(person for person in earlier.operators if person.id != by.id)),
        seed=secrets.randbits(48),
        catalogue=tuple(catalogue.offered()),
        web_search=scope.web_search,
        has_folder=scopes.has_folder(scope, old.address.channel, shared),
        parent=earlier.id,
        address=old.address.but(aside=False),
    )
    for seat in (*charter.seats, charter.facilitator, charter.chairman):
        if reason := why_barred(settings, charter, seat):
            raise Refused(f"{reason.partition('. ')[0]}. Open a new council without it.")

    latest = {name: entry.files[0] for name, entry in earlier.files.items()}
    files = list((latest | {file.name: file for file in outcome.files}).values())
    hashes = {sha256 for file in files for sha256 in (file.sha256, file.text_sha256) if sha256}
    blobs = [log.blob(db, earlier.id, sha256) for sha256 in hashes]
    transcript = f"transcript-{earlier.id}.txt"
    written = {name: text for name, text in outcome.documents.items() if name.endswith(".md")}
    for name, words in (written | {transcript: quoting.transcript(earlier)}).items():
        words = _without_models(earlier, words)
        file, more = describe(name, words.encode(), evidence.Extract(words, "text/plain"))
        files.append(file.but(on_request=name == transcript))
        blobs += more
    return Open(charter, _quotes(earlier), files=tuple(files), lock=lock), blobs


def _without_models(earlier: Council, text: str) -> str:
    """What is written for people names a seat as "A (opus, sceptic)". Seats get the letter."""
    names = (re.escape(m.seat.name) for m in [*earlier.replaced, *earlier.members.values()])
    return re.sub(rf" \((?:{'|'.join(names)})(?:[,;][^()]*)?\)", "", text)


def _quotes(earlier: Council) -> tuple[Quote, ...]:
    assert earlier.outcome is not None
    parts = [earlier.outcome.headline, earlier.outcome.text]
    parts += [f"{section.title}:\n{section.text}" for section in earlier.outcome.sections]
    summary = _without_models(earlier, "\n\n".join(parts))
    quotes = [Quote(source="the earlier round's outcome", text=summary)]
    for entry in earlier.entries.values():
        if entry.kind == "evidence":
            quotes.append(Quote(source=entry.name, text=entry.text))
        elif entry.author == OPERATOR and entry.text and entry.kind != "objective":
            source = f"{entry.name}'s {entry.kind} in the earlier round"
            quotes.append(Quote(source=source, text=entry.text))
        elif entry.kind == "question" and OPERATOR in entry.to:
            quotes.append(Quote(source="a seat's question in the earlier round", text=entry.text))
    return tuple(quotes)
