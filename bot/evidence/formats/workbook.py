"""Every sheet of a workbook, as CSV."""

import io
import re
from collections.abc import Iterator
from datetime import timedelta
from zipfile import ZipFile

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from bot.council.value import Refused
from bot.council.wording import count
from bot.evidence.bounds import PastLimit
from bot.evidence.formats import office, row
from bot.evidence.kinds import LOCKED

UNFORMATTED = "[Cells are shown as stored, without their formats: 12.5% is 0.125, and $3 is 3.]"
# calamine gives an empty cell for both.
VALUELESS = {
    "an error such as #DIV/0!": re.compile(rb' t="e"'),
    "a formula with no saved result": re.compile(rb'<f(?<!"str"><f)[^<]*</f>(<v ?/>|<v></v>)?</c>'),
}


def lines(data: bytes) -> Iterator[str]:
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    except PasswordError:
        raise Refused(LOCKED) from None
    yield UNFORMATTED
    yield from _valueless(data)
    for sheet in book.sheets_metadata:
        hidden = "" if sheet.visible == SheetVisibleEnum.Visible else " (hidden)"
        yield f"\n## Sheet: {sheet.name}{hidden}"
        if sheet.typ == SheetTypeEnum.WorkSheet:
            yield from _rows(_load(book, sheet.name))


def _load(book: CalamineWorkbook, name: str) -> CalamineSheet:
    try:
        return book.get_sheet_by_name(name)
    except CalamineError as error:
        if "limit exceeded" not in str(error):  # It has no type of its own.
            raise
        raise PastLimit(
            f"the sheet {name!r} spans more than the limit of 100 million cells. "
            "Delete any stray cell far from the data"
        ) from None


def _rows(sheet: CalamineSheet) -> Iterator[str]:
    if sheet.start is None:
        yield "[Empty]"
        return
    after_gap = True
    for values in sheet.iter_rows():
        empty = values.count("") == len(values)
        if not empty:
            yield row(map(_cell, values)).rstrip(",")
        elif not after_gap:  # One blank line keeps two tables apart.
            yield ""
        after_gap = empty


def _cell(value: object) -> str:
    match value:
        case bool():
            return str(value).upper()
        case float() if value.is_integer() and abs(value) < 2**53:
            return str(int(value))
        case float():
            return f"{value:.15g}"  # Excel's own precision: 0.1 + 0.2 is 0.3.
        case timedelta():
            minutes, seconds = divmod(round(abs(value).total_seconds(), 3), 60)
            sign = "-" if value < timedelta() else ""
            return f"{sign}{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:02g}"
        case _:
            return str(value)


def _valueless(data: bytes) -> Iterator[str]:
    if not data.startswith(b"PK"):
        return
    with ZipFile(io.BytesIO(data)) as package:
        sheets = [package.read(name) for name in office.parts(package, office.SHEETS)]
    for what, pattern in VALUELESS.items():
        if cells := sum(len(pattern.findall(xml)) for xml in sheets):
            yield f"[Shown as empty: {count(cells, 'cell')} with {what}]"
