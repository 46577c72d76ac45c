"""What is true of a protocol in every council, as a table that anyone may read."""

from dataclasses import dataclass

from bot.council.view import Field


@dataclass(frozen=True, kw_only=True)
class Facts:
    purpose: str = ""
    flaw: str = ""
    builder_fields: tuple[Field, ...] = ()  # Its options. Their values go in `Charter.options`.
    # Why it cannot take choices. Empty if its outcome names one.
    no_verdict: str = "it gives no verdict"
    one_seat_a_tier: bool = False  # Of the default roster.
    lenses_are_roles: bool = False  # And so must stay as they are.
    caps_turns: bool = True
    # Whether a failure needs the operator. If not, `needs` must say when too few are left.
    needs_every_seat: bool = True
    # It is about a finished council: it may have one seat, has no objective to frame, and posts in
    # that council's place without taking it over.
    is_aside: bool = False
