"""Numbers, dates and truth values that were written as text. A column is judged as a whole."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal

from bot.evidence.cells import Cell, moment

LONGEST = 40  # A longer text is no number or date, and could make the patterns slow.
_CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₪₺]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|CNY|SEK|NOK|DKK|PLN|kr|zł)"
_AMOUNT = re.compile(
    rf"(?P<before>[-+−(]?\s*(?:{_CURRENCY}\s*)?[-−(]?)\s*"
    r"(?P<digits>[.,]?\d(?:[\d.,'’\s]*\d)?)(?P<power>[eE][-+]?\d{1,2})?"
    rf"(?P<after>\s*%?\)?(?:\s*{_CURRENCY})?[-)]?)",
)
# By the decimal mark. Groups are of three digits, or of two as in India.
_DIGITS = {
    mark: re.compile(
        rf"(?:\d*|[1-9]\d{{0,2}}(?:(?:[{other}'’\s]\d{{3}})+|(?:,\d\d)+,\d{{3}}))(?:[{mark}]\d+)?"
    )
    for mark, other in (".,", ",.")
}
_PLAIN = re.compile(r"-?(?:0|[1-9]\d{0,14})(\.\d+)?")
_CODE = re.compile(r"0\d+|\d{16,}|\+\d{8,}")  # A zip code, a card's number or a telephone's.
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?")
_DATE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d|\d\d?[- ][A-Za-z]{3}|[A-Za-z]{3,9} \d\d?, ")
_DAYS = ["%d.%m.%Y", "%d.%m.%y", "%Y/%m/%d", "%Y.%m.%d", "%b %d, %Y", "%B %d, %Y", "%d %B %Y"]
_DAYS += [
    sign.join([*order, year])
    for order, signs in ((("%d", "%m"), "/-"), (("%m", "%d"), "/-"), (("%d", "%b"), " -"))
    for sign in signs
    for year in ("%Y", "%y")
]
_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\0\u200b\ufeff]")
_FULL_WIDTH = str.maketrans("０１２３４５６７８９．，－％￥", "0123456789.,-%¥")
_TRUTH: dict[str, Cell] = {"true": True, "false": False}


def tidy(text: str) -> str:
    """Without the differences that a person cannot see, and that would split a group in two."""
    if text.isascii() and text.isprintable():
        return text.strip()
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).replace("\xa0", " ").strip()


def marks(texts: Iterable[str]) -> tuple[set[str], str]:
    """The decimal marks that these numbers prove, and one that could be read with either."""
    proved, unclear = set(), ""
    for text in texts:
        if (
            len(text) <= LONGEST
            and ("." in text or "," in text)
            and (amount := _AMOUNT.fullmatch(text))
        ):
            fitting = [mark for mark in _DIGITS if _DIGITS[mark].fullmatch(amount["digits"])]
            if len(fitting) == 1:
                proved.add(fitting[0])
            elif fitting:
                unclear = min(unclear or text, text)
    return proved, unclear


def typed(texts: Collection[str], mark: str) -> dict[str, Cell]:
    """The value of each of a column's texts that has one."""
    texts = [text for text in texts if len(text) <= LONGEST]
    values = {text: _TRUTH[text.lower()] for text in texts if text.lower() in _TRUTH}
    values |= _dates(texts)
    if not any(map(_CODE.fullmatch, texts)):
        numbers = ((text, _number(text, mark)) for text in texts if text not in values)
        values |= {text: number for text, number in numbers if number is not None}
    return values


def _number(text: str, mark: str) -> int | float | None:
    text = text if text.isascii() else text.translate(_FULL_WIDTH)
    if mark == "." and (plain := _PLAIN.fullmatch(text)):
        value = float(text) if plain[1] else int(text)
    elif (amount := _AMOUNT.fullmatch(text)) and _DIGITS[mark].fullmatch(amount["digits"]):
        around = amount["before"] + amount["after"]
        if around.count("(") != around.count(")"):
            return None
        digits = re.sub(rf"[^\d{mark}]", "", amount["digits"]).replace(",", ".")
        exact = Decimal(digits + (amount["power"] or "")) / (100 if "%" in around else 1)
        value = float(-exact if set(around) & set("-−(") else exact)
    else:
        return None
    return int(value) if abs(value) < 2**53 and value == int(value) else value


def _dates(texts: Collection[str]) -> dict[str, Cell]:
    """Only if there is one way to read them all: 01/02/2024 by itself stays text."""
    found: dict[str, Cell] = {}
    others = []
    for text in texts:
        if _ISO.fullmatch(text):
            with suppress(ValueError):
                found[text] = moment(text)
        elif _DATE.match(text):
            others.append(text)
    readings = []
    for day in _DAYS if others else ():
        with suppress(ValueError):
            readings.append({text: _date(text, day) for text in others})
    agreed = readings and all(reading == readings[0] for reading in readings)
    return found | readings[0] if agreed else found


def _date(text: str, day: str) -> date:
    if ":" not in text:
        if day.endswith("%y") and "." in day and not re.fullmatch(r"\d\d\.\d\d\.\d\d", text):
            raise ValueError(text)  # 1.2.10 is a version.
        return datetime.strptime(text, day).date()
    clock = (" %I:%M" if text[-1] in "Mm" else " %H:%M") + ":%S" * (text.count(":") - 1)
    return datetime.strptime(text, day + clock + " %p" * (text[-1] in "Mm"))
