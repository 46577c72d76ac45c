"""Whether a decision is worth a council."""

from typing import Literal

Level = Literal["FULL", "LIGHT", "NONE"]


def trigger(explicit: bool, high_impact: bool, high_uncertainty: bool) -> Level:
    if explicit or (high_impact and high_uncertainty):
        return "FULL"
    return "LIGHT" if high_impact or high_uncertainty else "NONE"
