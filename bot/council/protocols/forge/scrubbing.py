"""Takes out of an advisor's words whatever tells who wrote them."""

import re
from collections.abc import Sequence

from bot.council.charter import Seat

BRANDS = {"Anthropic": ["claude"], "OpenAI": ["chatgpt", "gpt"]}
# Two of the roles are everyday words too, so they go only as a title or after "as the".
_ROLES = re.compile(
    r"\b(?:(?i:contrarian|expansionist|first[ -]principles)|Outsider|Executor)\b"
    r"|(?i:(?<=as the )|(?<=as an ))(?:outsider|executor)\b"
)
_SPEAKING_OF_ITSELF = r"\b(?:as|i am|i'm|i,)\s+(?:an?\s+)?"


def scrubbed(text: str, seats: Sequence[Seat], framing: str, for_review: bool) -> str:
    """A reviewer gets no seated model's or vendor's name, unless the framing itself has it.

    The advice may be to use one of them. So each keeps a number of its own, and the chairman, who
    must be able to name it, loses only a name that an advisor gives itself.
    """
    names = {name.lower() for seat in seats for name in _names(seat)} - {"local", ""}
    ordered = sorted(names, key=lambda name: (-len(name), name))
    version = r"(?:-?\d[\w.-]*\w|-?\d)?"
    pattern = rf"({_SPEAKING_OF_ITSELF})?\b({'|'.join(map(re.escape, ordered))}){version}\b"

    def hide(match: re.Match[str]) -> str:
        name = match[2].lower()
        is_the_subject = re.search(rf"\b{re.escape(name)}\b", framing, re.I)
        if match[1] or (for_review and not is_the_subject):
            return f"{match[1] or ''}[name {ordered.index(name) + 1}]"
        return match[0]

    return _ROLES.sub("[role]", re.sub(pattern, hide, text, flags=re.I))


def _names(seat: Seat) -> list[str]:
    family = re.split(r"[^A-Za-z]", seat.model.rpartition("/")[2])[0]
    return [
        seat.name,
        seat.model,
        seat.vendor,
        family * (len(family) > 2),
        *BRANDS.get(seat.vendor, ()),
    ]
