"""A proposal given as changes to its base."""

from collections.abc import Sequence
from itertools import pairwise

from bot.council.refusal import Refused
from bot.council.value import Value
from bot.council.wording import bullets


class Edit(Value):
    old: str
    new: str


def applied(base: str, edits: Sequence[Edit]) -> str:
    """Each is looked for in the base as it was, so their order does not matter."""
    spans = []
    for number, edit in enumerate(edits, 1):
        start = base.find(edit.old)
        if start < 0:
            raise Refused(
                f"The `old` of edit {number} is not in the base. Copy it exactly, without the "
                '"> " that starts each quoted line.'
            )
        if start != base.rfind(edit.old):
            raise Refused(f"The `old` of edit {number} is there more than once. Give more of it.")
        spans.append((start, start + len(edit.old), edit.new))
    spans.sort()
    if any(first[1] > second[0] for first, second in pairwise(spans)):
        raise Refused("Two of the edits overlap. Make them one.")
    for start, end, new in reversed(spans):
        base = base[:start] + new + base[end:]
    if not base.strip():
        raise Refused("Those edits leave nothing. A revision is a whole answer.")
    return base.strip()


def in_words(edits: Sequence[Edit]) -> str:
    return bullets(f"“{edit.old}” → “{edit.new}”" for edit in edits)
