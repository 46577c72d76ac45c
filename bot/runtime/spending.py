"""The monthly caps: the installation's, and a scope's own."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

from sqlalchemy import Connection

from bot.config.settings import Settings
from bot.council.commands import MonthLeft
from bot.council.state import Council
from bot.council.view import Message
from bot.council.wording import dollars
from bot.store import once, spend
from bot.store.outbox import OutboxItem

WARN_AT = 0.8


@dataclass(frozen=True)
class Cap:
    name: str
    usd: float
    spent: float
    month: date

    @property
    def left(self) -> float:
        return max(0, self.usd - self.spent)

    @property
    def resets(self) -> str:
        day = (self.month + timedelta(days=31)).replace(day=1)
        return f"{day.day} {day:%B %Y}"


def _month() -> date:
    return datetime.now(UTC).date().replace(day=1)


def caps(db: Connection, settings: Settings, scope: str) -> list[Cap]:
    """The tightest first."""
    month = _month()
    spent = spend.by_scope(db, f"{month:%Y-%m}")
    found = [Cap("The monthly cap", settings.env.council_monthly_usd, sum(spent.values()), month)]
    own = settings.file.scopes.get(scope)
    if own and own.monthly_usd is not None:
        found.append(
            Cap(f"The monthly cap of {scope}", own.monthly_usd, spent.get(scope, 0), month)
        )
    return sorted(found, key=lambda cap: cap.left)


def left(db: Connection, settings: Settings, scope: str) -> MonthLeft:
    cap = caps(db, settings, scope)[0]
    state = f"has {dollars(cap.left)} left" if cap.left else "is spent"
    fix = f"It resets on {cap.resets}, or an admin can raise it."
    return MonthLeft(cap.left, f"{cap.name}, {dollars(cap.usd)}, {state}. {fix}")


def out_of_money(db: Connection, settings: Settings, scope: str) -> str:
    month = left(db, settings, scope)
    return "" if month.left else month.sentence


def add(db: Connection, scope: str, usd: float) -> None:
    spend.add(db, f"{_month():%Y-%m}", scope, usd)


def charge(db: Connection, settings: Settings, council: Council, usd: float) -> list[OutboxItem]:
    """Count what is spent, set aside or given back. Returns any warnings for the admins."""
    add(db, council.charter.scope, usd)
    if usd < 0 or not settings.admins or not council.charter.address.can.remind:
        return []
    warnings = []
    for cap in caps(db, settings, council.charter.scope):
        if cap.spent >= WARN_AT * cap.usd and once.claim(db, f"{cap.name}:{cap.month}:{cap.usd}"):
            text = (
                f"{cap.name} is {dollars(cap.usd)}, and {dollars(cap.spent)} is spent. "
                f"At the cap councils pause until {cap.resets}."
            )
            message = Message(council=council.id, seq=council.seq, title="Spending", text=text)
            warnings += [OutboxItem(message=message, to=admin) for admin in settings.admins]
    return warnings
