"""Small pieces of English that cards, outcomes and errors share."""

from collections.abc import Iterable


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(items: Iterable[str], last: str = "and") -> str:
    *rest, final = [*items] or [""]
    return f"{', '.join(rest)} {last} {final}" if rest else final


def gist(text: str, width: int = 120) -> str:
    """The start of a text, on one line."""
    line = " ".join(text[: width * 4].split())
    return line if len(line) <= width else line[: width - 1].rstrip() + "…"


def bullets(items: Iterable[str]) -> str:
    return "\n".join("- " + item.strip().replace("\n", "\n  ") for item in items)


def dollars(amount: float) -> str:
    if 0 < amount < 0.005:
        return "under $0.01"
    return f"${amount:,.2f}".removesuffix(".00")
