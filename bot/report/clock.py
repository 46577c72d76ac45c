"""Times in words. Always UTC, so that a report does not depend on where it is written."""

from datetime import UTC, datetime

from bot.council.text.wording import count

MINUTE, HOUR, DAY = 60, 3_600, 86_400


def day(at: float) -> str:
    when = datetime.fromtimestamp(at, UTC)
    return f"{when.day} {when:%B %Y}"


def hour(at: float) -> str:
    return f"{datetime.fromtimestamp(at, UTC):%H:%M}"


def moment(at: float) -> str:
    return f"{day(at)}, {hour(at)} UTC"


def span(seconds: float) -> str:
    if seconds >= 2 * DAY:
        return count(round(seconds / DAY), "day")
    if seconds >= 2 * HOUR:
        return f"{seconds / HOUR:.0f} h"
    if seconds >= 2 * MINUTE or seconds == MINUTE:
        return f"{seconds / MINUTE:.0f} min"
    return f"{seconds:.0f} s" if seconds >= 1 else "under 1 s"
