"""Reads a reply that answers numbered questions, in the forms that people type."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field

_LABEL = r"(?:question|answer|q|a|#|no\.)\s*"
_NUMBERS = rf"\d{{1,3}}(?:(?:\s*(?:,|&|\+|and|to)\s*|[-–])(?:{_LABEL})?\d{{1,3}}(?![\d%]|\.\d))*"
_MARK = r"(?:[.)\]](?!\d)|:(?!\d\d)|\s[-–—=](?=\s)|[-–—](?=\s))"
_START = re.compile(
    rf"(?:[-*•]\s+)?[*_(\[]*(?:(?:{_LABEL})(?P<labelled>{_NUMBERS})[*_]*(?:{_MARK}|(?=\s|$))"
    rf"|(?P<bare>{_NUMBERS})[*_]*{_MARK})[*_:]*\s*",
    re.I,
)
_DONT_KNOW = r"(?:i\s+)?(?:do\s*n[o'’]?t\s+know|dunno|idk|(?:have\s+)?no\s+(?:idea|clue))"
_THE_REST = r"(?:(?:all\s+)?(?:of\s+)?(?:the\s+)?(?:rest|others|remaining)|all(?:\s+of\s+them)?)"
_UNKNOWN = re.compile(
    rf"\W*(?:(?:honestly|sorry|still)\W+)?(?:{_DONT_KNOW}\b|(?:not\s+sure|unsure|unknown)\W*$)|\?+$",
    re.I,
)
_REST_UNKNOWN = re.compile(
    rf"\W*(?:(?:for\s+)?{_THE_REST}\W+{_DONT_KNOW}|{_DONT_KNOW}\W+(?:(?:for|about|on|to)\s+)?"
    rf"{_THE_REST})\W*",
    re.I,
)
DONT_KNOW = "I don't know"


@dataclass
class Reading:
    answers: dict[int, str] = field(default_factory=dict)
    stray: list[str] = field(default_factory=list)  # What fits no question.


def is_unknown(answer: str) -> bool:
    return bool(_UNKNOWN.match(answer.strip()))


def read(text: str, asked: Collection[int], left: Collection[int]) -> Reading:
    """`asked` are all the questions' numbers, and `left` those with no answer yet."""
    blocks: list[tuple[list[int], list[str]]] = [([], [])]
    rest_unknown = len(left) == 1 and bool(re.fullmatch(rf"\W*{_DONT_KNOW}\W*", text, re.I))
    nested = 0  # The next number of a list inside an answer.
    for line in [] if rest_unknown else _lines(text, asked):
        numbers, lines = blocks[-1]
        start = _START.match(line.strip())
        found = _numbers(start) if start else []
        opens_list = bool(numbers and lines[-1].rstrip().endswith(":"))
        indented = bool(numbers) and line.startswith(("  ", "\t"))
        if start and start["bare"] and (found == [nested or opens_list] or indented):
            nested = found[0] + 1
            lines.append(line)
        elif start:
            nested = 0
            fits = all(number in asked for number in found)
            blocks.append((found, [line.strip()[start.end() :]]) if fits else ([], [line]))
        elif _REST_UNKNOWN.fullmatch(line):
            rest_unknown = True
        else:
            nested = nested if line.strip() else 0
            lines.append(line)
    reading = Reading()
    for numbers, lines in blocks:
        body = "\n".join(lines).strip()
        if body and not numbers:
            reading.stray.append(body)
        for number in numbers if body else ():
            reading.answers[number] = f"{reading.answers.get(number, '')}\n{body}".strip()
    if rest_unknown:
        reading.answers = dict.fromkeys(left, DONT_KNOW) | reading.answers
    return reading


def _lines(text: str, asked: Collection[int]) -> list[str]:
    """A reply typed on one line, as in "1. yes 2. no", is split where the next number comes."""
    lines = text.strip().splitlines()
    while len(text.strip().splitlines()) == 1 and (start := _START.match(lines[-1])):
        following = max(_numbers(start), default=0) + 1
        later = rf"\s(?=(?:q\d{{1,3}}[.):]|\(?{following}[.):])\s+\S)"
        split = re.compile(later, re.I).search(lines[-1], start.end())
        if not split or following not in asked:
            break
        lines[-1:] = [lines[-1][: split.start()], lines[-1][split.end() :]]
    last = re.fullmatch(r"(.*[.;])\s+([^.;]+[.!]?)", lines[-1][-200:]) if lines else None
    if last and _REST_UNKNOWN.fullmatch(last[2]) and not _START.fullmatch(last[1]):
        lines[-1:] = [lines[-1].removesuffix(last[2]), last[2]]
    return lines


def _numbers(start: re.Match[str]) -> list[int]:
    numbers: list[int] = []
    for joint, digits in re.findall(r"(\D*)(\d+)", start["labelled"] or start["bare"]):
        is_range = numbers and re.search(r"-|–|to", joint, re.I) and int(digits) > numbers[-1]
        numbers += range(numbers[-1] + 1 if is_range else int(digits), int(digits) + 1)
    return numbers
