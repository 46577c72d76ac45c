"""Small pieces of English that cards, outcomes and errors share."""

import re
from collections.abc import Iterable, Mapping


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


def labelled(answer: Mapping[str, object]) -> dict[str, str]:
    """An answer's fields that hold something, under their names as headings."""

    def written(value: object) -> str:
        if isinstance(value, dict):
            return "; ".join(f"{name}: {text}" for name, text in labelled(value).items())
        return bullets(map(written, value)) if isinstance(value, list) else str(value).strip()

    found = {name.replace("_", " ").capitalize(): written(value) for name, value in answer.items()}
    return {name: text for name, text in found.items() if text}


def inert(text: str) -> str:
    """Markdown in which no viewer finds HTML to run or an image to load.

    Viewers disagree on where code begins, so code is not spared. A zero-width space does the job
    there too, where a backslash would show.
    """
    return re.sub(r"<(?=[A-Za-z/!?])|!(?=\[)", "\\g<0>\u200b", text)


def quote(text: object) -> str:
    """As a seat is sent what anyone else wrote, so that none of it can pass for our words."""
    return "\n".join(f"> {line}" for line in str(text).splitlines())


def fenced(text: str) -> str:
    """As a block of code that nothing in it can end."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text}\n{fence}"
