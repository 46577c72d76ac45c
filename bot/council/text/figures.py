"""Finds the figures that a text claims, and tells whether a source has them.

The two sides are read differently, so that a warning is rarely false. `claimed` is strict: it takes
only sums of money, percentages and large numbers, and skips years, ids and code. `numbers_in` is
generous: it takes every way to read each number of a source. A figure matches a number that rounds
to it, so "$4.6k" is found in "4,594".
"""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import lru_cache

SCALES = {"k": 1e3, "thousand": 1e3, "m": 1e6, "mn": 1e6, "million": 1e6}
SCALES |= {"b": 1e9, "bn": 1e9, "billion": 1e9, "trillion": 1e12}
# Thousands are set apart by a comma, a point, an apostrophe or a narrow space.
_DIGITS = r"\d+(?:[,.'’\u00a0\u202f]\d+)*"
_SCALE = r"(?: ?(?:thousand|million|billion|trillion|mn|bn)|[kKmMB])\b"
_PERCENT = r" ?(?:%|percent(?:age points?)?\b|per cent\b)"
_CODES = "USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|SEK|NOK|DKK|PLN|CNY"
_FIGURE = re.compile(
    rf"(?P<before>[$€£¥₹] ?|\b(?:{_CODES}) ?)?(?P<digits>{_DIGITS})"
    rf"(?:(?: ?[-–] ?| to )[$€£¥₹]?(?P<upto>{_DIGITS}))?(?P<scale>{_SCALE})?"
    rf"(?:(?P<percent>{_PERCENT})|(?P<after> ?(?:€|(?:{_CODES}|dollars|euros)\b)))?"
)
_NUMBER = re.compile(rf"({_DIGITS})({_SCALE})?({_PERCENT})?")
_NOT_PROSE = re.compile(
    r"```.*?```|`[^`\n]*`|\bhttps?://\S+|\b\d{4}-\d\d(?:-\d\d)?\b|\+?\(?\d{3}\)?[- ]\d{3}-\d{4}"
    r"|\b\d+(?:[/:]\d+)+\b|\b\d+(?:\.\d+){3}\b|\b\d+\.\d\d?\.\d+\b",
    re.S,
)
_NAMES_A_NUMBER = re.compile(
    r"(?:\b(?:step|line|row|page|section|clause|article|entry|calculation|lookup|item|task|ticket"
    r"|issue|order|invoice|build|version|release|revision|port|status|error|code|returns?|room"
    r"|suite|form|zip|id|no\.|number|top|lines|rows|pages|entries|days|weeks|pp?\.|ll?\.)|#) ?$",
    re.I,
)
# What comes before a line's number: "app.py:", or "lines 12, 40-44 and ".
_NAMES_A_LINE = re.compile(
    r"(?:(?:\.[a-z]{1,5}| ):|\b(?:line|row|page)s:? (?:\d(?:[\d\-–,;& ]|and|or|to)*)?)$", re.I
)
_SMALL_NUMBERS = (
    *("two", "three", "four", "five", "six", "seven"),
    *("eight", "nine", "ten", "eleven", "twelve"),
)
_SMALL_NUMBER = re.compile(rf"\b(?:{'|'.join(_SMALL_NUMBERS)})\b", re.I)
# The name before a number, as in ISO 27001 or Office 365. A sentence's first word is not one.
_PROPER_NAME = re.compile(r"(?:\b[A-Z]{2,}|[a-z,] [A-Z][\w]+) $")
_HEDGE = re.compile(
    r"(?:\b(?:about|around|roughly|approximately|nearly|almost|some) |[~≈] ?)$", re.I
)
_WELL_KNOWN = re.compile(r"365 days|(?:40[0-4]|429|50[0234]) (?:errors?|responses?|status)")
_YEAR = re.compile(r"19[5-9]\d|20(?!00|48)[0-5]\d")


@dataclass(frozen=True)
class Figure:
    """A number that a text claims, with the precision to which it is written."""

    written: str
    value: float
    step: float  # What its last digit is worth.
    is_percent: bool


@dataclass(frozen=True)
class Numbers:
    """Every way to read each number of a source's text, sorted so that they can be searched."""

    plain: list[float]
    percents: list[float]

    @property
    def values(self) -> frozenset[float]:
        """All the numbers, whether or not they are percentages."""
        return frozenset([*self.plain, *self.percents])

    def has(self, figure: Figure, is_result: bool = False) -> bool:
        """Whether one of these numbers rounds to the figure.

        A percentage also matches its fraction, as 18% does 0.18. It matches the same number without
        a percent sign only if it has decimals, or if the text `is_result` of a calculation.
        Otherwise too many would be found, since a file has most whole numbers somewhere by chance.
        """
        value = figure.value
        step = figure.step
        if not figure.is_percent:
            return _has_near(self.plain, value, step)
        return (
            _has_near(self.percents, value, step)
            or (value < 100 and _has_near(self.plain, value / 100, step / 100))
            or ((is_result or step < 1) and _has_near(self.plain, value, step))
        )


def _has_near(values: list[float], value: float, step: float) -> bool:
    """Whether a sorted list has a number that rounds to `value`.

    `step` is what the last digit of `value` is worth. The margin is a little wider than half of
    that, to allow for floating-point error.
    """
    margin = step / 2 + abs(value) * 1e-12
    first = bisect_left(values, value - margin)
    return first < len(values) and values[first] <= value + margin


@lru_cache(maxsize=256)
def claimed(text: str) -> tuple[Figure, ...]:
    """Return the figures of a text that need a source.

    Those are sums of money, percentages and numbers from 100, less years, ids and whatever is in
    code.
    """
    prose = _NOT_PROSE.sub(" ", text).replace("**", "")
    found = (figure for match in _FIGURE.finditer(prose) for figure in _claimed_figures(match))
    return tuple({(each.value, each.is_percent): each for each in found}.values())


def _claimed_figures(match: re.Match[str]) -> Iterator[Figure]:
    """Yield the figure that one match of `_FIGURE` claims, or both ends if it is a range.

    Nothing is yielded for digits inside an identifier, for a number that only names something, for
    0, or for 100%. Nor is it for a plain number under 100, unless that is money or a percentage.

    A figure's `step` is what its last digit is worth. After a hedge such as "about", trailing zeros
    do not count as precision.
    """
    before = match.string[max(0, match.start() - 60) : match.start()]
    after = match.string[match.end() : match.end() + 20]
    is_money = bool(match["before"] or match["after"])
    is_percent = bool(match["percent"])
    scale = (match["scale"] or "").strip()
    if not is_money and scale in ("m", "B"):  # Minutes or metres, and a model's size.
        scale = ""
    if not match["before"] and re.search(r"(?:[^\W\d][-_/.]?|_)$", before):
        return
    is_bare = not (is_money or is_percent or scale)
    if is_bare and _is_a_name(match, before, after):
        return
    ends = [digits for digits in (match["digits"], match["upto"]) if digits]
    read = [_readings(digits)[:1] for digits in ends]
    for index, (value, step) in enumerate(each[0] for each in read if each):
        # In "4 to 6k" both are thousands, and in "800 to 6k" only the last.
        is_unscaled = index == 0 and len(read) > 1 and read[1] and value > read[1][0][0]
        multiplier = 1 if is_unscaled else SCALES.get(scale.lower(), 1)
        if _HEDGE.search(before) and value:
            while value % (step * 10) == 0:
                step *= 10
        is_notable = value != 100 if is_percent else value * multiplier >= 100
        if value and (is_money or is_notable):
            yield Figure(match[0], value * multiplier, step * multiplier, is_percent)


def _is_a_name(match: re.Match[str], before: str, after: str) -> bool:
    """Whether a bare number names something, such as a year, a line or a ticket, and is no amount.

    `before` and `after` are the text around it. Such a number needs no source. The tests also catch
    a leading zero, "1990s", "3rd", "64-bit", an HTTP status and "ISO 27001".
    """
    digits = match["digits"]
    if not digits.isdigit():
        return bool(_NAMES_A_NUMBER.search(before))
    if _NAMES_A_LINE.search(before) or _is_a_range_of_lines(match, after):
        return True
    return bool(
        _YEAR.fullmatch(digits)
        or digits.startswith("0")
        or re.match(r"s\b|(?:st|nd|rd|th)\b|[a-z]+\d|-bit|p\b|\(\w\)", after)
        or _WELL_KNOWN.match(digits + after)
        or _NAMES_A_NUMBER.search(before)
        or _PROPER_NAME.search(before)
    )


def _is_a_range_of_lines(match: re.Match[str], after: str) -> bool:
    """Whether a range reads as line numbers, like "158-159".

    A range of quantities has ends that are multiples of five, or is followed by a word that says
    what it counts. A range that spans two or less is taken for lines even with such a word. `after`
    is the text that follows it.
    """
    if not (match["upto"] or "").isdigit():
        return False
    first = float(match["digits"])
    last = float(match["upto"])
    if last <= first or first % 5 == last % 5 == 0:
        return False
    return last - first <= 2 or not re.match(r" ?[^\W\d]", after)


def _readings(digits: str) -> list[tuple[float, float]]:
    """Return each value that written digits can have, with what its last digit is worth.

    The English reading comes first, and then that of most of Europe, where "1.200" is 1200. A
    reading is possible only if its last group of thousands has three digits. A run of 30 characters
    or more is no amount, and has none.
    """
    digits = re.sub(r"[^\d,.]", "", digits)
    found = []
    for thousands, point in (",.", ".,") if len(digits) < 30 else ():
        whole, _, fraction = digits.partition(point)
        *groups, last = whole.split(thousands)
        if (not groups or len(last) == 3) and (fraction.isdigit() or not fraction):
            found.append((float(f"{''.join(groups)}{last}.{fraction}"), 10.0 ** -len(fraction)))
    return found


def numbers_in(text: str) -> Numbers:
    """Return every value that a source's numbers can stand for, with and without their scales.

    So "4.6k" gives both 4.6 and 4600. A source is read generously, so that a figure is rarely
    called unsourced by mistake.
    """
    plain = set[float]()
    percents = set[float]()
    for digits, scale, percent in set(_NUMBER.findall(text)):
        values = {float(digits)} if digits.isdigit() else _possible_values(digits)
        (percents if percent else plain).update(values)
        if scale:
            plain.update(value * SCALES[scale.strip().lower()] for value in values)
    return Numbers(sorted(plain), sorted(percents))


def without(text: str, values: Collection[float]) -> str:
    """Return the text with a space for each number whose digits have one of these values.

    A scale or a percent sign goes with its number, so 4.6 blanks all of "4.6M".
    """

    def blanked(number: re.Match[str]) -> str:
        """Return a space if the number, read the English way, is among `values`, or else itself."""
        readings = _readings(number[1])[:1]
        return " " if readings and readings[0][0] in values else number[0]

    return _NUMBER.sub(blanked, text) if values else text


@lru_cache(maxsize=2_000)
def with_digits(text: str) -> str:
    """Write the words "two" to "twelve" as digits, as in "a team of 5".

    A seat's arithmetic uses the digit, which must then be found in the source.
    """
    return _SMALL_NUMBER.sub(lambda word: str(_SMALL_NUMBERS.index(word[0].casefold()) + 2), text)


def readings_of_operand(value: float) -> list[Figure]:
    """Return the figures by which a source may state a number that is used in code.

    The first is the number itself, and the rest are percentages: 18, 0.18, 1.18 and 0.82 may each
    stand for 18%.
    """
    exact = 1e-6
    percents = [value]
    if 0 < value < 2 and value != 1:
        percents += [value * 100, abs(value - 1) * 100]
    readings = [Figure(f"{value:g}", value, exact, is_percent=False)]
    return readings + [Figure(f"{n:g}%", round(n, 6), exact, is_percent=True) for n in percents]


def _possible_values(digits: str) -> set[float]:
    """Return every value that digits with separators can have.

    In a CSV file, "120,450" can be two numbers too.
    """
    cells = [] if "," not in digits else digits.split(",")
    return {value for each in (digits, *cells) for value, _ in _readings(each)}
