"""The monthly caps on spending: the installation's, and any that a scope has of its own."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

from sqlalchemy import Connection

from bot.config.settings import Settings
from bot.council.model.commands import MonthLeft
from bot.council.text.wording import dollars
from bot.store import councils

WARN_AT = 0.8


@dataclass(frozen=True)
class Cap:
    """One monthly cap, and how much of it is spent."""

    name: str
    usd: float
    spent: float
    month: date

    @property
    def left(self) -> float:
        return max(0, self.usd - self.spent)

    @property
    def resets(self) -> str:
        """The first day of the next month, in words."""
        day = (self.month + timedelta(days=31)).replace(day=1)
        return f"{day.day} {day:%B %Y}"


def _month() -> date:
    """Return the first day of the current month in UTC, by which spending is counted."""
    return datetime.now(UTC).date().replace(day=1)


def caps(db: Connection, settings: Settings, scope: str) -> list[Cap]:
    """Return the caps that apply to a scope this month, the one with the least left first."""
    month = _month()
    spent = councils.spend_by_scope(db, f"{month:%Y-%m}")
    found = [Cap("The monthly cap", settings.env.council_monthly_usd, sum(spent.values()), month)]
    own = settings.file.scopes.get(scope)
    if own and own.monthly_usd is not None:
        found.append(
            Cap(f"The monthly cap of {scope}", own.monthly_usd, spent.get(scope, 0), month)
        )
    return sorted(found, key=lambda cap: cap.left)


def left(db: Connection, settings: Settings, scope: str) -> MonthLeft:
    """Return what a scope may still spend this month, with a sentence for when that runs out."""
    cap = caps(db, settings, scope)[0]
    state = f"has {dollars(cap.left)} left" if cap.left else "is spent"
    fix = f"It resets on {cap.resets}, or an admin can raise it."
    return MonthLeft(cap.left, f"{cap.name}, {dollars(cap.usd)}, {state}. {fix}")


def out_of_money(db: Connection, settings: Settings, scope: str) -> str:
    """Say that a scope's money for the month is spent, or return "" if some is left."""
    month = left(db, settings, scope)
    return "" if month.left else month.sentence


def add(db: Connection, scope: str, usd: float) -> None:
    """Count what is spent or set aside, or with a negative amount what is given back."""
    councils.add_spend(db, f"{_month():%Y-%m}", scope, usd)


def nearly_spent(db: Connection, settings: Settings) -> list[Cap]:
    """Return the caps that the admins should be warned of: the installation's, and any scope's."""
    by_name = {
        cap.name: cap
        for scope in ("default", *settings.file.scopes)
        for cap in caps(db, settings, scope)
    }
    return [cap for cap in by_name.values() if cap.spent > 0 and cap.spent >= WARN_AT * cap.usd]
